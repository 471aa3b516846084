# Each target sets up what it needs. To use an environment of your own: make test VENV=path
VENV ?= .venv
LABEL_STUDIO_VENV ?= .venv-label-studio
PYTHON ?= python3
TYPESCRIPT := clients/typescript
BIN := $(VENV)/bin
S3 := $(LABEL_STUDIO_VENV)/s3
export PATH := $(abspath $(BIN)):$(PATH)

.PHONY: setup demo test lint generate programs faults soak test-label-studio test-typescript test-firefox deploy-check

demo: $(VENV)/.service
	$(BIN)/pickwise demo

setup: $(VENV)/.dev $(S3)/bin/weed programs $(VENV)/gecko/bin/geckodriver $(VENV)/tools/bin/helm

test: $(VENV)/.dev programs
	$(BIN)/pytest -n 2 --dist worksteal $(ARGS)

test-label-studio: $(VENV)/.dev $(LABEL_STUDIO_VENV)/bin/label-studio $(S3)/bin/weed programs
	PATH="$(abspath $(S3))/bin:$$PATH" LABEL_STUDIO_VENV=$(LABEL_STUDIO_VENV) \
		$(BIN)/pytest -m slow tests/label_studio $(ARGS)

test-typescript: $(VENV)/.dev
	$(BIN)/pytest -m slow tests/web/test_typescript.py

test-firefox: $(VENV)/.dev $(VENV)/gecko/bin/geckodriver
	@scripts/need firefox-esr firefox-esr
	PATH="$$PATH:$(abspath $(VENV))/gecko/bin" $(BIN)/pytest -m slow tests/web/test_live.py

deploy-check: $(VENV)/.dev programs $(VENV)/tools/bin/helm
	PATH="$(abspath $(VENV))/tools/bin:$$PATH" $(BIN)/pytest -m slow tests/deploy

faults: $(VENV)/.dev programs
	$(BIN)/pytest -s -m slow tests/faults tests/ops tests/export tests/pool tests/store --ignore tests/faults/test_soak.py $(ARGS)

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

generate: $(VENV)/.dev $(TYPESCRIPT)/node_modules
	$(BIN)/python scripts/generate.py
	$(BIN)/python scripts/api_reference.py
	npm run --prefix $(TYPESCRIPT) --silent generate

programs:
	@scripts/need redis-server redis-server
	@scripts/need promtool prometheus
	@scripts/need chromium chromium
	@scripts/need curl curl

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# Label Studio pins a NumPy that has no wheel for Python 3.14, and takes minutes to compile.
$(LABEL_STUDIO_VENV)/bin/label-studio:
	micromamba create --yes --quiet --prefix $(abspath $(LABEL_STUDIO_VENV)) -c conda-forge python=3.13 pip
	$(LABEL_STUDIO_VENV)/bin/pip install --quiet label-studio==1.23.2

$(S3)/bin/weed: | $(LABEL_STUDIO_VENV)/bin/label-studio
	micromamba create --yes --quiet --prefix $(abspath $(S3)) -c conda-forge seaweedfs=4.18

$(VENV)/tools/bin/helm: | $(BIN)/pip
	micromamba create --yes --quiet --prefix $(abspath $(VENV))/tools -c conda-forge kubernetes-helm docker-compose

$(VENV)/gecko/bin/geckodriver: | $(BIN)/pip
	micromamba create --yes --quiet --prefix $(abspath $(VENV))/gecko -c conda-forge geckodriver

$(TYPESCRIPT)/node_modules: $(TYPESCRIPT)/package-lock.json
	npm ci --prefix $(TYPESCRIPT) --ignore-scripts
	touch $@

$(VENV)/.service: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev,dask,embed]'
	touch $@ $(VENV)/.service
