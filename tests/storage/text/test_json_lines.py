"""JSON Lines get the types of CSV, and keep JSON's own where they have one."""

import json

import pytest

from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.storage.text import parts
from tests.support.faults import raises_with
from tests.support.text_files import ROWS, read, rows_of

NAMES = ["zip", "day", "amount", "city"]
RECORDS = [dict(zip(NAMES, ["NA" if cell is None else cell for cell in row], strict=True)) for row in ROWS]
LINES = [json.dumps(record, default=str) for record in RECORDS]


def column(values, **options):
    return read("".join(f'{{"b": 1, "c": {value}}}\n' for value in values), "json", **options)[0]["c"].to_pylist()


@pytest.mark.parametrize("block_bytes", [7, 10_000])
@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + "\r\n\r\n".join(LINES),
        "".join(LINES),
        "// exported today\n" + ",\n".join(LINES),
        json.dumps(RECORDS, default=str, indent=2),
    ],
    ids=["lines", "one line", "a comment and commas", "an array"],
)
def test_every_object_is_a_row(content, block_bytes, monkeypatch):
    monkeypatch.setattr(parts, "BLOCK_BYTES", block_bytes)
    table, _ = read(content, "json")
    assert (table.column_names, rows_of(table)) == (NAMES, ROWS)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1", "2.5", "null", "NaN"], [1.0, 2.5, None, None]),
        (["1.234", "1.230"], [1.234, 1.23]),
        (["1.234", '""'], [1.234, None]),
        (["[1.2]", '" "'], [[1.2], None]),
        (["true", "null"], [True, None]),
        ([str(2**63 - 1), "-1"], [2**63 - 1, -1]),
        ([str(2**63), "-1"], [str(2**63), "-1"]),
        (['" other "', '"other"', '""', '"}{"'], ["other", "other", None, "}{"]),
        (['{"b": 1}', '{"a": [], "b": 1.5}', "null"], [{"a": None, "b": 1.0}, {"a": [], "b": 1.5}, None]),
        (['[1, "a"]', "[2]"], ['[1, "a"]', "[2]"]),
    ],
)
@pytest.mark.parametrize("declared", ["", "c"])
@pytest.mark.parametrize("block_bytes", [7, 10_000])
def test_a_declared_role_does_not_change(values, expected, declared, block_bytes, monkeypatch):
    monkeypatch.setattr(parts, "BLOCK_BYTES", block_bytes)
    assert repr(column(values, verbatim=frozenset(declared))) == repr(expected)


def test_a_bare_number_never_has_a_decimal_comma():
    table, _ = read('{"x": 1.234, "z": "1,5"}\n{"x": "NA", "z": "2,5"}', "json", decimal_mark=",")
    assert rows_of(table) == [(1.234, 1.5), (None, 2.5)]


def test_a_key_that_a_block_lacks_is_null_there(monkeypatch):
    monkeypatch.setattr(parts, "BLOCK_BYTES", 10)
    assert rows_of(read('{"a": 1}\n{"b": "x"}\n{"a": 2}', "json")[0]) == [(1, None), (None, "x"), (2, None)]


@pytest.mark.parametrize(
    ("content", "expected_value"),
    [
        ('{"a": 1}\n{"a": \n', '{"a": '),
        ('{"a": 1}\n{"a": oops}\n{"a": 2}', "oops"),
        ("[1, 2]", "1, 2]"),
        ('{"a": 1, "a": 2}', "'a'"),
        ('{"a": 1}\n{"A": 2}', "'a'"),
        (r'{"a": "\ud83d"}', r"\ud83d"),
    ],
)
def test_broken_json_is_refused(content, expected_value):
    with raises_with(InvalidInputError, expected_value):
        read(content, "json")
