PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-quick test-older lint bench runtimes extras

demo: $(VENV)/.installed
	@echo "== Before"
	@$(BIN)/planish-opt examples/demo.mlir
	@echo "== After"
	@$(BIN)/planish-opt examples/demo.mlir -p nn-pipeline

test: $(VENV)/.installed
	$(BIN)/lit -sv tests/filecheck
	$(BIN)/pytest -q -n auto --dist worksteal

test-quick: $(VENV)/.installed
	$(BIN)/lit -sv tests/filecheck
	$(BIN)/pytest -q -n auto --dist worksteal --quick

# A sample of the tests, on the oldest ONNX Runtime that is supported and on a common one.
OLDER_RELEASES := 1.20.1 1.22.1
SAMPLE := tests/transforms/targets/onnxruntime/test_releases.py \
	tests/quantization/test_right_answers.py \
	tests/conversion/stablehlo_to_nn/test_element_types.py \
	tests/checking/test_check.py tests/execution/test_run.py tests/tools/test_compare.py

test-older: $(OLDER_RELEASES:%=$(VENV)/older/%/.installed)
	set -e; for folder in $(abspath $(^D)); do \
		echo "== $$folder"; PYTHONPATH=$$folder $(BIN)/pytest -q -n auto --dist worksteal $(SAMPLE); \
	done

$(VENV)/older/%/.installed: | $(VENV)/.installed
	$(BIN)/pip install --quiet --no-deps --upgrade --target $(@D) 'onnxruntime==$*'
	@touch $@

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: extras
	@$(BIN)/python -m benchmarks $(BENCH)

runtimes: $(VENV)/.runtimes

# The versions that the shipped profiles were tested with.
$(VENV)/.runtimes: $(VENV)/.installed
	$(BIN)/pip install --quiet 'opencv-python-headless==5.1.*' 'tract==0.23.*'
	$(BIN)/pip install --quiet --no-deps 'onnxruntime-genai==0.18.*'
	$(BIN)/pip install --quiet --no-deps 'openvino==2026.5.*' # its one other need is telemetry
	@touch $@

extras: $(VENV)/.extras

# The other heavy tools, whose tests skip without them.
$(VENV)/.extras: $(VENV)/.runtimes
	$(BIN)/pip install --quiet 'torch==2.13.0' 'transformers==5.27.1' pillow soundfile soxr onnxscript
	$(BIN)/pip install --quiet --no-deps 'torch-mlir==20261001'
	$(BIN)/pip install --quiet 'jax==0.10.*' 'flax==0.12.*' 'equinox==0.13.*' flatbuffers
	$(BIN)/pip install --quiet matplotlib z3-solver
	$(PYTHON) -m venv $(VENV)/arm # its tools need an older NumPy
	$(VENV)/arm/bin/pip install --quiet 'tosa-tools==2026.11.*' 'ethos-u-vela==5.2.*'
	cd $(BIN) && ln -sf ../arm/bin/tosa-translate ../arm/bin/tosa_reference_model ../arm/bin/vela .
	@touch $@

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@
