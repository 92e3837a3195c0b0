"""Batches, losses, the loop and checkpoints."""
