# make run     start the server; flags go in ARGS, as in: make run ARGS="--port 9000"
# make test    run every check and test; ARGS goes to the first pytest, on SQLite
# make bench   measure agentsite beside its peers; ARGS=--help lists the flags
# All set up .venv first, and again whenever the requirements change.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PEERS := .venv-peers
LITELLM := .venv-litellm
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal
# The whole suite twice would take too long.
ON_BOTH := tests/agents tests/bulk tests/comparison tests/database tests/documents tests/evaluation \
	tests/limits tests/page tests/python_api tests/ratings tests/relayed tests/runs tests/search \
	tests/shares tests/upgrade
# These checks load the settings, which would otherwise write to your real home.
SCRATCH_HOME := AGENT_HOME=$(VENV)/scratch-home
REQUIREMENTS := pyproject.toml requirements.txt requirements-local.txt requirements-analysis.txt

.PHONY: run test lint bench

run: $(VENV)/installed
	$(BIN)/agentsite serve $(ARGS)

test: lint
	$(PYTEST) $(ARGS)
	@if $(BIN)/python -m tests.support.postgres; then \
		echo "Again on PostgreSQL, those that depend most on the database:"; \
		TEST_DATABASE=postgresql $(PYTEST) -m "not slow" $(ON_BOTH); \
	else echo "Left out: the tests on PostgreSQL, which is not installed."; test -z "$$CI"; fi

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(SCRATCH_HOME) $(BIN)/mypy
	$(BIN)/lint-imports
	$(SCRATCH_HOME) $(BIN)/agentsite makemigrations --check --dry-run --skip-checks

bench: $(VENV)/installed-dev $(PEERS)/installed $(PEERS)/released/installed $(LITELLM)/installed
	$(BIN)/python -m tests.benchmarks.relay $(ARGS)

$(PEERS)/released/installed: tests/benchmarks/relay/peers/requirements-released.txt | $(PEERS)/installed
	$(PIP_INSTALL) --upgrade --no-deps --target $(@D) --requirement $<
	@touch $@

$(PEERS)/installed: tests/benchmarks/relay/peers/requirements.txt
$(LITELLM)/installed: tests/benchmarks/relay/peers/requirements-litellm.txt
$(PEERS)/installed $(LITELLM)/installed: | $(BIN)/pip
	$(BIN)/python -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

$(VENV)/installed: $(REQUIREMENTS) | $(BIN)/pip
	$(PIP_INSTALL) --editable ".[local,analysis]"
	@touch $@

$(VENV)/installed-dev: $(REQUIREMENTS) requirements-dev.txt | $(BIN)/pip
	$(PIP_INSTALL) --editable ".[local,analysis,dev]"
	@touch $@ $(VENV)/installed

# pip comes last, so a set-up that failed half-way is tried again.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "agentsite needs Python 3.11 or newer, but '$(PYTHON) --version' says:"; \
		$(PYTHON) --version; \
		echo "Install a newer one and name it, as in: make run PYTHON=python3.13"; \
		exit 1; } >&2
	$(PYTHON) -m venv $(VENV)
