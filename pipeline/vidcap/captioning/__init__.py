"""A trained model applied to a store or to a new file."""
