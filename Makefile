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

# The commands of the README's quickstart, which a test holds to these.
quickstart: install
	$(BIN)/amended tag example-corpus --glossary example-glossary --out runs/tags.csv
	$(BIN)/amended tag example-corpus --glossary example-glossary --examples example-corrections --out runs/better.csv
	$(BIN)/amended discover example-corpus --glossary example-glossary --out runs/missing
	$(BIN)/amended compare example-corpus example-later --glossary example-glossary --out runs/changes
	$(BIN)/amended teach example-dictionary --out runs/my-gpt2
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
