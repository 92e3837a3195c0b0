PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

# The tests hold the scores against two jars. Where no Java runs, pip brings one.
JAVA := $(shell java -version >/dev/null 2>&1 || echo java)
# uv installs several times as fast, but does not read pip's settings. INSTALLER=pip does.
INSTALLER ?= uv pip
INSTALL = .venv/bin/python -m $(INSTALLER) install --quiet --constraint constraints.txt
NEWEST_TESTS = tests/media tests/store tests/product/test_tutorial.py
# uv leaves modules to be compiled when they are first imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-newest lint bench gpu

# DVC's remarks go to standard output. Progress and all errors, also DVC's, go to standard error.
run: .venv/run.stamp
	@.venv/bin/dvc repro >/dev/null
	@cat reports/results.md

test: .venv/dev.stamp
	.venv/bin/pytest --numprocesses auto --dist loadfile $(ARGS)

# What a new user gets: the newest versions that pyproject.toml allows, on the Python that is named.
test-newest: | .venv/bin/uv
	$(PYTHON) -m venv --clear --without-pip .venv-newest
	.venv/bin/uv pip install --quiet --python .venv-newest --refresh '.[$(JAVA:%=%,)dev]'
	.venv-newest/bin/pytest --numprocesses auto --dist loadfile $(NEWEST_TESTS) $(ARGS)

lint: .venv/dev.stamp
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

bench: .venv/dev.stamp
	.venv/bin/python -m benchmarks $(ARGS)

# It installs nothing, since a GPU machine may have no network: `make test` sets up .venv.
gpu:
	PYTHONPATH="$(CURDIR)/pipeline$${PYTHONPATH:+:$$PYTHONPATH}" $(PYTHON) -m benchmarks.gpu $(ARGS)

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/bin/uv: | .venv/bin/python
	.venv/bin/python -m pip install --quiet --constraint constraints.txt uv

.venv/run.stamp: pyproject.toml constraints.txt | .venv/bin/uv
	$(INSTALL) --editable .
	touch $@

.venv/dev.stamp: pyproject.toml constraints.txt | .venv/bin/uv
	$(INSTALL) --editable '.[$(JAVA:%=%,)dev]'
	touch $@ .venv/run.stamp
