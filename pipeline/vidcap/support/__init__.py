"""Files, errors, progress and devices: what knows nothing of video."""
