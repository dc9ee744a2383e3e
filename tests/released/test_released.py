"""What commit d3055cd made and stored. The files beside this one were recorded there, and are never recorded again."""

import json
import shutil
from pathlib import Path

import pytest
from pyspark.ml import PipelineModel

from smote_enc_spark import InvalidInputError
from smote_enc_spark.ml import Pipeline
from smote_enc_spark.samplers import METHODS
from tests.released.rows import COMMON, SCHEMA, SETTINGS, digest, table_rows
from tests.support.commands import get_error_message, printed
from tests.support.faults import assert_contains

HERE = Path(__file__).parent
DIGESTS = json.loads((HERE / "digests.json").read_text())
SUMMARY = json.loads((HERE / "_resample.json").read_text())
RELEASED_DEFAULTS = {"nominal_rule": "vote", "rounding": "type"}
IN_MAKE_TEST = ["smote-enc", "smote-nc parent", "random-over", "random-under"]


@pytest.fixture(scope="module")
def folder(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released") / "in"
    spark.createDataFrame(table_rows(), SCHEMA).coalesce(1).write.parquet(str(folder))
    return folder


@pytest.fixture(scope="module")
def table(spark, folder):
    return spark.read.parquet(str(folder))


@pytest.fixture
def stored_output(folder, tmp_path, monkeypatch):
    """A working folder with the table as `in`, and `out` as the released job marked it."""
    monkeypatch.chdir(tmp_path)
    for name in ("in", "out"):
        shutil.copytree(folder, name)
    shutil.copy(HERE / "_resample.json", "out")
    return tmp_path / "out"


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in IN_MAKE_TEST else pytest.mark.slow) for n in SETTINGS]
)
def test_each_setting_gives_the_released_rows(table, name):
    method, options = SETTINGS[name]
    released = {name: value for name, value in RELEASED_DEFAULTS.items() if name in METHODS[method].parameters()}
    sampler = METHODS[method](**COMMON | released | options)
    assert digest(sampler.fit_resample(table).collect()) == DIGESTS[name]
    sampler.unpersist()


@pytest.mark.ml
@pytest.mark.spark_itself
def test_the_saved_pipeline_loads_whole_and_gives_the_released_rows(table):
    pipeline = Pipeline.load(str(HERE / "pipeline"))
    for at, stage in enumerate(pipeline.getStages()[:2]):
        assert digest(stage.getSampler().fit_resample(table).collect()) == DIGESTS[f"pipeline stage {at}"]
    model = pipeline.fit(table.where("y is not null"))
    assert type(model) is PipelineModel
    assert model.stages[-3].numClasses == 3


def test_the_config_replaces_the_stored_output_with_the_released_rows_and_summary(spark, stored_output):
    printed(["resample", "--config", HERE / "config.yaml", "--rounding", "type"])  # the changelog's upgrade step
    assert digest(spark.read.parquet(str(stored_output)).collect()) == DIGESTS["config"]
    summary = json.loads((stored_output / "_resample.json").read_text())
    assert summary.keys() >= SUMMARY.keys()
    assert summary["parameters"].items() >= SUMMARY["parameters"].items()
    for key in ("method", "classes", "unlabelled", "roles", "plan"):
        assert summary[key] == SUMMARY[key]


def test_the_stored_summary_still_keeps_new_rows_out_of_an_evaluation(stored_output):
    message = get_error_message(["evaluate", "--input", stored_output, "--label-col", "y"], InvalidInputError)
    assert_contains(message, "_resample.json", 140)
