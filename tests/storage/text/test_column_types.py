"""The type and values that a column of text gets."""

from datetime import date, datetime, timedelta, timezone

import numpy as np
import pytest

from smote_enc_spark.errors import InvalidInputError
from tests.support.faults import raises_with
from tests.support.text_files import csv_text, read

NUMBERS = [str(number) for number in range(100)]
DECLARED = {"verbatim": frozenset("c")}
DAY = date(2024, 1, 31)


def column(cells, beside="x", delimiter=",", **options):
    """Its values, and the notes."""
    table, notes = read(csv_text([[beside, cell] for cell in cells], "bc", delimiter=delimiter), **options)
    return table["c"].to_pylist(), notes


def same(found, expected):
    """Unlike ==, it tells 1 from 1.0 and True."""
    return repr(found) == repr(expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", "+3", None, "NA", "n/a", "NaN", "NULL", "?", r"\N", "#N/A"], [1, -2, 3, *[None] * 8]),
        (
            ["1", "+2.5", "1e-3", ".5", "5.", "-inf", "93.994", "1E999"],
            [1.0, 2.5, 0.001, 0.5, 5.0, -np.inf, 93.994, np.inf],
        ),
        (["TRUE", "false", "NA"], [True, False, None]),
        (["2024-02-29", "NA", "9999-12-31"], [date(2024, 2, 29), None, date.max]),
        (
            ["2024-02-29", "NA", "2024-03-01 02:30:00.25"],
            [datetime(2024, 2, 29), None, datetime(2024, 3, 1, 2, 30, 0, 250000)],
        ),
    ],
)
def test_plain_spellings_are_typed_without_a_note(cells, expected):
    assert same(column(cells), (expected, []))


@pytest.mark.parametrize(
    "cells",
    [
        ["00123", "45678"],
        ["12345678901234567890", "1"],
        ["12D", "13F"],
        ["12:30", "13:45"],
        ["2", "3", "4", "5more"] * 50,
        ["36 months", "60 months"] * 50,
        ["10.0.0.1", "1.2.3", "10-19"],
        ["NA", "EU"],
        [None],
    ],
)
def test_codes_and_levels_stay_text(cells):
    assert column(cells) == (cells, [])


@pytest.mark.parametrize(
    ("cells", "delimiter", "expected", "note"),
    [
        (["1,234.50", "7"], ",", [1234.5, 7.0], "commas between thousands"),
        (["1,234", "7"], ",", [1234, 7], "commas between thousands"),
        (["12,34,567", "1,234"], "\t", [1234567, 1234], "commas between thousands"),
        (["$554.77", "-$1", "$-2", "($3)", "0", "NA"], ",", [554.77, -1.0, -2.0, -3.0, 0.0, None], "without the $"),
        (["1.234,5 €", "2\xa0345 €"], ";", [1234.5, 2345.0], "without the €"),
        (["1,5", "1.234"], ";", [1.5, 1234.0], "decimal comma"),
        (["1,234", "2"], ";", [1.234, 2.0], "decimal comma"),
        (["5%", "12.5 %"], ",", [5.0, 12.5], "without the %"),
        (["(5)", "5-", "−5", "５", "1'000"], ",", [-5, -5, -5, 5, 1000], "though written like (5)"),
        ([f"{number} kg" for number in NUMBERS], ",", list(range(100)), "without the kg"),
        (["1", "#DIV/0!"], ",", [1, None], "#DIV/0! read as missing"),
    ],
)
def test_numbers_as_a_spreadsheet_shows_them_are_read_with_a_note(cells, delimiter, expected, note):
    values, notes = column(cells, delimiter=delimiter)
    assert same(values, expected)
    assert note in " ".join(notes)


@pytest.mark.parametrize(("cell", "delimiter"), [("1.234", ";"), ("1,234", "\t")])
def test_a_decimal_mark_in_doubt_is_settled_by_another_column_or_the_flag(cell, delimiter):
    with raises_with(InvalidInputError, repr(cell), "--decimal-mark"):
        column([cell], delimiter=delimiter)
    for mark in ".,":
        expected = [1.234 if mark in cell else 1234]
        if mark == "." or delimiter == ";":
            assert same(column([cell], f"0{mark}5", delimiter)[0], expected)
        assert same(column([cell], delimiter=delimiter, decimal_mark=mark)[0], expected)


@pytest.mark.parametrize(("cell", "beside"), [("1.250", "1,2"), ("1.250", "192.168.100.200"), ("€1.250", "x")])
def test_no_hint_makes_a_thousand_of_a_decimal_in_a_comma_separated_file(cell, beside):
    with raises_with(InvalidInputError, "--decimal-mark"):
        column([cell], beside)


def test_a_label_does_not_decide_the_decimal_mark():
    assert column(["1.250"], "1,2", label="b")[0] == [1.25]


def test_a_word_that_is_no_unit_is_not_dropped():
    with raises_with(InvalidInputError, "'1 Main'"):
        column([f"{number} Main" for number in NUMBERS[1:]])


def test_beside_decimal_points_a_comma_may_part_a_list():
    with raises_with(InvalidInputError, "'1,5'", "--decimal-mark"):
        column(["1,5", "2,3"], beside="0.5")


@pytest.mark.parametrize("cell", ["5%", "about 5", "5 kg", "-", "--5", "(5", "007", "1,2,3", "0x1F"])
def test_a_stray_spelling_among_numbers_is_refused_unless_the_column_is_declared(cell):
    cells = [*NUMBERS, "1.5", cell]
    with raises_with(InvalidInputError, "'c'", repr(cell), "--categorical-features"):
        column(cells)
    assert column(cells, **DECLARED)[0] == cells


def test_type_error_names_all_ambiguous_columns():
    codes = [*(f"{250 + number}.1" for number in range(30)), "V45"]
    names = ["diag_1", "diag_2", "diag_3", "admitted", "age"]
    with raises_with(InvalidInputError, *map(repr, names[:4]), "'V45'", "--date-format") as raised:
        read(csv_text([[code, code, code, "03/04/2024", 50] for code in codes], names))
    assert "'age'" not in str(raised.value)
    assert str(raised.value).count("--categorical-features") == 1


def test_two_currencies_are_refused():
    with raises_with(InvalidInputError, "'c'", "$", "€"):
        column(["$5", "5 €"])


@pytest.mark.parametrize(
    "cell", ["31/01/2024", "1/31/2024", "31.01.2024", "2024/01/31", "2024-1-31", "31 Jan 2024", "January 31, 2024"]
)
def test_a_date_that_shows_its_order_is_read_with_a_note(cell):
    values, (note,) = column([cell])
    assert values == [DAY]
    assert note.startswith("c: read as dates")


def test_an_order_in_doubt_is_settled_by_another_cell_another_column_or_the_flag():
    with raises_with(InvalidInputError, "'03/04/2024'", "--date-format"):
        column(["01/01/2024", "03/04/2024"])
    assert column(["03/04/2024", "31/01/2024"]) == ([date(2024, 4, 3), DAY], ["c: read as dates, day first"])
    assert column(["03/04/2024"], beside="1/31/2024") == ([date(2024, 3, 4)], ["b, c: read as dates, month first"])
    assert column(["03/04/2024"], date_format="%d/%m/%Y")[0] == [date(2024, 4, 3)]
    assert column(["03/04/2024"], date_format="MM/dd/yyyy HH:mm")[0] == [date(2024, 3, 4)]


@pytest.mark.parametrize(
    ("cell", "format"),
    [("1/31/24", "m/d/y"), ("31-Jan-24", "%d-%b-%y"), ("24/01/31", "yy/mm/dd"), ("24-Jan-31", "yy-mmm-dd")],
)
def test_a_year_of_two_digits_needs_the_flag(cell, format):
    with raises_with(InvalidInputError, cell, "--date-format"):
        column([cell])
    values, notes = column([cell], date_format=format)
    assert (values, notes[-1]) == ([DAY], "c: years of two digits read as 1969 to 2068")


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["2023-02-29"], {}),
        (["31/01/2024", "01/31/2024"], {}),
        (["01/31/2024"], {"date_format": "dd/mm/yyyy"}),
        (["2024-01-31 25:00"], {}),
        (["2024-01-31 10:00", "2024-01-31 10:00Z"], {}),
        (["2024-01-31 10:00:00.1234567"], {}),
    ],
)
def test_times_that_cannot_be_held_are_refused_with_an_example(cells, options):
    with pytest.raises(InvalidInputError, match="|".join(cells)):
        column(cells, **options)


@pytest.mark.parametrize(
    "format",
    ["%Y-%m-%dT%H:%M:%S.%f%z", "%d/%m/%Y %H:%M:%S.%f000 %z", "%b %d, %Y, %I:%M:%S.%f %p%z", "%m/%d/%Y %I:%M%p"],
)
def test_times_are_those_of_strptime(format):
    rng = np.random.default_rng(0)
    zones = [timezone(timedelta(minutes=15 * int(quarters))) for quarters in rng.integers(-48, 56, 300)]
    cells = [
        (datetime(1900, 1, 1, tzinfo=zone) + timedelta(days=rng.uniform(0, 70_000))).strftime(format) for zone in zones
    ]
    assert column(cells)[0] == [datetime.strptime(cell, format) for cell in cells]


def test_every_spelling_of_a_zone_converts():
    cells = ["2024-01-02T10:30Z", "2024-01-02 16:00+0530", "2024-01-02t09:30:00.0-01", "2024-01-02 10:30:00 UTC"]
    assert column(cells)[0] == [datetime(2024, 1, 2, 10, 30, tzinfo=timezone.utc)] * 4


def test_floats_come_back_bit_for_bit():
    values = np.random.default_rng(0).integers(0, 2**64, 3000, np.uint64).view(np.float64)
    values = values[np.isfinite(values)].tolist()
    assert column(list(map(repr, values)))[0] == values


def test_numbers_that_may_be_a_spreadsheets_dates_get_a_note():
    (note,) = read("start_date,income\n45324,45324\n")[1]
    assert note.startswith("start_date: read as numbers; if a spreadsheet saved dates")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["12E3", "12000"], ["12E3", "12000"]),
        (["3.1", "3.10", "NA"], ["3.1", "3.10", None]),
        (["+4412", "4412"], ["+4412", "4412"]),
        (["-0", "0"], ["-0", "0"]),
        (["$5", "NULL"], ["$5", None]),
        (["03/04/2024", "NULL"], ["03/04/2024", None]),
        (["EU", "NA"], ["EU", "NA"]),
        (["0", "-12", None, "NULL"], [0, -12, None, None]),
        (["2024-01-31", "NA"], [DAY, None]),
    ],
)
def test_a_declared_column_keeps_its_spelling_and_its_missing_values(cells, expected):
    assert same(column(cells, **DECLARED)[0], expected)


def test_labels_that_are_one_number_are_refused_unless_it_is_whole():
    with raises_with(InvalidInputError, "'3.1'", "'3.10'"):
        column(["3.1", "3.10", "NA"], label="c")
    assert column(["1", "1.0", "NA", "?"], label="c")[0] == [1.0, 1.0, None, None]
    assert column(["5%", "10%"], label="c")[0] == ["5%", "10%"]


@pytest.mark.parametrize("cell", ["New\xa0York", "Ko\u0308ln"])
def test_text_that_only_looks_plain_is_kept_with_a_note(cell):
    values, (note,) = column([cell])
    assert values == [cell]
    assert "look alike" in note
