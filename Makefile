PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint bench

demo: $(VENV)/.installed
	@echo "== Before"
	@$(BIN)/planish-opt examples/demo.mlir
	@echo "== After"
	@$(BIN)/planish-opt examples/demo.mlir -p nn-pipeline

test: $(VENV)/.installed
	$(BIN)/lit -sv tests/filecheck
	$(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.installed
	@$(BIN)/python -m benchmarks $(BENCH)

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
