# Each target makes its own environment, and needs only Python 3.11 or later.
PYTHON ?= python3
TEST_EXTRAS ?= test
SIDE_BY_SIDE = --numprocesses 2 --dist loadfile
override CORPUS := $(value CORPUS)
export CORPUS

.PHONY: demo test quick lint benchmarks

demo: .venv-demo/ready
	.venv-demo/bin/gfmdask demo $${CORPUS:+-- "$$CORPUS"}

test: .venv-test/ready-$(TEST_EXTRAS)
	.venv-test/bin/python -m pytest $(SIDE_BY_SIDE)

quick: .venv-test/ready-$(TEST_EXTRAS)
	.venv-test/bin/python -m pytest $(SIDE_BY_SIDE) -m 'not slow'

lint: .venv-test/ready-$(TEST_EXTRAS)
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports

benchmarks: .venv-test/ready-test,peers,benchmarks
	.venv-test/bin/python -m benchmarks

.venv-demo/ready: pyproject.toml
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/python -m pip install --quiet --editable .
	touch $@

.venv-test/ready-%: pyproject.toml
	$(PYTHON) -m venv .venv-test
	.venv-test/bin/python -m pip install --quiet --editable '.[$*]'
	touch $@
