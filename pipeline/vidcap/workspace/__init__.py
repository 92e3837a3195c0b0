"""The commands that look after a workspace: init, check, upgrade and prune."""
