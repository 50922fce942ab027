PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo playground demo-cluster picture test test-offline lint bench krew

demo: .venv/installed
	@$(BIN)/python -m playground.demo

playground: .venv/installed-dev
	@$(BIN)/python -m playground

# Saves the playground anew for the demo. The docs show its pods' names, so update them afterwards.
demo-cluster: .venv/installed-dev
	$(BIN)/python -m playground --save examples/demo/cluster.jsonl.gz

picture: .venv/installed-dev
	$(BIN)/python -m playground.picture docs/status.svg

# The end-to-end tests often wait, so it takes three workers to keep two cores busy.
test: .venv/installed-dev
	$(BIN)/pytest --numprocesses=3 --maxschedchunk=1 --fork-plugin $(ARGS)

# The tests that need no control plane.
test-offline: .venv/installed-dev
	$(BIN)/pytest --numprocesses=2 --ignore=tests/e2e --fork-plugin --guard-fields $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks.speed $(ARGS)

# RELEASE_URL is where the archive will be served from.
krew: .venv/installed-dev
	$(BIN)/python -m krew.archive
	$(BIN)/python -m krew.manifest --release-url '$(RELEASE_URL)'

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/installed-dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/installed
