PYTHON ?= python3

.PHONY: demo test lint bench chaos

demo: .venv-embedded/ready
	.venv-embedded/bin/everystep demo

test: .venv-dev/ready
	.venv-dev/bin/pytest -n 2 $(ARGS)

lint: .venv-dev/ready
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy

bench: .venv-bench/ready
	@PYTHONPATH="$$PWD/tests" .venv-bench/bin/python -m benchmarks$(if $(OF),.$(OF)) $(ARGS)

chaos: .venv-dev/ready
	PYTHONPATH="$$PWD/tests" .venv-dev/bin/python -m chaos $(ARGS)

# One environment for each extra. Its output goes to stderr, to keep `bench ARGS=--json` parseable.
.venv-%/ready: pyproject.toml
	@echo "Installing everystep[$*] into $(@D)" >&2
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "everystep needs Python 3.11 or newer. Name one: make PYTHON=python3.11")'
	@$(PYTHON) -m venv $(@D) >&2
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]' >&2
	@touch $@
