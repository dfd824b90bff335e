PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# pip would spend most of an install compiling modules that are never imported.
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile

# With no bytecode installed, the first run must be free to keep its own.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo docs test lint wheel-test

demo: $(VENV)/.installed
	$(BIN)/bestarm evaluate alpha n_arms=1000 alpha=0.3 \
		--agent prism --agent conservative-prism --agent median-elimination --agent uniform --agent sieve

test: lint
	$(BIN)/pytest --quiet --numprocesses 2 --dist worksteal

# Any warning, such as a broken link, fails the build. To read the site: .venv/bin/mkdocs serve
docs: $(VENV)/.installed-docs
	$(BIN)/mkdocs build

# With no caches, since a stale one can pass code that fails on a fresh machine.
lint: $(VENV)/.installed-dev
	$(BIN)/ruff check --no-cache .
	$(BIN)/ruff format --no-cache --check .
	rm -rf .mypy_cache
	$(BIN)/mypy --num-workers 2
	$(BIN)/lint-imports --no-cache

wheel-test: $(VENV)/.installed-dev
	.ci/bare-install $(BIN)/python $(PYTHON)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-docs: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable '.[docs]'
	touch $@ $(VENV)/.installed

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --constraint constraints.txt --editable '.[dev]'
	touch $@ $(VENV)/.installed $(VENV)/.installed-docs
