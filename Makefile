PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

DATA ?= data

.PHONY: install quickstart test test-slow lint bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

quickstart: install
	$(BIN)/amended run quickstart

# Tiny models gain nothing from more threads.
test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadgroup

# Clusters, servers and killed processes.
test-slow: install
	$(BIN)/pytest -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs `amended fetch wikipedia-mentions`, or DATA=ROOT. docs/performance.md has the others.
bench: install
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python benchmarks/encode.py --data $(DATA)
	$(BIN)/python benchmarks/train.py --data $(DATA)
	$(BIN)/python benchmarks/pipeline.py tag --data $(DATA)
