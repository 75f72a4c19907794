# Each target makes the virtual environment that it needs. PYTHON picks the interpreter, and with it the JAX version.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-device lint docs bench npbench conformance libraries

demo: $(VENV)/.demo
	$(BIN)/python examples/digits.py
	@echo
	$(BIN)/python examples/rod.py

# These run on one device, as most users do. The other tests have four.
ONE_DEVICE := tests/differential tests/access tests/host tests/numpy tests/random tests/runtime tests/test_docs.py
PYTEST := JAX_PLATFORMS=cpu $(BIN)/python -m pytest -n 2 --dist worksteal -q $(ARGS)

test: $(VENV)/.test
	JAX_NUM_CPU_DEVICES=1 $(PYTEST) $(ONE_DEVICE)
	$(PYTEST) $(addprefix --ignore=,$(ONE_DEVICE))

# Install the extra for your hardware first, as in `.venv/bin/pip install -e '.[cuda]'`.
test-device: $(VENV)/.test
	$(BIN)/python -c "import jax; print('Testing on', jax.devices()[0].device_kind)"
	$(BIN)/python -m pytest -q tests/access tests/functions/test_indexing_functions.py tests/functions/test_put_and_fill.py tests/transforms $(ARGS)

lint: $(VENV)/.lint
	PATH="$(abspath $(BIN)):$$PATH" ci/lint.sh
	PATH="$(abspath $(BIN)):$$PATH" ci/types.sh

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict --quiet

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

npbench: $(VENV)/.npbench
	$(BIN)/python -m benchmarks.npbench "$(CHECKOUT)" $(ARGS)

conformance: $(VENV)/.conformance
	$(BIN)/python conformance/run_suite.py "$(SUITE)" $(ARGS)

libraries: $(VENV)/.conformance
	$(BIN)/python conformance/run_libraries.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
