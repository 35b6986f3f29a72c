# Install with `make hooks`. The tools are those in .venv, at the versions in constraints.txt.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, markdown]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        types_or: [python, toml]
        pass_filenames: false
      - id: lint-imports
        name: import layers
        entry: .venv/bin/lint-imports
        language: system
        types_or: [python, toml]
        pass_filenames: false
