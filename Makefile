PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed

.PHONY: run test test-quick test-seeds lint docs benchmarks test-package test-frameworks test-versions

run: $(READY)
	$(BIN)/qsb-baselines train

test: $(READY)
	$(BIN)/pytest -q -n auto --maxprocesses 4

test-quick: $(READY)
	$(BIN)/pytest -q -n auto --maxprocesses 4 -m "not slow"

test-seeds: $(READY)
	$(BIN)/pytest -q -n auto --maxprocesses 4 --seeds 20

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/sphinx-build --quiet --fail-on-warning --fresh-env docs site
	@echo "The manual is site/index.html"

benchmarks: $(READY)
	for script in benchmarks/bench_*.py; do $(BIN)/python $$script || failed=1; done; test -z "$$failed"

test-package: $(READY)
	PYTHON=$(abspath $(BIN)/python) bash .ci/package

test-frameworks: $(READY)
	pdflatex --version  # Debian: texlive-latex-recommended
	$(BIN)/pytest -q tests/baselines/test_latex.py
	bash examples/run.sh

test-versions:
	bash .ci/versions

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@
