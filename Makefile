PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# pip would spend most of an install compiling modules that are never imported.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile

# With no bytecode installed, the first run must be free to keep its own.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint wheel-test

demo: $(VENV)/.installed
	$(BIN)/bestarm evaluate alpha n_arms=1000 alpha=0.3

test: lint
	$(BIN)/pytest --quiet --numprocesses 2 --dist worksteal

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Builds the wheel from the sdist, installs it in a new environment, and uses it from elsewhere.
wheel-test: $(VENV)/.installed-dev
	set -e; away=$$(mktemp -d); trap 'rm -rf "$$away"' EXIT; \
	$(BIN)/python -m build --outdir "$$away" . > "$$away/log" 2>&1 || { cat "$$away/log"; exit 1; }; \
	$(PYTHON) -m venv "$$away/venv"; \
	cd "$$away"; \
	venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile ./*.whl; \
	ls venv/lib/*/site-packages/bestarm_gym/py.typed venv/lib/*/site-packages/bestarm_agents/py.typed; \
	venv/bin/bestarm evaluate alpha n_arms=1000 alpha=0.3; \
	venv/bin/bestarm run smoke-v0 --agent sieve --agent top-two --out results.db; \
	venv/bin/bestarm report results.db --out report.html

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	touch $@ $(VENV)/.installed
