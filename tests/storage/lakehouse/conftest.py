"""Real Delta Lake, a real Iceberg catalog and a real S3 server, on classic Spark or, with `--connect`, Connect."""

from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context

import pyspark
import pytest

from tests.storage.lakehouse.process import sql, start
from tests.support.commands import write_loans
from tests.support.services import connect_server, iceberg_catalog, lakehouse_options, s3_server

HAS_S3 = not pyspark.__version__.startswith("3.")


class Lake:
    """Calls a function of process.py in its process, where `loans` is a view of the small table."""

    def __init__(self, process):
        self.process = process

    def __call__(self, function, *arguments, **named):
        return self.process.submit(function, *arguments, **named).result(timeout=300)

    def classes(self, table):
        return dict(self(sql, f"SELECT y, count(*) FROM {table} GROUP BY y"))


@pytest.fixture(scope="package")
def started_lake(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake")
    options, address = lakehouse_options(folder) | iceberg_catalog("unused", folder), None
    with ExitStack() as stack:
        if HAS_S3:
            options |= stack.enter_context(s3_server(tmp_path_factory.mktemp("s3"), "lake"))
        if request.config.getoption("--connect"):
            address = stack.enter_context(connect_server(options, folder))
        lake = Lake(stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"), start, (options, address))))
        loans = write_loans(folder / "loans" / "part.parquet")
        lake(sql, f"CREATE TEMPORARY VIEW loans USING parquet OPTIONS (path 'file:{loans}')", "CREATE SCHEMA db")
        yield lake


@pytest.fixture
def lake(started_lake):
    yield started_lake
    settings = ("fs.defaultFS", "spark.sql.defaultCatalog", "spark.sql.sources.partitionOverwriteMode")
    started_lake(sql, *(f"RESET {key}" for key in settings), "USE spark_catalog.default")


@pytest.fixture
def s3(lake):
    if not HAS_S3:
        pytest.skip("the S3 client here is that of Spark 4")
    return lake
