"""What `prepare` writes for the later stages, and how they read it."""
