PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: demo test lint wheel-check bench docs clean

demo: $(VENV)/has-pebls
	@$(BIN)/pebls demo
	@echo "First put pebls on your path:  source $(BIN)/activate"

test: $(VENV)/has-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto

# mypy and import-linter must see tui/, migrations/ and data/ inside the package, as users do.
lint: $(VENV)/has-lint
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	rm -rf build/lib build/installed
	$(INSTALL) --no-deps --no-compile --target build/installed .
	cd build/installed && $(abspath $(BIN))/mypy --config-file $(CURDIR)/pyproject.toml --cache-dir $(CURDIR)/.mypy_cache -p pebls
	cd build/installed && $(abspath $(BIN))/lint-imports $(CURDIR)/pyproject.toml --no-cache

wheel-check:
	PYTHON=$(PYTHON) scripts/check_install.sh

bench: $(VENV)/has-bench
	$(BIN)/python benchmarks/run.py $(ARGS)

docs: $(VENV)/has-pebls
	$(BIN)/python scripts/command_reference.py > docs/commands.md
	$(BIN)/python scripts/screenshot.py

clean:
	rm -rf $(VENV) build *.egg-info

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-pebls: pyproject.toml | $(BIN)/python
	@echo "Installing pebls in $(VENV) ..."
	@$(INSTALL) -e .
	@touch $@

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(INSTALL) -e ".[$*]"
	@touch $@
