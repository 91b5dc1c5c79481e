PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs benchmark

demo: .venv/.core
	$(BIN)/domainbridge demo

# One thread a worker: the test problems are too small to gain from more.
test: .venv/.dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/sphinx-build -q -W --keep-going docs docs/_build

benchmark: .venv/.dev
	$(BIN)/python -m benchmarks $(SECTIONS) $(if $(DATA),--data "$(DATA)") $(if $(NANNYML),--nannyml "$(NANNYML)")

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@ .venv/.core
