"""A system on new files: one at a time, in bulk, or stretch by stretch."""
