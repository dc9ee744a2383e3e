"""Compatibility with release 0.2.0 (commit bafe8ac). The fixtures beside this file are never recorded again.

The samplers were pickled under NumPy 1.23 and Spark 3.5, so that every supported environment can load them.
"""

import json
import pickle
import shutil
from operator import attrgetter
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import smote_enc_spark
from tests.released.v0_2_0.cases import (
    COMMON_PARAMETERS,
    ROW_CASES,
    compute_digest,
    get_fitted_attributes,
    make_arrow_table,
    make_features_and_target,
    normalize_json,
)
from tests.support.commands import get_error_message, printed
from tests.support.faults import assert_contains

FIXTURE_DIRECTORY = Path(__file__).parent
DIGESTS, PICKLE_RECORDS, IMBLEARN_RECORDS, SUMMARY = (
    json.loads((FIXTURE_DIRECTORY / f"{name}.json").read_text())
    for name in ("digests", "pickles", "imblearn_pipeline", "_resample")
)


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("v0_2_0")
    pq.write_table(make_arrow_table(), directory / "rows.parquet")
    return directory


@pytest.fixture(scope="module")
def spark_table(spark, input_directory):
    return spark.read.parquet(str(input_directory))


@pytest.fixture
def stored_output(input_directory, tmp_path, monkeypatch):
    """Change to a directory with the input as `in`, and with `out` holding the released `_resample.json`."""
    monkeypatch.chdir(tmp_path)
    for name in ("in", "out"):
        shutil.copytree(input_directory, name)
    shutil.copy(FIXTURE_DIRECTORY / "_resample.json", "out")
    return tmp_path / "out"


def create_sampler(case_name):
    constructor_name, parameters = ROW_CASES[case_name]
    return attrgetter(constructor_name)(smote_enc_spark)(**COMMON_PARAMETERS | parameters)


def load_pickle(name):
    return pickle.loads((FIXTURE_DIRECTORY / "pickles" / f"{name}.pkl").read_bytes())


def select_pickles(*sources):
    return [name for name, record in PICKLE_RECORDS.items() if record["fitted_on"] in sources]


def assert_matches_record(sampler, record):
    assert type(sampler) is getattr(smote_enc_spark, record["class"])
    assert normalize_json(sampler.get_params()).items() >= record["parameters"].items()
    if record["fitted_on"]:
        assert get_fitted_attributes(sampler) == record["attributes"]
    else:
        assert not hasattr(sampler, "summary_")


@pytest.mark.parametrize("case_name", [name for name in ROW_CASES if name != "constraints"])
def test_fit_resample_gives_released_rows_on_arrow(case_name):
    assert compute_digest(create_sampler(case_name).fit_resample(make_arrow_table())) == DIGESTS[case_name]


@pytest.mark.spark_itself
@pytest.mark.parametrize("case_name", ["smote-enc", "constraints"])
def test_fit_resample_gives_released_rows_on_spark(spark_table, case_name):
    assert compute_digest(create_sampler(case_name).fit_resample(spark_table)) == DIGESTS[case_name]


@pytest.mark.parametrize("name", PICKLE_RECORDS)
def test_pickle_restores_parameters_and_fitted_attributes(name):
    sampler = load_pickle(name)
    assert_matches_record(sampler, PICKLE_RECORDS[name])
    assert_matches_record(pickle.loads(pickle.dumps(sampler)), PICKLE_RECORDS[name])


@pytest.mark.parametrize("name", select_pickles(None))
def test_unfitted_pickle_gives_released_rows(name):
    assert compute_digest(load_pickle(name).fit_resample(make_arrow_table())) == PICKLE_RECORDS[name]["digest"]


@pytest.mark.parametrize("name", select_pickles("pandas", "spark"))
def test_fitted_pickle_gives_released_rows_without_refit(name):
    record, table = PICKLE_RECORDS[name], make_arrow_table()
    result = load_pickle(name).resample(table.to_pandas() if record["fitted_on"] == "pandas" else table)
    assert compute_digest(result) == record["digest"]


@pytest.mark.spark_itself
@pytest.mark.parametrize("name", ["smote_enc_spark", "partitioned_spark"])
def test_fitted_pickle_gives_released_rows_on_spark(spark_table, name):
    assert compute_digest(load_pickle(name).resample(spark_table)) == PICKLE_RECORDS[name]["digest"]


def test_pickle_corrects_probabilities_and_refits_after_features_and_target():
    sampler, record = load_pickle("features_and_target"), PICKLE_RECORDS["features_and_target"]
    before, added, removed = np.array([item[1:4] for item in record["attributes"]["classes"]]).T
    after = before + added - removed
    assert sampler.correct_probabilities([after / after.sum()])[0] == pytest.approx(before / before.sum())
    assert compute_digest(sampler.fit_resample(*make_features_and_target())) == record["digest"]


@pytest.mark.skipif(np.__version__ < "2", reason="imbalanced-learn 0.14 pickled this Pipeline under NumPy 2")
def test_imblearn_pipeline_pickle_predicts_and_gives_released_rows():
    pytest.importorskip("imblearn", minversion="0.14")
    pipeline, record = load_pickle("imblearn_pipeline"), IMBLEARN_RECORDS["balance"]
    features, target = make_features_and_target()
    assert_matches_record(pipeline["balance"], record)
    assert pipeline.predict_proba(features)[0].tolist() == [0.5, 0.25, 0.25]
    assert pipeline.fit(features, target).predict_proba(features)[0].tolist() == [0.5, 0.25, 0.25]
    assert compute_digest(pipeline["balance"].fit_resample(features, target)) == record["digest"]


@pytest.mark.ml
@pytest.mark.spark_itself
def test_saved_pipeline_loads_and_gives_released_rows(spark_table):
    from smote_enc_spark.ml import Pipeline

    resampler, *_, classifier = Pipeline.load(str(FIXTURE_DIRECTORY / "pipeline")).getStages()
    assert classifier.getWeightCol() == resampler.getSampler().weight_col == "weight"
    assert compute_digest(resampler.getSampler().fit_resample(spark_table)) == DIGESTS["pipeline"]


def test_config_replaces_stored_output_with_released_rows_and_summary(stored_output):
    printed(["resample", "--config", FIXTURE_DIRECTORY / "config.yaml"])
    assert compute_digest(pq.read_table(stored_output)) == DIGESTS["config"]
    summary = json.loads((stored_output / "_resample.json").read_text())
    assert summary.keys() >= SUMMARY.keys()
    assert summary["parameters"].items() >= SUMMARY["parameters"].items()
    for key in ("method", "unlabelled", "roles", "plan", "engine"):
        assert summary[key] == SUMMARY[key]
    for actual, expected in zip(summary["classes"], SUMMARY["classes"], strict=True):
        assert (actual | {"notes": None}).items() >= (expected | {"notes": None}).items()


def test_evaluate_rejects_output_with_released_summary(stored_output):
    argv = ["evaluate", "--input", stored_output, "--label-col", "y", "--engine", "arrow"]
    assert_contains(get_error_message(argv, smote_enc_spark.InvalidInputError), "_resample.json", 140)
