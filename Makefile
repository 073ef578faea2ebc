# Every target sets up what it needs in $(VENV). PYTHON must be 3.11 or newer.
PYTHON ?= python3
VENV ?= .venv
PYTEST_ARGS ?=

BIN := $(abspath $(VENV))/bin
INSTALLED := $(VENV)/.installed
DEV_INSTALLED := $(VENV)/.dev-installed
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint format dev

demo: $(INSTALLED)
	"$(BIN)/taxobayes" demo

# A file's tests share a worker, so that its costly fixtures are made once.
test: dev
	"$(BIN)/pytest" --numprocesses auto --maxprocesses 4 --dist loadfile $(PYTEST_ARGS)

lint: dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

format: dev
	"$(BIN)/ruff" format .

dev: $(DEV_INSTALLED)

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("taxobayes needs Python 3.11 or newer. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv "$(VENV)"

$(INSTALLED): pyproject.toml | $(VENV)/bin/pip
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable .
	@touch $@

$(DEV_INSTALLED): pyproject.toml | $(VENV)/bin/pip
	"$(BIN)/pip" install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ $(INSTALLED)
