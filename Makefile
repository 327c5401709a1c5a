PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PAPER = $(BIN)/python -m benchmarks.paper $(if $(DATA_DIR),--data-dir "$(DATA_DIR)") $(if $(AUTHORS_DIR),--authors-dir "$(AUTHORS_DIR)")

.PHONY: demo test lint paper paper-quick

demo: $(VENV)/.base
	$(BIN)/unwash range --example --out out/demo

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n 2 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

paper-quick: $(VENV)/.base
	$(PAPER) --quick --out out/paper-quick

paper: $(VENV)/.xgboost
	$(PAPER) --out out/paper

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev $(VENV)/.xgboost: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
