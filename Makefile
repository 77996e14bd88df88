PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-external

demo: $(VENV)/installed
	$(BIN)/kintag demo

test: $(VENV)/installed
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# Trains for longer, starts NVFlare, Spark and servers on loopback, and downloads hub models.
# The review page is tested in the chromium on PATH, or the browser that KINTAG_CHROMIUM names.
# The tests on public corpora run when KINTAG_DATA names their folder.
test-external: $(VENV)/installed
	$(BIN)/pytest -m "external or slow"

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
