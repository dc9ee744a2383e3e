"""CSV as people save it gives the clean file's rows, or a message that names the cause."""

import csv

import numpy as np
import pytest

from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.storage.text import parts
from tests.support.faults import raises_with
from tests.support.text_files import CLEAN, ROWS, awkward_rows, csv_text, read, rows_of

HEADER, BODY = CLEAN.split("\n", 1)


def separated_by(separator):
    return CLEAN.replace(",", separator).replace(f"a{separator}", "a,")


SAME = {
    "a mark, Windows line ends and empty rows": ("\ufeff" + (CLEAN + "\n  \n,,,\n,\n").replace("\n", "\r\n"), {}),
    "old Mac line ends and tabs": (separated_by("\t").replace("\n", "\r"), {}),
    "spaces and a last separator": (separated_by(" , ").replace("\n", ",\n"), {}),
    "a last separator in the rows alone": (HEADER + "\n" + BODY.replace("\n", ",\n"), {"label": "city"}),
    "a separator beyond ASCII": (separated_by("§"), {"delimiter": "§"}),
    "mixed line ends": ("\r\n" + CLEAN.replace("\n", "\r\n", 3), {}),
    "Excel's hint": ("sep=~\n" + separated_by("~"), {}),
    "lines to skip": ("Loans\n\na,b,c,d\n" + CLEAN, {"skip_rows": 3}),
    "a repeated header": (CLEAN.replace("55555", f"\ufeff{HEADER}\n55555"), {}),
    "quotes as Spark escapes them": (CLEAN.replace('""b""', r"\"b\""), {}),
}


@pytest.mark.parametrize(("content", "options"), SAME.values(), ids=SAME)
def test_csv_reads_the_same_with(content, options):
    table, notes = read(content, **options)
    assert (table.column_names, rows_of(table), notes) == (HEADER.split(","), ROWS, [])


NOTED = {
    "a title": ("Loans\n\nexported,today\n" + CLEAN, "above the header, from 'Loans'"),
    "a title from a spreadsheet": ("Loans,,,\n,,,\n" + CLEAN, "above the header, from 'Loans'"),
    "names of groups": ("Place,,Money,\n" + CLEAN, "from 'Place, Money'"),
    "a row of units": (f"{HEADER}\n,,EUR,\n{BODY}", "row of units 'EUR'"),
    "totals marked in a column of codes": (CLEAN + "Total,,-5.5,\n", "1 row of totals, marked 'Total'"),
    "totals with an error": (CLEAN + "Total général,,#DIV/0!,\n", "1 row of totals"),
    "a title as wide as the table": ("Report,Loans,North,2024\n,,,\n" + CLEAN, "from 'Report, Loans, North, 2024'"),
    "decimal commas": (separated_by(";").replace("1.5", "1,5"), "amount: read with a decimal comma"),
}


@pytest.mark.parametrize(("content", "expected"), NOTED.values(), ids=NOTED)
def test_csv_reads_the_same_and_gets_a_note_with(content, expected):
    table, (note,) = read(content, label="city")
    assert rows_of(table) == ROWS
    assert expected in note


@pytest.mark.parametrize(
    ("last_rows", "are_kept"),
    [
        ("Total,12,,\n", False),
        ("Total,12,,1\n", True),  # It has a class.
        ("Total,12,red,\n", True),
        ("Total,5,red,1\nTotal,12,,\n", True),  # The word is a level.
    ],
)
def test_a_row_is_totals_only_if_it_cannot_be_data(last_rows, are_kept):
    table, _ = read("damage,cost,colour,y\nminor,4,red,0\nmajor,8,blue,1\n" + last_rows, label="y")
    assert table.num_rows == 2 + are_kept * last_rows.count("\n")


def test_a_total_that_is_kept_gets_a_note():
    assert read("c,x,y\nA,1,0\nB,2,1\nTotal,3,1\n", label="y")[1] == ["kept 1 row marked 'Total' as data"]


def test_the_row_names_that_r_saves_are_the_first_column():
    table, _ = read("x\ty\n1\t10\ta\n2\t20\tb\n", label="y")
    assert (table.column_names, rows_of(table)) == (["_c0", "x", "y"], [(1, 10, "a"), (2, 20, "b")])


@pytest.mark.parametrize("cell", ['["a","b"]', '5"', 'C:\\a "b"'])
def test_cells_and_names_as_spark_writes_them(cell):
    written = '"' + cell.replace("\\", "\\\\").replace('"', '\\"') + '"'
    table, _ = read(f"x,{written},y\n1,{written},a\n2,{written},b\n3,c,a\n")
    assert table.to_pydict() == {"x": [1, 2, 3], cell: [cell, cell, "c"], "y": ["a", "b", "a"]}


def test_without_a_header_columns_are_numbered():
    table, _ = read("\ufeff" + BODY, header=False)
    assert (table.column_names, rows_of(table)) == (["_c0", "_c1", "_c2", "_c3"], ROWS)


def test_quotes_and_line_breaks_within_text_are_text():
    table, _ = read('a,b,c\n1,"x, y\nz\nw",5" disk\n3,"4 Main St, Apt 2\nOslo, Norway","Big" Joe\n')
    assert rows_of(table) == [(1, "x, y\nz\nw", '5" disk'), (3, "4 Main St, Apt 2\nOslo, Norway", '"Big" Joe')]
    assert rows_of(read('text,y\n"Dear Sir,\nthanks",a\n')[0]) == [("Dear Sir,\nthanks", "a")]


@pytest.mark.parametrize("seed", range(12))
def test_what_pythons_writer_wrote_comes_back_wherever_blocks_end(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(parts, "BLOCK_BYTES", int(rng.integers(1500, 3000)))
    rows = awkward_rows(rng, 500)
    text = csv_text(rows, delimiter=",\t|"[seed % 3], quoting=[csv.QUOTE_MINIMAL, csv.QUOTE_ALL][seed % 2])
    assert rows_of(read(text)[0]) == list(map(tuple, rows))


LONG = f"{HEADER}\n" + f"1,2024-01-02,1.5,{'x' * 500}\n" * 2200  # Faults after it lie beyond the inspected start.
REFUSED = {
    "a short row": (CLEAN + "1,2024-01-02\n", "4", "'1,2024-01-02'"),
    "a late long row": (LONG + "1,2024-01-02,1,5,x\n", "'1,2024-01-02,1,5,x'"),
    "an open quote": (CLEAN + '1,2024-01-02,1,"x\n2,2024-01-02,1,y\n', '1,2024-01-02,1,"x'),
    "stray quotes": ('id,t,n,y\n1,x,1,a\n2,"big,2,a\n3,x,3,a\n4,x,4,a\n5,tv 5",5,a\n6,x,6,a\n', "big,2,a"),
    "stray quotes in adjacent rows": ('id,t,n,y\n1,x,1,a\n2,"big,2,a\n3,tv 5",5,a\n6,x,6,a\n', "big,2,a"),
    "the same after spaces": ('id, t, y\n1, x, a\n2, "big, a\n3, tv 5", a\n6, x, a\n', "big, a"),
    "another encoding": (CLEAN.encode("cp1252"), r"K\xf6ln", "--encoding cp1252"),
    "late bytes of another encoding": ((LONG + BODY).encode("cp1252"), r"K\xf6ln", "--encoding cp1252"),
    "UTF-16 without a mark": (CLEAN.encode("utf-16-le").replace(b"\xf6", b"o"), "--encoding utf-16"),
    "a duplicate name": (CLEAN.replace("day", "ZIP"), "'zip'", "2"),
    "two duplicate names": ("a,A,b,B,city\n1,2,3,4,x\n", "'a'", "'b'"),
    "a missing name": (CLEAN.replace("day", ""), "2"),
    "the index's name twice": (",_c0,city\n0,5,a\n1,6,b\n", "'_c0'", "2"),
    "subtotals": (CLEAN.replace("55555", ",Q1 Total,1.5,\n55555") + ",Grand total,-5.5,\n", "'Q1 Total'", "'day'"),
    "stray quotes around a ragged row": ('x,s,y\n1,"foo,a\n2,k,b\n3,k\n4,k,b\n5,k",b\n6,c,a\n', "foo,a"),
    "a word in the first row": ("n,s,city\nnone,a,\n1,b,x\n2,c,y\n3,d,x\n", "'n'", "'none'"),
    "no header": (BODY, "--no-header"),
    "no separator": ("a b\n1 2\n", "--delimiter"),
    "only a header": (HEADER,),
    "nothing": ("",),
}


@pytest.mark.parametrize("case", REFUSED)
def test_csv_is_refused_with(case):
    content, *expected_values = REFUSED[case]
    with raises_with(InvalidInputError, *expected_values):
        read(content, label="city")
