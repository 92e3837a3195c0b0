"""Frames and sound from a file, decoded in worker processes that never import torch."""
