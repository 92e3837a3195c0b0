"""Scores for a system's captions, from any files or from an experiment."""
