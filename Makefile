# Each target makes the virtual environment that it needs. PYTHON picks the interpreter, and with it the JAX version.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-long test-device compile-gpu lint docs bench npbench results conformance libraries

demo: $(VENV)/.demo
	$(BIN)/python examples/digits.py
	@echo
	$(BIN)/python examples/rod.py
	@echo
	$(BIN)/python examples/both_ways.py

# These run on one device, as most users do. The other tests have four.
ONE_DEVICE := tests/access tests/host tests/numpy tests/plain tests/random tests/runner tests/runtime \
	tests/test_docs.py
# `make test-long` runs these, and the cases of other sweeps that `make test` leaves out (tests/conftest.py).
LONG_ON_ONE := tests/differential tests/numpy/test_libraries.py tests/runner/test_choices.py \
	tests/runner/test_notebook.py tests/runtime/test_model.py
LONG := tests/test_examples.py tests/control/test_drawn_loops.py tests/control/test_drawn_scripts.py \
	tests/control/test_function_checks.py tests/transforms/test_gradients.py tests/transforms/test_keys_under_transforms.py \
	tests/transforms/test_run_time_lengths.py
PYTEST := JAX_PLATFORMS=cpu JAX_COMPILATION_CACHE_DIR=$(abspath $(VENV))/jax-cache \
	$(BIN)/python -m pytest -n 2 --dist worksteal -q $(ARGS)
ON_ONE := JAX_NUM_CPU_DEVICES=1 $(PYTEST) $(ONE_DEVICE) $(addprefix --ignore=,$(LONG_ON_ONE))
ON_FOUR := $(PYTEST) $(addprefix --ignore=,$(ONE_DEVICE) $(LONG_ON_ONE) $(LONG))

test: $(VENV)/.test
	$(ON_ONE) --sweeps=sample
	$(ON_FOUR) --sweeps=sample

test-long: $(VENV)/.test
	$(ON_ONE) --sweeps=rest
	$(ON_FOUR) --sweeps=rest
	JAX_NUM_CPU_DEVICES=1 $(PYTEST) $(LONG_ON_ONE)
	$(PYTEST) $(LONG)

# Install the extra for your hardware first, as in `.venv/bin/pip install -e '.[cuda]'`.
test-device: $(VENV)/.test
	$(BIN)/python -m benchmarks.device $(ARGS)

# CUDA's libraries take 4 GB, so they have an environment of their own. No GPU is needed.
compile-gpu:
	$(MAKE) VENV=$(VENV)-cuda $(VENV)-cuda/.cuda
	$(VENV)-cuda/bin/python ci/compile_for_gpu.py

lint: $(VENV)/.lint
	PATH="$(abspath $(BIN)):$$PATH" ci/lint.sh
	PATH="$(abspath $(BIN)):$$PATH" ci/types.sh

docs: $(VENV)/.docs
	$(BIN)/mkdocs build --strict --quiet

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ARGS)

npbench: $(VENV)/.npbench
	$(BIN)/python -m benchmarks.npbench "$(CHECKOUT)" $(ARGS)

# Rewrites the results file and the charts. Install the `torch` extra first.
results: $(VENV)/.npbench
	(echo '# Results'; echo; echo 'Written by `make results`. docs/performance.md has the method.'; echo; \
	 $(BIN)/python -m benchmarks --runs 3 --chart docs/speed.png && \
	 $(BIN)/python -m benchmarks.npbench "$(CHECKOUT)" --runs 3 --chart docs/npbench.png \
	) > benchmarks/results.md

conformance: $(VENV)/.conformance
	$(BIN)/python conformance/run_suite.py "$(SUITE)" $(ARGS)

libraries: $(VENV)/.conformance
	$(BIN)/python conformance/run_libraries.py $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[$*]'
	touch $@
