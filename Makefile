PYTHON ?= python3
# How the environments' names begin. Each Python needs its own.
VENV = .venv

# The tests start hundreds of processes, which must not each compile the package anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench chaos

demo: $(VENV)-embedded/ready
	$(VENV)-embedded/bin/everystep demo

test: $(VENV)-dev/ready
	$(VENV)-dev/bin/pytest -n 3 $(ARGS)

lint: $(VENV)-dev/ready
	$(VENV)-dev/bin/ruff check .
	$(VENV)-dev/bin/ruff format --check .
	$(VENV)-dev/bin/mypy

bench: $(VENV)-bench/ready
	@PYTHONPATH="$$PWD/tests" $(VENV)-bench/bin/python -m benchmarks$(if $(OF),.$(OF)) $(ARGS)

chaos: $(VENV)-dev/ready
	PYTHONPATH="$$PWD/tests" $(VENV)-dev/bin/python -m chaos $(ARGS)

# One environment for each extra. Its output goes to stderr, to keep `bench ARGS=--json` parseable.
$(VENV)-%/ready: pyproject.toml
	@echo "Installing everystep[$*] into $(@D)" >&2
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "everystep needs Python 3.11 or newer. Name one: make PYTHON=python3.11")'
	@$(PYTHON) -m venv $(@D) >&2
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[$*]' >&2
	@touch $@
