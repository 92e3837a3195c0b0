"""Tokens, vocabulary and GloVe."""
