# `make demo` and `make test` each set up .venv by themselves.
PYTHON ?= python3
BIN := .venv/bin
CORE := pyproject.toml build_ffi.py edge_spkr/core/_native_glue.c $(wildcard firmware_ref/include/* firmware_ref/src/*/* firmware_ref/kernels/*)

.PHONY: demo test lint clean
demo: .venv/runtime-installed
	$(BIN)/edge-spkr demo

test: .venv/test-installed
	$(BIN)/pytest -n 2 --dist loadfile
	$(MAKE) -j 2 -C firmware_ref check

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/runtime-installed: $(CORE) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/test-installed: $(CORE) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[test]"
	touch .venv/runtime-installed $@

# Resemblyzer's own list of dependencies names a webrtcvad that no longer installs.
.venv/dev-installed: $(CORE) | $(BIN)/pip
	$(BIN)/pip install --quiet torch==2.13.0 --editable ".[dev]"
	$(BIN)/pip install --quiet --no-deps resemblyzer
	touch .venv/runtime-installed .venv/test-installed $@

clean:
	rm -rf .venv build firmware_ref/build
