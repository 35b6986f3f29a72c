PYTHON ?= python3
BIN := .venv/bin
# Two test processes fill the cores, and a library's own threads would only spin beside them.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt \
	$(PIP_OPTIONS)

.PHONY: demo test test-quick hooks check openapi bench chaos coverage-study findings-study auto-study \
	gate-study split-study id-study image chart up

demo: .venv/installed
	$(BIN)/tenfold run --job examples/job.yaml --url ""

test: .venv/installed-dev .venv/generator
	$(PYTEST) --dist loadgroup

test-quick: .venv/installed-dev
	$(PYTEST) --dist loadgroup -m "not slow"

hooks: .venv/installed-dev
	$(BIN)/pre-commit install

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	export TENFOLD_HOME=$$(mktemp -d); trap 'rm -r "$$TENFOLD_HOME"' EXIT; unset TENFOLD_DATABASE_URL; \
		$(BIN)/tenfold migrate && $(BIN)/alembic check
	$(BIN)/python -m tenfold_service.app | diff openapi/openapi.json - \
		|| { echo "openapi/openapi.json is out of date: run make openapi"; exit 1; }

openapi: .venv/installed
	$(BIN)/python -m tenfold_service.app > openapi/openapi.json

# For some of it: make bench ONLY="jobs load"
bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ONLY)

chaos: .venv/installed-dev
	$(BIN)/python -m harness.chaos
	$(PYTEST) chaos --dist loadfile

coverage-study: .venv/installed-dev
	$(BIN)/python -m benchmarks.coverage_study

findings-study: .venv/installed-dev
	$(BIN)/python -m benchmarks.findings_study

auto-study: .venv/installed-dev
	$(BIN)/python -m benchmarks.auto_tables

gate-study: .venv/installed-dev
	$(BIN)/python -m benchmarks.gate_study

split-study: .venv/installed-dev
	$(BIN)/python -m benchmarks.split_study

id-study: .venv/installed-dev
	$(BIN)/python -m benchmarks.identifiers

# With no registry in reach: make image FROM="--debian /var/tmp/tenfold-base"
image: .venv/installed-dev
	$(BIN)/python -m harness.image $(FROM)

chart: .venv/installed-dev
	CI=true $(BIN)/pytest chaos/test_chart.py

up: .env
	docker compose up --build --detach --wait

.env:
	umask 077; $(PYTHON) -c "import secrets; \
		print('TENFOLD_API_KEY=tf_' + secrets.token_hex(32)); \
		print('POSTGRES_PASSWORD=' + secrets.token_hex(24)); \
		print('REDIS_PASSWORD=' + secrets.token_hex(24))" > $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(PIP) --editable ".[dev]"
	touch $@ .venv/installed

# A test generates a client. The generator needs older versions of two libraries, so it lives apart.
.venv/generator: constraints.txt | .venv/installed-dev
	$(PYTHON) -m venv --clear --without-pip $@
	grep -vE '^(httpx|typer)==' constraints.txt > $@/constraints.txt
	$(BIN)/python -m pip --python $@ install --quiet --no-compile --constraint $@/constraints.txt \
		openapi-python-client==0.29.1
