"""Both engines read the same rows from partition directories, streaming sinks and files of differing types."""

import json
import os
import shutil
import subprocess
import sys
from datetime import date, datetime
from decimal import Decimal
from functools import partial

import pandas as pd
import pyarrow as pa
import pytest

from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.storage.listing import Listing
from smote_enc_spark.storage.server_store import ServerLocation
from smote_enc_spark.storage.stores import HadoopLocation
from tests.support.commands import job, printed, write_loans
from tests.support.faults import assert_contains, raises_with
from tests.support.inputs import ENGINES, count_rows, read_input, write_parquet

FORMATS = ["parquet", "csv", "json", "orc"]
VALUES_BY_DIRECTORY = {
    "Z%C3%BCrich": "Zürich",
    "Zürich": "Zürich",
    "ZÃ¼rich": "ZÃ¼rich",
    "Köln%20S%c3%bcd": "Köln Süd",
    "%E6%9D%B1%E4%BA%AC %F0%9F%99%82": "東京 🙂",
    "a+b%2Bc%2Fd%3De=f": "a+b+c/d=e=f",
    "100%25 or 50%": "100% or 50%",
    "%25C3%25BC": "%C3%BC",
    "__HIVE_DEFAULT_PARTITION__": None,
}


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def read(engine, request):
    return partial(read_input, request.getfixturevalue("spark") if engine == "spark" else None)


@pytest.fixture(params=FORMATS)
def file_format(request, engine):
    if (engine, request.param) == ("arrow", "orc"):
        pytest.skip("only Spark reads ORC")
    return request.param


def write_file(path, file_format, ids):
    """Write one row (id, "a") for each of `ids`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    frame = pd.DataFrame({"id": ids, "x": "a"})
    options = {"orient": "records", "lines": True} if file_format == "json" else {"index": False}
    getattr(frame, f"to_{file_format}")(str(path), **options)
    return path


def write_sink_log(sink, batch_name, files):
    status = {"isDir": False, "modificationTime": 0, "blockReplication": 1, "blockSize": 2**25, "action": "add"}
    entries = [{"path": file.as_uri(), "size": file.stat().st_size, **status} for file in files]
    (sink / "_spark_metadata").mkdir(exist_ok=True)
    (sink / "_spark_metadata" / batch_name).write_text("\n".join(["v1", *map(json.dumps, entries)]))


def test_partition_directories_are_decoded_as_utf8(read, tmp_path, file_format):
    root = tmp_path / "table=1"
    for index, directory in enumerate(VALUES_BY_DIRECTORY):
        write_file(root / f"St%C3%A4dte.n={directory}" / f"day={index}" / f"a=1.{file_format}", file_format, [index])
    types, rows = read(root)
    assert [*types.items()] == [("id", "bigint"), ("x", "string"), ("Städte.n", "string"), ("day", "int")]
    assert sorted(rows) == [(index, "a", value, index) for index, value in enumerate(VALUES_BY_DIRECTORY.values())]


@pytest.mark.parametrize("values", [["", "1", None], [None]])
def test_partition_column_is_string_with_empty_or_only_null_values(read, tmp_path, values):
    for index, value in enumerate(values):
        directory = "__HIVE_DEFAULT_PARTITION__" if value is None else value
        write_parquet(tmp_path / f"code={directory}" / "year=2024" / "a.parquet", {"id": [index]})
    types, rows = read(tmp_path)
    assert types == {"id": "bigint", "code": "string", "year": "int"}
    assert sorted(rows) == [(index, value, 2024) for index, value in enumerate(values)]


def test_partition_directory_is_rejected_if_not_utf8(read, tmp_path):
    write_parquet(tmp_path / "city=Z%FCrich" / "a.parquet", {"id": [1]})
    with raises_with(InvalidInputError, "city=Z%FCrich"):
        read(tmp_path)


def test_partition_column_keeps_type_stored_in_files(read, tmp_path):
    """Polars' partition_by stores the column in the files too."""
    for index, code in enumerate(["01", "1"]):
        columns = {"code": [code], "flag": [True], "id": [index]}
        write_parquet(tmp_path / "year=2024" / f"code={code}" / "flag=true" / "0.parquet", columns)
    types, rows = read(tmp_path)
    assert [*types.items()] == [("code", "string"), ("flag", "boolean"), ("id", "bigint"), ("year", "int")]
    assert sorted(rows) == [("01", True, 0, 2024), ("1", True, 1, 2024)]


@pytest.mark.parametrize("stored_values", [[None, None], ["old", "old"], ["a", "z"]])
def test_partition_column_comes_from_directories_if_files_disagree(read, tmp_path, stored_values):
    for city in ("a", "b"):
        columns = {"city": pa.array(stored_values, pa.string()), "id": [0, 1]}
        write_parquet(tmp_path / f"city={city}" / "0.parquet", columns)
    assert sorted(read(tmp_path)[1]) == [("a", 0), ("a", 1), ("b", 0), ("b", 1)]


def test_data_directory_is_read_beside_metadata_that_is_not_icebergs(tmp_path):
    write_parquet(tmp_path / "data" / "train.parquet", {"id": [1]})
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata" / "train.metadata.json").touch()
    assert read_input(None, tmp_path / "data")[1] == [(1,)]


def test_partition_column_comes_from_directories_if_some_files_lack_it(read, tmp_path):
    write_parquet(tmp_path / "city=Z%C3%BCrich" / "0.parquet", {"city": ["Zürich"], "id": [0]})
    write_parquet(tmp_path / "city=Zug" / "0.parquet", {"id": [1]})
    assert sorted(read(tmp_path)[1]) == [("Zug", 1), ("Zürich", 0)]


@pytest.mark.spark_itself
@pytest.mark.parametrize("second_value", [1, 1.5])
def test_command_on_spark_keeps_decoded_partitions_without_checkpoint(spark, tmp_path, monkeypatch, second_value):
    for directory, first_id, value in [("Z%C3%BCrich", 0, 1), ("Köln", 10, second_value)]:
        ids = range(first_id, first_id + 10)
        columns = {"id": ids, "x": [value * index for index in ids], "y": [index % 5 < 2 for index in ids]}
        write_parquet(tmp_path / "in" / f"city={directory}" / "0.parquet", columns)
    monkeypatch.setattr(type(spark.range(1)), "localCheckpoint", lambda *_, **__: pytest.fail("checkpointed"))
    outputs = []
    for engine_name in ("arrow", "spark"):
        printed(job("--engine", engine_name, "--input", tmp_path / "in", "--output", tmp_path / engine_name))
        outputs.append(read_input(None, tmp_path / engine_name)[1])
    assert count_rows(outputs[0]) == count_rows(outputs[1])
    assert {row[-1] for row in outputs[1]} == {"Zürich", "Köln"}


@pytest.mark.slow
def test_non_ascii_directory_is_rejected_on_spark_in_ascii_locale(tmp_path):
    for city in ("Bern", "Zürich"):
        write_loans(tmp_path / f"office={city}" / "0.parquet")
    command = [sys.executable, "-m", "smote_enc_spark.cli", *job("--engine=spark", "--input", tmp_path, "--dry-run")]
    process = subprocess.run(command, env=os.environ | {"LC_ALL": "C"}, capture_output=True, text=True, check=False)
    assert process.returncode == 1
    assert_contains(process.stderr, "office=Zürich", "LC_ALL=C.UTF-8")


def test_files_being_copied_are_skipped(read, tmp_path, file_format):
    file = write_file(tmp_path / f"a.{file_format}", file_format, [1])
    shutil.copy(file, tmp_path / f"b.{file_format}._COPYING_")
    assert read(tmp_path)[1] == read(tmp_path / "*", file_format)[1] == [(1, "a")]


def test_streaming_sink_yields_only_committed_files(read, tmp_path, file_format):
    sink = tmp_path / "old sink"
    files = [
        write_file(sink / f"key=a%2F{index % 2}" / f"{index}.{file_format}", file_format, [index]) for index in range(5)
    ]
    write_sink_log(sink, "8", files[:1])
    write_sink_log(sink, "9.compact", files[1:3])  # The sink's retention has expired the first file.
    write_sink_log(sink, "10", files[3:4])
    write_sink_log(sink, ".11.tmp", files[4:])
    sink = sink.rename(tmp_path / "sink")
    for path, expected_ids in [(sink, [1, 2, 3]), (sink / "*" / "*", [1, 2, 3]), (sink / "key=a%2F0", [2])]:
        assert sorted(row[0] for row in read(path)[1]) == expected_ids


def test_streaming_sinks_in_partition_directories_yield_only_committed_files(read, tmp_path):
    for day in (1, 2):
        files = [write_parquet(tmp_path / f"day={day}" / f"{index}.parquet", {"id": [index]}) for index in (0, 1)]
        write_sink_log(tmp_path / f"day={day}", "0", files[:day])
    assert sorted(read(tmp_path)[1]) == [(0, 1), (0, 2), (1, 2)]


def test_streaming_sink_is_rejected_for_uncommitted_or_missing_file(read, tmp_path):
    files = [write_parquet(tmp_path / f"{name}.parquet", {"id": [1]}) for name in ("kept", "lost", "uncommitted")]
    write_sink_log(tmp_path, "0", files[:2])
    with raises_with(InvalidInputError, files[2], "_spark_metadata"):
        read(files[2])
    files[1].unlink()
    with raises_with(InvalidInputError, "lost.parquet", "_spark_metadata"):
        read(tmp_path)


@pytest.mark.classic
@pytest.mark.spark_itself
@pytest.mark.parametrize("locate", [HadoopLocation.of, ServerLocation], ids=["hadoop", "connect server"])
def test_remote_listing_respects_sink_log_and_hudi_marker(spark, tmp_path, locate):
    files = [write_parquet(tmp_path / "sink" / "day=1" / f"{index}.parquet", {"id": [index]}) for index in (0, 1)]
    write_sink_log(tmp_path / "sink", "0", files[:1])
    for path in ("sink", "sink/day=1", "sink/*/*.parquet"):
        listing = Listing.of(locate(spark, f"file:{tmp_path}/{path}"), None)
        assert [file.name for file in listing.files] == ["0.parquet"]
    write_parquet(tmp_path / ".hoodie" / "0.parquet", {"id": [0]})
    with raises_with(InvalidInputError, "Hudi", "--input-table"):
        Listing.of(locate(spark, f"file:{tmp_path}/sink"), None)


@pytest.mark.classic
@pytest.mark.spark_itself
def test_streaming_sink_written_by_spark_yields_only_committed_files(spark, tmp_path):
    write_parquet(tmp_path / "source" / "a.parquet", {"id": [0, 1], "city": ["Zürich", "a b/100%"]})
    stream = spark.readStream.schema("id long, city string").parquet(str(tmp_path / "source")).writeStream
    stream = stream.partitionBy("city").trigger(availableNow=True).option("checkpointLocation", str(tmp_path / "state"))
    stream.start(str(tmp_path / "sink"), "parquet").awaitTermination()
    for file in list((tmp_path / "sink").glob("*/*.parquet")):
        shutil.copy(file, file.with_name("part-uncommitted.parquet"))
    for session in (None, spark):
        assert sorted(read_input(session, tmp_path / "sink")[1]) == [(0, "Zürich"), (1, "a b/100%")]


@pytest.mark.parametrize(
    ("marker", "path"),
    [
        *((".hoodie/hoodie.properties", path) for path in ["", "data", "data/day=1", "data/*/*.parquet"]),
        ("data/day=1/.hoodie/hoodie.properties", "data"),
        ("metadata/v1.metadata.json", "data"),
    ],
)
def test_hudi_and_iceberg_files_are_rejected(read, tmp_path, marker, path):
    for version in (1, 2):
        write_parquet(tmp_path / "data" / "day=1" / f"file_{version}.parquet", {"id": [1]})
    (tmp_path / marker).parent.mkdir()
    (tmp_path / marker).touch()
    with raises_with(InvalidInputError, "Hudi" if "hoodie" in marker else "Iceberg", tmp_path, "--input-table"):
        read(tmp_path / path)


def test_differing_column_types_are_merged_without_loss(read, tmp_path):
    null_double, day = pa.array([None], pa.float64()), date(2024, 1, 31)
    columns = {
        "null type": ([None], ["a"], "string", [None, "a"]),
        "null double": (null_double, [day], "date", [None, day]),
        "only.null": ([None], [None], "int", [None, None]),
        "int.float": ([2**53], [0.5], "double", [2.0**53, 0.5]),
        "int width": (pa.array([1], pa.int8()), [2**60], "bigint", [1, 2**60]),
        "null double, large int": (null_double, [2**60 + 1], "bigint", [None, 2**60 + 1]),
        "decimal": ([Decimal("10.5")], [Decimal("0.25")], "decimal(4,2)", [Decimal("10.50"), Decimal("0.25")]),
    }
    for index, key in enumerate(["1", "b"]):
        write_parquet(tmp_path / f"key={key}" / "0.parquet", {name: entry[index] for name, entry in columns.items()})
    types, rows = read(tmp_path)
    assert [*types.items()] == [*((name, entry[2]) for name, entry in columns.items()), ("key", "string")]
    assert count_rows(rows) == count_rows(zip(*(entry[3] for entry in columns.values()), ["1", "b"], strict=True))


@pytest.mark.classic
def test_timestamps_in_nanoseconds_and_microseconds_are_merged(read, tmp_path):
    time = datetime(2024, 1, 31, 1, 2, 3, 4)
    for unit in ("ns", "us"):
        write_parquet(tmp_path / f"{unit}.parquet", {"time": pa.array([time], pa.timestamp(unit))})
    assert read(tmp_path) == ({"time": "timestamp_ntz"}, [(time,), (time,)])


def test_differing_column_types_are_merged_in_files_named_by_spark(read, tmp_path):
    for index, value in enumerate([1, 0.5]):
        write_parquet(tmp_path / f"part-0000{index}-1a2b-c000.snappy.parquet", {"x": [value]})
    assert count_rows(read(tmp_path)[1]) == count_rows([(1.0,), (0.5,)])


def test_differing_column_types_are_merged_across_many_files(read, tmp_path):
    rows = [(index + 0.5 if index % 3 else index, "a" if index % 2 else None) for index in range(20)]
    for index, (number, text) in enumerate(rows):
        pd.DataFrame({"number": [number], "text": [text]}).to_parquet(tmp_path / f"{index}.parquet")
    assert count_rows(read(tmp_path)[1]) == count_rows((float(number), text) for number, text in rows)


def test_type_conflict_error_names_all_columns_and_both_files(read, tmp_path):
    first_file = write_parquet(tmp_path / "a.parquet", {"id": [2**53 + 1], "code": [1], "x": [1]})
    second_file = write_parquet(tmp_path / "b.parquet", {"id": [1.0], "code": ["V45"], "x": [0.5]})
    with raises_with(InvalidInputError, "'id'", "'code'", first_file, second_file) as raised:
        read(tmp_path)
    assert "'x'" not in str(raised.value)
