"""The Arrow engine's files: encodings, calendars, compression, many files, changes, and failed allocations."""

import bz2
import gzip
import lzma
import os
import re
import struct
import zipfile
from contextlib import contextmanager
from datetime import date, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

from smote_enc_spark.errors import InputChangedError, InvalidInputError, ResourceLimitError
from smote_enc_spark.storage.arrow_reading import read_local
from smote_enc_spark.storage.text import parts
from smote_enc_spark.storage.text.options import TextOptions
from tests.conftest import ROOT
from tests.support.commands import BALANCED, counts, get_error_message, job, printed, write_loans
from tests.support.faults import assert_contains, raises_with
from tests.support.inputs import convert_dataframe, read_input, write_parquet
from tests.support.text_files import CLEAN, ROWS, compress_zstd

TIMES = [datetime(1960, 1, 2, 3, 4, 5, 6), datetime(2024, 3, 31, 2, 30)]


def build_command(input_path, *flags):
    return job("--engine=arrow", "--input", input_path, "--output", input_path.with_name("out"), *flags)


def open_input(path):
    return read_local(str(path), None, TextOptions()).df


@contextmanager
def set_spark_options(spark, options):
    for key, value in options.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key in options:
            spark.conf.unset(key)


def set_rebase_mode(spark, direction, mode):
    keys = [f"spark.sql.parquet.{kind}RebaseModeIn{direction}" for kind in ("datetime", "int96")]
    return set_spark_options(spark, dict.fromkeys(keys, mode))


def test_int96_timestamps_stay_comparable_with_input(tmp_path):
    table = pq.read_table(write_loans(tmp_path / "in.parquet")).append_column("time", pa.array(TIMES * 30))
    pq.write_table(table, tmp_path / "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    printed(build_command(tmp_path / "in.parquet"))
    original, output = pd.read_parquet(tmp_path / "in.parquet"), pd.read_parquet(tmp_path / "out")
    assert output["time"].dt.tz is None
    assert output["city"].dtype == original["city"].dtype
    assert set(output["time"]) == set(original["time"])
    if int(pa.__version__.partition(".")[0]) >= 27:
        assert output["time"].dtype == original["time"].dtype


def test_int96_timestamps_with_negative_time_of_day_are_read(tmp_path):
    """The file is patched to hold what pyarrow 14 writes: the next Julian day, and the nanoseconds before it."""
    times = [datetime(1969, 12, 31, 23), None, datetime(2500, 1, 1, 3)]
    options = {"use_deprecated_int96_timestamps": True, "compression": "none", "write_statistics": False}
    file = write_parquet(tmp_path / "in.parquet", {"time": times}, **options)
    hour_ns, epoch_julian_day = 3600 * 10**9, 2440588
    usual_value = struct.pack("<qi", 23 * hour_ns, epoch_julian_day - 1)
    negative_value = struct.pack("<qi", -hour_ns, epoch_julian_day)
    file.write_bytes(file.read_bytes().replace(usual_value, negative_value))
    assert negative_value in file.read_bytes()
    assert open_input(file).collect()["time"].cast(pa.timestamp("us")).to_pylist() == times


@pytest.mark.classic
@pytest.mark.spark_itself
@pytest.mark.parametrize("has_naive_column", [False, True])
def test_spark_reads_input_dates_and_timestamps_from_output(spark, tmp_path, has_naive_column):
    columns = ["date '0001-01-01' as day", "timestamp '1000-01-01 03:04:05.000006Z' as instant"]
    columns += ["timestamp_ntz '1000-01-01 03:04:05' as local"] * has_naive_column
    df = spark.range(20).selectExpr("id", "int(id % 7) as code", "id * 1.5D as x", "id < 8 as y", *columns)
    with set_rebase_mode(spark, "Write", "CORRECTED"):
        df.write.parquet(str(tmp_path / "in"))
    printed(build_command(tmp_path / "in", "--id-cols=id,code", "--lineage"))
    expected_types, (expected_row, *_) = convert_dataframe(df.select(df.columns[4:]))
    assert expected_row[0] == date.min
    for mode in ("EXCEPTION", "LEGACY"):
        with set_rebase_mode(spark, "Read", mode):
            output = spark.read.parquet(str(tmp_path / "out"))
            assert output.dtypes[: len(df.columns)] == df.dtypes
            assert convert_dataframe(output.select(*expected_types))[1] == [expected_row] * 24
    assert pq.read_table(tmp_path / "out").schema.field("instant").type.tz is None


@pytest.mark.parametrize("row_count", [10, 2000])
@pytest.mark.parametrize("encoding", ["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_delta_encoded_strings_are_read_beside_dictionaries(tmp_path, encoding, row_count):
    texts = [f"text {index}" for index in range(row_count)]
    write_parquet(tmp_path / "a.parquet", {"text": texts}, use_dictionary=False, column_encoding=encoding)
    for index in range(20):  # Enough files to be read as one piece.
        write_parquet(tmp_path / f"b{index}.parquet", {"text": texts})
    assert open_input(tmp_path).collect()["text"].to_pylist() == texts * 21


@pytest.mark.parametrize("extension", ["parquet", "csv"])
def test_small_files_share_pieces_and_keep_partition_values(tmp_path, extension):
    write_table = pq.write_table if extension == "parquet" else csv.write_csv
    expected_rows = [(index, f"a{row}", f"k{index:03}") for index in range(60) for row in range(index % 3)]
    for index in range(60):
        texts = pa.array([f"a{row}" for row in range(index % 3)], pa.string())
        (tmp_path / f"key=k{index:03}").mkdir()
        table = pa.table({"id": pa.array([index] * len(texts), pa.int64()), "text": texts})
        write_table(table, tmp_path / f"key=k{index:03}" / f"0.{extension}")
    assert read_input(None, tmp_path)[1] == expected_rows
    assert len(open_input(tmp_path).pieces) == 1


@pytest.mark.parametrize("file_count", [1, 20])
@pytest.mark.parametrize("change", ["delete", "truncate", "replace with same size and mtime"])
def test_parquet_change_between_passes_raises(tmp_path, change, file_count):
    file, *_ = (write_parquet(tmp_path / f"{index}.parquet", {"x": [1]}) for index in range(file_count))
    table, status = open_input(tmp_path), file.stat()
    assert len(table.collect()) == file_count
    if change == "delete":
        file.unlink()
    elif change == "truncate":
        file.write_bytes(b"PAR1")
    else:
        while file.stat().st_ctime_ns == status.st_ctime_ns:  # The file system's clock is coarse.
            os.utime(write_parquet(file, {"x": [2]}), ns=(status.st_atime_ns, status.st_mtime_ns))
    with raises_with(InputChangedError, file):
        table.collect()


def test_parquet_change_during_read_raises(tmp_path, monkeypatch):
    file = write_parquet(tmp_path / "in.parquet", {"x": [1]})
    table, open_reader = open_input(file), pq.ParquetFile.__init__

    def open_and_overwrite(*arguments, **options):
        open_reader(*arguments, **options)
        write_parquet(file, {"x": [2, 3]})

    monkeypatch.setattr(pq.ParquetFile, "__init__", open_and_overwrite)
    with raises_with(InputChangedError, file):
        table.collect()


@pytest.mark.parametrize("appended_text", ["1,2\n", "1,2,3\n"])
def test_text_change_during_read_raises(tmp_path, monkeypatch, appended_text):
    file, parse_csv = tmp_path / "in.csv", csv.read_csv
    file.write_text("a,b\n" + "1,2\n" * 5000)

    def append_and_parse(*arguments):
        monkeypatch.setattr(csv, "read_csv", parse_csv)
        with file.open("a") as stream:
            stream.write(appended_text)
        return parse_csv(*arguments)

    monkeypatch.setattr(parts, "BLOCK_BYTES", 100)
    monkeypatch.setattr(csv, "read_csv", append_and_parse)
    with raises_with(InputChangedError, file):
        open_input(file)


@pytest.mark.parametrize("error", [MemoryError(), pa.ArrowMemoryError("malloc failed"), OSError("std::bad_alloc")])
@pytest.mark.parametrize(
    ("name", "owner", "function_name"),
    [("in.parquet", pq, "read_metadata"), ("in.parquet", pq.ParquetFile, "__init__"), ("in.csv", csv, "read_csv")],
)
def test_failed_allocation_raises_resource_limit_error(tmp_path, monkeypatch, name, owner, function_name, error):
    csv.write_csv(pq.read_table(write_loans(tmp_path / "in.parquet")), tmp_path / "in.csv")

    def fail_allocation(*_, **__):
        raise error

    monkeypatch.setattr(owner, function_name, fail_allocation)
    message = get_error_message(build_command(tmp_path / name), ResourceLimitError)
    assert_contains(message, tmp_path / name, "--engine spark")


@pytest.mark.parametrize(("suffix", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress), ("zst", compress_zstd)])
def test_compressed_text_is_read_across_frames_and_rejected_if_truncated(tmp_path, suffix, compress):
    file, content = tmp_path / f"in.csv.{suffix}", CLEAN.encode()
    file.write_bytes(compress(content[:30]) + compress(content[30:]))
    assert read_input(None, file)[1] == read_input(None, file, "csv")[1] == ROWS
    file.write_bytes(file.read_bytes()[:-5])
    with raises_with(InvalidInputError, file):
        open_input(file)


@pytest.mark.parametrize("flags", [[], ["--input-format=csv"]])
@pytest.mark.parametrize(
    ("name", "format_name"), [("in.xlsx", "Excel"), ("in.zip", "ZIP"), ("in.csv.xz", "with xz"), ("in.csv", "gzip")]
)
def test_binary_file_error_names_its_format(tmp_path, name, format_name, flags):
    for archive_name, member_name in [("in.xlsx", "[Content_Types].xml"), ("in.zip", "in.csv")]:
        with zipfile.ZipFile(tmp_path / archive_name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(member_name, CLEAN)
    (tmp_path / "in.csv.xz").write_bytes(lzma.compress(CLEAN.encode()))
    (tmp_path / "in.csv").write_bytes(gzip.compress(CLEAN.encode()))
    message = get_error_message(build_command(tmp_path / name, *flags), InvalidInputError)
    assert_contains(message, tmp_path / name, format_name)
    assert "--encoding" not in message
    assert "--input-format" not in message


def test_documented_calls_read_output_directory(tmp_path, monkeypatch):
    pytest.importorskip("polars")
    pytest.importorskip("duckdb")
    printed(job("--engine=arrow", "--input", write_loans(tmp_path / "in.parquet"), "--output", tmp_path / "balanced"))
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/job.md").read_text(encoding="utf-8"), re.DOTALL)[1], namespace)
    assert counts(tmp_path / "balanced") == BALANCED
    assert [len(namespace[f"in_{library}"]) for library in ("pandas", "polars", "duckdb")] == [100] * 3
