PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint requirements/constraints.txt
# The type checker and Django's checks load the settings, which need a data folder.
CHECK := GRATICULE_HOME=.venv/check-home

.PHONY: demo test lint bench pins

demo: .venv/installed
	GRATICULE_HOME="$${GRATICULE_HOME:-.demo}" $(BIN)/graticule demo --port $(PORT) $(if $(DATA),"$(DATA)")

test: lint
	tests/support/install-services
	$(BIN)/pytest --cluster tests/graticule
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(CHECK) $(BIN)/mypy
	$(CHECK) $(BIN)/graticule manage makemigrations --check --dry-run

bench: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks "$(or $(DATA),$(error Give the data folder: make bench DATA=path))" $(ONLY)

# Pins the indirect dependencies to what is installed. torch pins its own CUDA libraries, which differ by platform.
pins:
	{ echo "# Indirect dependencies. Written by \`make pins\`."; $(BIN)/pip freeze --exclude-editable \
		| grep -viE '^(nvidia-|cuda-|triton)' | grep -vxFf requirements/web.txt -f requirements/worker.txt -f requirements/dev.txt; \
	} > requirements/constraints.txt

.venv/installed: pyproject.toml requirements/web.txt requirements/worker.txt requirements/constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Graticule needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing. The first time takes a few minutes, most of it for PyTorch."
	$(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed requirements/dev.txt
	$(PIP) --requirement requirements/dev.txt
	touch $@
