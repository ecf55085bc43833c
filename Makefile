BIN := .venv/bin
CORE := .venv/installed-core
INSTALLED := .venv/installed-dev
LAYERS := agents skills planners models envs contracts

.PHONY: demo test lint types api wheel-check

demo: $(CORE)
	$(BIN)/invmdp plan MiniGrid-DoorKey-8x8-v0 --view partial --episodes 100

test: lint types
	$(BIN)/pytest -n 2

lint: $(INSTALLED) .typing/invmdp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PYTHONPATH=.typing $(BIN)/lint-imports

types: $(INSTALLED) .typing/invmdp
	$(BIN)/mypy

# pdoc sees the lazily imported names only once they are loaded.
api: $(INSTALLED)
	$(BIN)/python -c 'from invmdp import *; from pdoc.__main__ import cli; cli()' \
		--docformat google --no-search --output-directory site invmdp $(addprefix invmdp.,$(LAYERS))

wheel-check: $(INSTALLED)
	.ci/wheel-check

$(CORE): pyproject.toml constraints.txt
	python3 -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(INSTALLED): $(CORE)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# mypy and import-linter need to find the package under its own name.
.typing/invmdp:
	mkdir -p .typing
	ln -s .. $@
