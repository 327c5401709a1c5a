PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PAPER = $(BIN)/python -m benchmarks.paper $(if $(DATA_DIR),--data-dir "$(DATA_DIR)") $(if $(AUTHORS_DIR),--authors-dir "$(AUTHORS_DIR)")

# The newest Python for which every dependency has wheels. It may also be the path of an interpreter.
NEWEST_PYTHON ?= 3.14
# An expression of the markers in pyproject.toml, which chooses the tests for the oldest and the newest libraries.
MARKED ?=
WORKERS ?= 2
PYTEST = -m pytest -n $(WORKERS) --dist worksteal

# Two workers fill the cores, so further threads would only spin, and a benchmark's further processes only wait.
test test-slow test-oldest test-newest: export OMP_NUM_THREADS = 1
test test-slow test-oldest test-newest: export LOKY_MAX_CPU_COUNT = 1
# Another Numba would overwrite the kernels that are kept beside the source.
test-oldest test-newest: export NUMBA_CACHE_DIR = $(abspath $(VENV))/numba-$@

.PHONY: demo docs kernels test test-slow test-oldest test-newest lint paper paper-quick

demo: $(VENV)/.base
	$(BIN)/unwash range --example --out out/demo
	$(BIN)/unwash audit --example --out out/demo-audit

# The manual as a site. It is built afresh each time, since Sphinx repeats no warning for a page that it has kept.
docs: $(VENV)/.docs
	$(BIN)/python -m sphinx --fresh-env --fail-on-warning --quiet --doctree-dir build/doctrees docs build/docs
	@echo "Open build/docs/index.html"

# Compiles the searches, which each worker of the tests would otherwise do for itself.
kernels: $(VENV)/.dev
	$(BIN)/unwash range --example --features income,debt_ratio --deltas 0.2 --prove-logistic \
		--explainer logistic,tree,rule-list,scorecard --quiet --out $(VENV)/kernels >/dev/null

test: $(VENV)/.dev
	$(BIN)/python $(PYTEST) -m "not slow"

test-slow: $(VENV)/.dev
	$(BIN)/python $(PYTEST) -m slow

# Each dependency at its floor. Those call things that their own, newer dependencies have since deprecated.
test-oldest: $(VENV)/.dev
	$(BIN)/uv venv --quiet --clear --seed --python $(BIN)/python $(VENV)-oldest
	$(BIN)/uv pip install --quiet --python $(VENV)-oldest --resolution lowest-direct --editable ".[dask,fairlearn,onnx,parquet,r,xgboost]"
	$(BIN)/uv pip install --quiet --python $(VENV)-oldest --editable ".[test]"
	$(VENV)-oldest/bin/python $(PYTEST) -m "$(MARKED)" -W ignore::DeprecationWarning

test-newest: $(VENV)/.dev
	$(BIN)/uv venv --quiet --clear --seed --python $(NEWEST_PYTHON) $(VENV)-newest
	$(BIN)/uv pip install --quiet --python $(VENV)-newest --upgrade --editable ".[test]"
	$(VENV)-newest/bin/python $(PYTEST) -m "$(MARKED)"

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

$(VENV)/.dev $(VENV)/.docs $(VENV)/.xgboost: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
