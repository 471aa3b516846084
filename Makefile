# Each target sets up what it needs. To use an environment of your own: make test VENV=path
VENV ?= .venv
LABEL_STUDIO_VENV ?= .venv-label-studio
PYTHON ?= python3
BIN := $(VENV)/bin
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: demo test lint generate programs faults soak test-label-studio

demo: $(VENV)/.service
	$(BIN)/pickwise demo

test: $(VENV)/.dev programs
	$(BIN)/pytest -n 2 $(ARGS)

test-label-studio: $(VENV)/.dev $(LABEL_STUDIO_VENV)/bin/label-studio programs
	LABEL_STUDIO_VENV=$(LABEL_STUDIO_VENV) $(BIN)/pytest -m slow tests/label_studio $(ARGS)

faults: $(VENV)/.dev programs
	$(BIN)/pytest -s -m slow tests/faults --ignore tests/faults/test_soak.py $(ARGS)

soak: $(VENV)/.dev programs
	$(BIN)/pytest -n 2 -rP -m slow tests/faults/test_soak.py $(ARGS)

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

$(LABEL_STUDIO_VENV)/bin/label-studio:
	$(PYTHON) -m venv $(LABEL_STUDIO_VENV)
	$(LABEL_STUDIO_VENV)/bin/pip install --quiet label-studio==1.23.2

$(VENV)/.service: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev,dask,embed]'
	touch $@ $(VENV)/.service
