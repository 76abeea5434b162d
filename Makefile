PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint

demo: .venv/train
	$(BIN)/edge-smmr demo

test: .venv/dev
	$(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# One stamp for each extra that has been installed.
.venv/%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
