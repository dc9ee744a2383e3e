"""Parquet as pandas writes it by default is read right, or refused with a way out that works."""

import re
from contextlib import ExitStack
from datetime import datetime, time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.storage.reading import read_path
from smote_enc_spark.storage.spark_parquet_scan import NANOSECONDS_AS_INTEGERS
from smote_enc_spark.storage.text.options import TextOptions
from tests.support.faults import raises_with
from tests.support.inputs import read_input

pytestmark = pytest.mark.spark_itself

TIMES = pd.to_datetime(["1960-01-02 03:04:05.000006", "2024-03-31 02:30:00.000000"]).astype("datetime64[ns]")


@pytest.fixture
def read(spark, tmp_path):
    def write_and_read(frame, declared=(), **how):
        frame.to_parquet(tmp_path / "in.parquet", **how)
        options = TextOptions(verbatim=frozenset(declared))
        return read_path(spark, str(tmp_path / "in.parquet"), None, options, resources)

    with ExitStack() as resources:
        yield write_and_read
    assert spark.conf.get(NANOSECONDS_AS_INTEGERS) == "false"


@pytest.mark.classic
def test_nanosecond_timestamps_are_read(read):
    df = read(pd.DataFrame({"local.time": TIMES, "zoned": TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo")})).df
    assert df.dtypes == [("local.time", "timestamp_ntz"), ("zoned", "timestamp")]
    assert df.selectExpr("`local.time`", "unix_micros(zoned)").collect() == [(at, at.value // 1000) for at in TIMES]


@pytest.mark.classic
def test_nanoseconds_that_would_be_lost_are_refused(read):
    frame = pd.DataFrame({"at": TIMES + pd.Timedelta(1)})
    with raises_with(InvalidInputError, "'at'", "coerce_timestamps='us', allow_truncated_timestamps=True"):
        read(frame)
    df = read(frame, coerce_timestamps="us", allow_truncated_timestamps=True).df
    assert df.collect()[1].at == datetime(2024, 3, 31, 2, 30)


@pytest.mark.classic
@pytest.mark.parametrize(
    ("values", "kind", "becomes"),
    [
        (pd.to_timedelta([1, 2], unit="D"), "durations", "double"),
        (pd.period_range("2024-01", periods=2, freq="M"), "periods", "timestamp_ntz"),
        ([time(1, 2), time(3, 4)], "times of day", "string"),
        pytest.param(
            np.float16([1, 2]),
            "16-bit floats",
            "float",
            marks=pytest.mark.skipif(pa.__version__ < "15", reason="too old to write them"),
        ),
    ],
)
def test_a_type_that_spark_lacks_is_refused_with_code_that_mends_it(read, values, kind, becomes):
    df = pd.DataFrame({"a b": values})
    with raises_with(InvalidInputError, "'a b'", kind) as refused:
        read(df)
    mended = eval(re.search("In pandas: (.*)", str(refused.value))[1], {"df": df})
    assert read(mended.to_frame()).df.dtypes == [("a b", becomes)]


def test_type_error_names_all_unsupported_columns(spark, tmp_path):
    columns = {"wait": pd.to_timedelta([1], unit="D"), "opens": [time(1, 2)], "closes": [time(3, 4)]}
    pd.DataFrame(columns).to_parquet(tmp_path / "in.parquet")
    for session in (None, spark):
        with raises_with(InvalidInputError, *map(repr, columns)):
            read_input(session, tmp_path)


@pytest.mark.classic
def test_truncation_error_names_all_columns_with_nanoseconds(spark, tmp_path):
    for name in ("opened", "closed"):
        frame = pd.DataFrame({"opened": TIMES, "closed": TIMES, "exact": TIMES, name: TIMES + pd.Timedelta(1)})
        frame.to_parquet(tmp_path / f"{name}.parquet")
    for session in (None, spark):
        with raises_with(InvalidInputError, "'opened'", "'closed'") as raised:
            read_input(session, tmp_path)
        assert "'exact'" not in str(raised.value)


def test_a_declared_duration_passes_as_its_integers(read):
    source = read(pd.DataFrame({"wait": pd.to_timedelta([1], unit="ns")}), declared=["wait"])
    assert (source.df.collect(), source.notes) == ([(1,)], ("wait: durations read as the integers that store them",))
