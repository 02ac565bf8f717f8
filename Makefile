PYTHON ?= python3
BIN := .venv/bin
# uv compiles nothing unless asked, and where Python may not cache bytecode, every command would compile it all again.
COMPILE := $(BIN)/python -m compileall -q earlyrisk
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt

.PHONY: install demo test lint schemas constraints

install: .venv/.installed-all
	@$(COMPILE)

demo: .venv/.installed-demo
	@$(COMPILE)
	@rm -rf build/demo
	$(BIN)/earlyrisk run docs/demo/posts.jsonl --db build/demo/ledger.db --run demo --keep-text
	$(BIN)/earlyrisk report --db build/demo/ledger.db --run demo -o build/demo/report.html

test: lint
	@$(COMPILE)
	tests/install-programs.sh
	$(BIN)/pytest --quiet --durations=10

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check --quiet
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: .venv/.installed-demo
	$(BIN)/python -m earlyrisk.stream.schemas schemas

constraints: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --quiet --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.installed-demo: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable ".$$(nvidia-smi --list-gpus >/dev/null 2>&1 && echo '[gpu]')"
	@touch $@

.venv/.installed-all: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[gpu,published]'
	@touch $@ .venv/.installed-demo

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.installed-all .venv/.installed-demo
