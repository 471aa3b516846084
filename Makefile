# Each target sets up what it needs. To use an environment of your own: make test VENV=path
VENV ?= .venv
PYTHON ?= python3
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo test lint generate programs

demo: $(VENV)/.service
	$(BIN)/pickwise demo

test: $(VENV)/.dev programs
	$(BIN)/pytest -n 2 $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint proto
	$(BIN)/buf format --diff --exit-code proto
	$(BIN)/python scripts/generate.py --check

generate: $(VENV)/.dev
	$(BIN)/python scripts/generate.py

programs:
	@scripts/need redis-server redis-server
	@scripts/need promtool prometheus
	@scripts/need chromium chromium

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet torch==2.13.0

$(VENV)/.service: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev,dask,embed]'
	touch $@ $(VENV)/.service
