PYTHON ?= python3
BIN := .venv/bin
PIP := .venv/bin/python -m pip install --quiet --constraint constraints.txt
DATA ?= data

# On Linux, PyPI's PyTorch brings 4 GB of CUDA. Without an NVIDIA driver we look for its CPU build,
# in pip's own sources and then in TORCH_INDEX. `make install CUDA=yes` takes PyPI's.
CUDA ?= $(if $(shell command -v nvidia-smi),yes,no)
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu
CPU_TORCH := $(PIP) --no-deps --retries 1 "$(shell grep '^torch==' constraints.txt)+cpu" 2>/dev/null

# The pins need 3.11.5, and Ray has no wheels for 3.15.
IS_SUPPORTED := -c 'import sys; sys.exit(not (3, 11, 5) <= sys.version_info < (3, 15))'

.PHONY: install install-dev quickstart tour test test-slow test-released lint platforms bench

install: .venv/.installed
install-dev: .venv/.installed-dev

# An environment that an unsuitable Python made is made again.
.venv/.created:
	@.venv/bin/python $(IS_SUPPORTED) 2>/dev/null && test -x .venv/bin/pip || { \
	  $(PYTHON) $(IS_SUPPORTED) || { \
	    echo "amended needs Python 3.11.5 to 3.14, and $(PYTHON) is not that." \
	      "Name another, as in: make install PYTHON=python3.13" >&2; exit 1; }; \
	  $(PYTHON) -m venv --clear .venv; }
	@touch $@

.venv/.installed: pyproject.toml constraints.txt | .venv/.created
	@echo "Installing amended into .venv, which takes a few minutes."
ifeq ($(shell uname)-$(CUDA),Linux-no)
	@test -d .venv/lib/*/site-packages/nvidia \
	  || $(CPU_TORCH) $(if $(TORCH_INDEX),|| $(CPU_TORCH) --index-url $(TORCH_INDEX)) \
	  || echo "Found no CPU build of PyTorch, so the larger one with CUDA is installed."
endif
	$(PIP) --editable .
	@touch $@

.venv/.installed-dev: .venv/.installed
	$(PIP) --editable ".[dev]"
	@touch $@

# A test holds the commands of these two targets to the README's and the tour's.
quickstart: install
	$(BIN)/amended tag example-handbook --glossary example-terms --model builtin:fast
	$(BIN)/amended tag example-handbook --glossary example-terms --model builtin:fast --out runs/handbook.csv

tour: install
	$(BIN)/amended tag example-corpus --glossary example-glossary --out runs/tags.csv
	$(BIN)/amended tag example-corpus --glossary example-glossary --examples example-corrections --out runs/better.csv
	$(BIN)/amended discover example-corpus --glossary example-glossary --out runs/missing
	$(BIN)/amended compare example-notices --by year --glossary example-glossary --out runs/changes
	$(BIN)/amended teach example-dictionary --out runs/my-gpt2
	$(BIN)/amended run tour

# Tiny models gain nothing from more threads.
test: install-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadgroup $(TESTS)

# Clusters, servers and killed processes.
test-slow: install-dev
	$(BIN)/pytest -m "slow and not released"

# Before a release, and after a change to amended/encoders.
test-released: install-dev
	$(BIN)/pytest -m released

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Whether every pin has a wheel on the platforms that we cannot run. It installs nothing.
# On Python 3.14, mwparserfromhell has none and is compiled.
RESOLVE := MACOSX_DEPLOYMENT_TARGET=14.0 $(BIN)/uv pip compile --quiet pyproject.toml --extra dev \
  --constraint constraints.txt --only-binary :all:
platforms: install-dev
	@set -e; for system in aarch64-apple-darwin x86_64-pc-windows-msvc aarch64-manylinux_2_28; do \
	  for python in 3.11.5 "3.14 --no-binary mwparserfromhell"; do \
	    echo "$$system, Python $$python"; \
	    $(RESOLVE) --python-platform $$system --python-version $$python >/dev/null; \
	  done; \
	done

# Needs the data sets that docs/results/performance.md names, or DATA=ROOT. docs/results/performance.md has the others.
bench: install
	$(PIP) --editable ".[bench]"
	$(BIN)/python benchmarks/encode.py --data $(DATA)
	$(BIN)/python benchmarks/train.py --data $(DATA)
	$(BIN)/python benchmarks/pipeline.py tag --data $(DATA)
