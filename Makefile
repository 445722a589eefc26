PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench servers

demo: .venv/installed
	$(BIN)/hindsight demo --out out/

test: .venv/installed servers
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.ci/mypy $(BIN)/lint-imports

servers:
	@.ci/install-servers

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
