"""One Spark session for the whole run: classic by default, Spark Connect with `--connect`."""

import os
import sys
from pathlib import Path

import pyspark
import pytest
from pyspark.sql import SparkSession

from tests.support.services import QUICK_SPARK, connect_server, serverless_session

ROOT = Path(__file__).parent.parent

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["PYSPARK_PYTHON"] = sys.executable


def pytest_addoption(parser):
    parser.addoption("--connect", action="store_true", help="run on Spark Connect, with the limits of serverless")


def pytest_collection_modifyitems(config, items):
    """Under --connect, deselect the cases that are parametrized to run on the Arrow engine."""
    if config.getoption("--connect"):
        arrow_items = [item for item in items if "[arrow" in item.name]
        config.hook.pytest_deselected(items=arrow_items)
        items[:] = [item for item in items if item not in arrow_items]


def pytest_runtest_setup(item):
    if item.config.getoption("--connect"):
        if item.get_closest_marker("classic"):
            pytest.skip("needs classic Spark")
        if item.get_closest_marker("ml") and pyspark.__version__.startswith("3."):
            pytest.skip("Spark Connect has no pyspark.ml before 4.0")


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    options = {**QUICK_SPARK, "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse"))}
    if request.config.getoption("--connect"):
        folder = tmp_path_factory.mktemp("connect")
        with connect_server(options, folder) as address, pytest.MonkeyPatch.context() as patch:
            session = serverless_session(address, patch)
            yield session
            session.stop()
    else:
        session = SparkSession.builder.master("local[2]").config(map=options).getOrCreate()
        yield session
        session.stop()


@pytest.fixture(scope="session")
def shared():
    """The folder of real tables and the independent checker, which are not part of the project."""
    folder = Path(os.environ.get("SMOTE_ENC_REFERENCE", ROOT.parent / "shared"))
    if not (folder / "data").is_dir():
        pytest.skip("the real tables are not here; set SMOTE_ENC_REFERENCE to their folder")
    return folder
