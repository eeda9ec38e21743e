PYTHON ?= python3
VENV ?= .venv
CORES ?= 8
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: run phm install test lint test-kills test-cluster test-installs bench lock

run: $(INSTALLED)
	$(BIN)/snakemake --cores $(CORES) all

phm: $(INSTALLED)
	$(BIN)/snakemake all --cores $(CORES) --configfile workflow/studies/phm.yaml

install: $(INSTALLED)

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto --maxprocesses 8

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

test-kills: $(INSTALLED)
	WEARSIFT_KILLS=20 $(BIN)/pytest -q tests/pipeline/test_faults.py -k random_moments

test-cluster: $(INSTALLED)
	PATH="$(abspath $(BIN)):$$PATH" tests/scripts/slurm.sh

# INSTALLS="wheel git conda" picks among them.
test-installs: $(INSTALLED)
	PYTHON="$(PYTHON)" tests/scripts/installs.sh $(INSTALLS)

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(BENCH)

lock: $(INSTALLED)
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > envs/constraints.txt

$(INSTALLED): pyproject.toml envs/constraints.txt
	@$(PYTHON) -c 'import sys; v = sys.version.split()[0]; sys.version_info >= (3, 11) or sys.exit("wearsift needs Python 3.11 or newer, and $(PYTHON) is " + v + ". Try: make run PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
ifdef TORCH_INDEX
	$(BIN)/pip install --quiet --constraint envs/constraints.txt --index-url $(TORCH_INDEX) torch
endif
	$(BIN)/pip install --quiet --constraint envs/constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q src  # as pip does for any install but an editable one
	touch $@
