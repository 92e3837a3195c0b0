"""Turning a model's next-token probabilities into captions."""
