"""A workspace: making one, checking it, and the plan that `prepare` writes for the stages."""
