PYTHON ?= python3
BIN := .venv/bin
# The tests start many processes, each of which would compile the libraries again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test

demo: .venv/core
	$(BIN)/tenfill demo

test: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

.venv/test: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --no-compile -e ".[test]"
	touch $@
