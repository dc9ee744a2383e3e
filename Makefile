PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
READY := $(VENV)/.installed
# Runs a command with a Java that Spark accepts, and with the environment's programs first on the path.
RUN := PATH="$(BIN):$$PATH" PYSPARK_PYTHON="$(BIN)/python" SPARK_LOCAL_IP=127.0.0.1 .ci/with-java

.PHONY: demo test test-spark test-slow lint bench env jars lock

demo: $(READY)  ## Balance a small example table through spark-submit
	@"$(BIN)/python" examples/make_loans.py demo/loans.parquet
	@$(RUN) spark-submit --master 'local[*]' --conf spark.ui.enabled=false \
		--driver-java-options -Dlog4j2.configurationFile=conf/log4j2.properties \
		jobs/resample.py --config conf/example.yaml

test: $(READY)  ## The quick tests
	@$(RUN) python -m pytest -m "not slow and not spark_itself" $(ARGS)

test-spark: $(READY)  ## The tests of Spark's plans, types, files and tables
	@$(RUN) python -m pytest -m "spark_itself and not slow" $(ARGS)

test-slow: $(READY)  ## The tests that start their own processes and servers, or run long
	@$(RUN) python -m pytest -m slow $(ARGS)

lint: $(READY)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"

bench: $(READY)
	@"$(BIN)/python" -m pip install --quiet --disable-pip-version-check -c requirements-dev.txt -r benchmarks/requirements.txt
	@$(RUN) python -m benchmarks.run $(ARGS)

env: $(READY)

jars:  ## Delta Lake, Iceberg, S3 and Spark 3.5's Connect server, for the slow tests; needs Maven
	@.ci/with-java .ci/fetch-jars

lock:  ## Needs uv
	uv pip compile -q --universal --python-version 3.10 --no-annotate --custom-compile-command "make lock" \
		requirements-dev.in -o requirements-dev.txt

$(READY): requirements-dev.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10) and "Python 3.10 or later is needed: make PYTHON=python3.11")'
	@echo "Installing into $(VENV). PySpark is large, so the first time takes a few minutes."
	@test -x "$(BIN)/pip" || $(PYTHON) -m venv "$(VENV)"
	@"$(BIN)/python" -m pip install --quiet --disable-pip-version-check -r requirements-dev.txt -e .
	@touch $@
