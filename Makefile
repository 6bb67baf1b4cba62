# Each target does all of its own set-up. uv goes into .tools when it is not on the PATH.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)

.PHONY: demo test lint wheel-check benchmark

demo: | $(UV)
	$(UV) run --quiet --no-dev --extra xgboost --extra lightgbm foldwise demo

test: | $(UV)
	$(UV) run --quiet --all-extras pytest --numprocesses 2 --dist loadfile

lint: | $(UV)
	$(UV) run --quiet --all-extras ruff check
	$(UV) run --quiet --all-extras ruff format --check
	$(UV) run --quiet --all-extras mypy
	$(UV) run --quiet --all-extras lint-imports

wheel-check: | $(UV)
	.ci/check-wheel $(abspath $(UV))

benchmark: | $(UV)
	$(UV) run --quiet --all-extras --group benchmarks python benchmarks/speed.py $(ONLY)

.tools/bin/uv:
	$(PYTHON) -m pip install --quiet --target .tools uv \
	  || ($(PYTHON) -m venv .tools && .tools/bin/python -m pip install --quiet uv)
