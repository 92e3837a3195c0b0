"""Networks that turn frames into features. Only the family modules and `runner` need torch."""
