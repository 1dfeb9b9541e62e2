PYTHON ?= python$(file < .python-version)
PORT ?= 8000
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --no-compile --constraint requirements/constraints.txt
# The type checker and Django's checks load the settings, which need a data folder.
CHECK := GRATICULE_HOME=.venv/check-home
# As in the workers, so that baselines run as fast, and do not spin against a site that shares their cores.
export GOMP_SPINCOUNT ?= 1000
export MALLOC_MMAP_THRESHOLD_ ?= 33554432
export MALLOC_TRIM_THRESHOLD_ ?= 134217728
# Tests start many processes, each of which would otherwise compile the source again.
unexport PYTHONDONTWRITEBYTECODE
PYTEST := $(BIN)/pytest -p no:cacheprovider
LANES := test-vision test-faults test-site-cluster lint test-site-embedded
BROWSER_LANES := test-e2e-embedded test-e2e-cluster

.PHONY: demo test test-long $(LANES) $(BROWSER_LANES) bench pins

demo: .venv/installed
	GRATICULE_HOME="$${GRATICULE_HOME:-.demo}" $(BIN)/graticule demo --port $(PORT) $(if $(DATA),"$(DATA)")

# The browser's tests train against the clock, so they come after the rest.
test: .venv/installed-dev
	tests/support/install-services
	OMP_NUM_THREADS=1 $(MAKE) --jobs 3 --output-sync $(LANES)
	$(MAKE) --jobs 2 --output-sync $(BROWSER_LANES)

test-long: .venv/installed-dev
	tests/support/install-services
	$(PYTEST) tests/graticule_vision tests/e2e -m long

test-vision:
	nice $(PYTEST) tests/graticule_vision tests/graticule_client -m "not long"

# Each test once. `pytest tests/faults` runs them on both deployments.
test-faults:
	$(PYTEST) tests/faults -k "cluster and not outlives"
	$(PYTEST) tests/faults -k "embedded and not soak"

test-site-cluster:
	nice $(PYTEST) --cluster tests/graticule

test-site-embedded:
	nice $(PYTEST) tests/graticule -m storage

test-e2e-embedded:
	$(PYTEST) tests/e2e -m "not long" -k "embedded and not backup"

# The editor and the console are the same in both deployments.
test-e2e-cluster:
	$(PYTEST) tests/e2e -m "not long" -k "backup or not (embedded or editor or console)"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(CHECK) nice $(BIN)/mypy
	$(CHECK) $(BIN)/graticule manage makemigrations --check --dry-run

bench: .venv/installed-dev
	$(PIP) --requirement requirements/bench.txt
	$(BIN)/python -m tests.benchmarks "$(or $(DATA),$(error Give the data folder: make bench DATA=path))" $(ONLY)

# Pins the indirect dependencies to what is installed. torch pins its own CUDA libraries, which differ by platform.
pins:
	{ echo "# Indirect dependencies. Written by \`make pins\`."; $(BIN)/pip freeze --exclude-editable \
		| grep -viE '^(nvidia-|cuda-|triton)' | grep -vxF $(patsubst %,-f requirements/%.txt,client web worker dev bench); \
	} > requirements/constraints.txt

.venv/installed: pyproject.toml $(patsubst %,requirements/%.txt,client web worker constraints)
	@command -v $(PYTHON) > /dev/null || { echo "Install $(PYTHON), or give its path: make PYTHON=path ..." >&2; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing. The first time takes a few minutes, most of it for PyTorch."
	$(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed requirements/dev.txt
	$(PIP) --requirement requirements/dev.txt
	touch $@
