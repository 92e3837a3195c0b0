"""The captioners: one file for each, over shared parts, and the search that decodes them all."""
