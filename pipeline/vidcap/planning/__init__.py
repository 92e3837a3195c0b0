"""What `prepare` writes for the later stages."""
