PYTHON ?= python3
BIN := .venv/bin
DEMO := $(BIN)/kubectl-pool
SAVED := --rules rules --snapshot examples/cluster.yaml

.PHONY: demo test lint

demo: .venv/installed
	$(DEMO) sort -A $(SAVED)
	$(DEMO) pin -A $(SAVED)

test: .venv/installed-dev
	$(BIN)/pytest $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/installed
