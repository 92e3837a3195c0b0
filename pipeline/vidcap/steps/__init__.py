"""What each stage after `prepare` does with its plan. The scripts in `stages/` call these."""
