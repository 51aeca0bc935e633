# The checks of `nox -s lint`, with the tools of the active environment:
#   pip install -e ".[test,lint]" && pre-commit install
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: mypy geom_ice
        language: system
        files: ^(geom_ice/|pyproject\.toml$)
        pass_filenames: false
      - id: lint-imports
        name: lint-imports
        entry: lint-imports
        language: system
        files: ^(geom_ice/|pyproject\.toml$)
        pass_filenames: false
