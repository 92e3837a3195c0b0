"""pycocoevalcap's metrics as statistics for each video, with intervals and paired tests."""
