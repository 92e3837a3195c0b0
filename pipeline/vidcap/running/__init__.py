"""What makes a network fast: precision, a batch for each core, and int8."""
