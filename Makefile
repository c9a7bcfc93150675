# `make lab` and `make test` set up all that they need, inside this folder where possible.
PYTHON ?= python3
BIN := .venv/bin
# Found first, because Verilator's folder brings a Python of its own.
BASE_PYTHON := $(shell command -v $(PYTHON))
export PATH := $(CURDIR)/.tools/verilator/bin:$(PATH)

.PHONY: lab test test-all lint bench tools clean

lab: .venv/base.installed
	$(BIN)/pocketron lab

test: lint tools
	$(BIN)/pytest -n auto --maxprocesses 4 -m "not slow"

test-all: lint tools
	$(BIN)/pytest -n auto --maxprocesses 4

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# ONLY=frozen runs one benchmark. FOLDERS="a b" adds the model and data files in those folders.
bench: .venv/bench.installed tools
	for script in tests/benchmarks/bench_$(or $(ONLY),*).py; do $(BIN)/python $$script $(FOLDERS) || exit 1; done

tools:
	sh .ci/install-tools

$(BIN)/python:
	"$(BASE_PYTHON)" -m venv .venv

.venv/%.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e ".$(if $(filter base,$*),,[$*])"
	touch $@

clean:
	rm -rf .venv .tools pocketron-out
