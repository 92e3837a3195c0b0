# The linters of .venv, so that their versions are those of constraints.txt.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and the import order
        entry: make lint
        language: system
        types: [python]
        pass_filenames: false
