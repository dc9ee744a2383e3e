"""How a column is read, decided from the spellings of all its cells."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from smote_enc_spark.storage.text.column_errors import ColumnTypeError
from smote_enc_spark.storage.text.numbers import NUMBER_KINDS, REAL, WHOLE, to_numbers
from smote_enc_spark.storage.text.spellings import FORMULA_ERROR, MISSING, NUMBERS, TIMES, Spellings
from smote_enc_spark.storage.text.times import DATE, FIRST_SHORT_YEAR, LOCAL_TIME, ZONED_TIME, to_times

MANY_VALUES = 20
MEASURES = r"[kcm]?[gml][²³]?|lbs?|°[cf]|m?s|min|h|(day|week|month|year)s|k?wh?|[kmg]b|km/h|mph"
TEXT = pa.string()
DAY_OR_MONTH_FIRST = ("dmy", "mdy")
ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


@dataclass(frozen=True)
class Reading:
    type: pa.DataType = TEXT
    convert: Callable[[pa.Array], pa.Array] | None = None
    notes: tuple[str, ...] = ()
    """What a user might not expect. A column of plainly written values has none."""
    has_missing_words: bool = False

    def of(self, cells: pa.DictionaryArray) -> pa.Array:
        values = cells.dictionary
        if self.has_missing_words:
            is_missing = pc.match_substring_regex(values, f"(?i)^({MISSING}|{FORMULA_ERROR})$")
            values = pc.if_else(is_missing, None, values)
        return (self.convert(values) if self.convert else values).take(cells.indices)


@dataclass(frozen=True)
class Conventions:
    """What a column may go by where its own cells allow two readings."""

    given_mark: str | None = None
    given_order: str | None = None
    delimiter: str | None = None
    marks: frozenset[str] = frozenset()
    orders: frozenset[str] = frozenset()

    def shown_by(self, columns: Iterable[Spellings]) -> "Conventions":
        """With the decimal marks and the orders of day and month that are the only ones to fit some column."""
        fits = [
            (_marks(found) if _has_fractions(found) else [], _orders(found) if _are_times(found) else [])
            for found in columns
        ]
        return replace(
            self,
            marks=frozenset(marks[0] for marks, _ in fits if len(marks) == 1),
            orders=frozenset(orders[0] for _, orders in fits if len(orders) == 1),
        )


def reading_of(name: str, found: Spellings, conventions: Conventions) -> Reading:
    """For a column without a declared role."""
    if _are_numbers(found):
        reading = _numbers(name, found, conventions)
    elif _are_times(found):
        reading = _times(name, found, conventions)
    elif found.kinds == {"boolean"}:
        reading = Reading(pa.bool_(), partial(pc.starts_with, pattern="t", ignore_case=True))
    else:
        _refuse_mixed(name, found)
        return Reading()
    return replace(reading, has_missing_words=bool(found.count({"missing", "formula error"})))


def declared_reading(name: str, found: Spellings, conventions: Conventions, verbatim: bool) -> Reading:
    """It is typed only if plainly written, and if `verbatim` only where its spelling can be told from the value."""
    try:
        reading = reading_of(name, found, conventions)
    except ColumnTypeError:
        return Reading(has_missing_words=_are_numbers(found) or _are_times(found))
    keeps_spelling = reading.type in (WHOLE, DATE) and not found.cells["idle sign"]
    if reading.notes or (verbatim and not keeps_spelling):
        return Reading(has_missing_words=reading.has_missing_words)
    return reading


def _marks(found: Spellings) -> list[str]:
    kinds = [NUMBER_KINDS[kind].types if kind in NUMBERS else {} for kind in found.kinds]
    return [mark for mark in ".," if kinds and all(mark in types for types in kinds)]


def _has_fractions(found: Spellings) -> bool:
    """Without any, `192.168.100.200` would pass for points between thousands."""
    return any(list(NUMBER_KINDS[kind].types.values()) == [REAL] for kind in found.kinds & NUMBERS.keys())


def _orders(found: Spellings, candidates: Iterable[str] = DAY_OR_MONTH_FIRST) -> list[str]:
    return [order for order in candidates if not found.cells[f"not {order}"]]


def _are_numbers(found: Spellings) -> bool:
    return bool(_marks(found)) and not _are_codes(found) and not _are_levels(found)


def _are_times(found: Spellings) -> bool:
    return found.kinds == {"zoned time"} or (bool(found.kinds) and found.kinds <= {"date", "local time"})


def _are_codes(found: Spellings) -> bool:
    """Whole numbers that an integer cannot hold as they are written."""
    return found.kinds <= {"integer", "code", "long"} and found.kinds != {"integer"}


def _are_levels(found: Spellings) -> bool:
    """A few values such as "36 months" and "60 months" are levels. Many are measurements."""
    words = found.cells["word"]
    return 10 * words > found.count(found.kinds) and found.distinct["word"] <= min(MANY_VALUES, words / 2)


def _numbers(name: str, found: Spellings, conventions: Conventions) -> Reading:
    mark, notes = _decimal_mark(name, found, conventions), []
    type = WHOLE if all(NUMBER_KINDS[kind].types[mark] == WHOLE for kind in found.kinds) else REAL
    if found.units:
        # Beside a currency a bare 0 is the same money. Beside 5% or 5 kg a bare number may be on another scale.
        is_scale = found.cells["word"] or "%" in found.units
        if len(found.units) > 1 or (is_scale and found.cells["unit"] < found.count(found.kinds)):
            raise ColumnTypeError(
                f"Column {name!r} looks like numbers, but not all are in one unit: {found.examples['unit']!r} is an "
                f"example, and it has {' and '.join(sorted(found.units))}.",
                "Convert the values to one unit.",
            )
        if found.cells["word"] and not re.fullmatch(MEASURES, min(found.units), re.IGNORECASE):
            raise ColumnTypeError(
                f"Column {name!r} looks like numbers with a word, as in {found.examples['unit']!r}.",
                "If the word is a unit, remove it.",
            )
        notes.append(f"read as numbers, without the {min(found.units)}")
    elif found.cells["formatted"]:
        notes.append(f"read as numbers, though written like {found.examples['formatted']}")
    if mark == "," and type == REAL:
        notes.append("read with a decimal comma")
    if any(kind.startswith("thousands") for kind in found.kinds) or _groups_in_doubt(found, mark):
        notes.append(f"read with {'commas' if mark == '.' else 'points'} between thousands")
    return Reading(type, partial(to_numbers, type=type, mark=mark, is_formatted="formatted" in found.cells), (*notes,))


def _groups_in_doubt(found: Spellings, mark: str) -> bool:
    return f"{'comma' if mark == '.' else 'point'} or thousands" in found.kinds


def _decimal_mark(name: str, found: Spellings, conventions: Conventions) -> str:
    marks, given = _marks(found), conventions.given_mark
    unclear = sorted(found.kinds - {"integer", "long", "power"})
    if not unclear:
        return "."
    usual = "," if conventions.delimiter == ";" else "."
    if given and given not in marks:
        raise ColumnTypeError(
            f"Column {name!r} holds {found.examples[unclear[-1]]!r}, which does not fit the decimal mark {given!r}.",
            "Write all numbers in one way.",
        )
    if given:
        marks = [given]
    elif len(marks) == 2 and conventions.marks:
        # A comma elsewhere may part a list, so it decides only where semicolons part the cells.
        marks = sorted(conventions.marks) if usual == "," or conventions.marks == {"."} else []
    elif len(marks) == 2:
        # With no column to go by, only a comma in a comma-separated file is sure to stand between thousands.
        is_sure = conventions.delimiter == "," or not _groups_in_doubt(found, usual)
        marks = [usual] if is_sure and not ("€" in found.units and "point or thousands" in found.kinds) else []
    elif marks != [usual] and usual == "." and conventions.marks != {","}:
        marks = []  # Beside decimal points, `1,5` is more likely a list.
    if len(marks) != 1:
        raise ColumnTypeError(
            f"Column {name!r} looks like numbers, but the decimal mark of {found.examples[unclear[0]]!r} is in doubt.",
            "Say which the whole file has, with --decimal-mark point or --decimal-mark comma.",
        )
    return marks[0]


def _times(name: str, found: Spellings, conventions: Conventions) -> Reading:
    if "nanoseconds" in found.cells:
        raise ColumnTypeError(
            f"Column {name!r} has times such as {found.examples['nanoseconds']!r}, whose digits beyond microseconds "
            "would be lost.",
            "Round the times to microseconds.",
        )
    order, notes = _date_order(name, found, conventions), []
    if found.count({"either order", "not dmy", "not mdy"}):
        notes.append(f"read as dates, {ORDER_NAMES[order]}")
    elif "not iso" in found.cells:
        notes.append("read as dates")
    if "short year" in found.cells:
        notes.append(f"years of two digits read as {FIRST_SHORT_YEAR} to {FIRST_SHORT_YEAR + 99}")
    type = DATE if found.kinds == {"date"} else ZONED_TIME if "zoned time" in found.kinds else LOCAL_TIME
    return Reading(type, partial(to_times, type=type, order=order), (*notes,))


def _date_order(name: str, found: Spellings, conventions: Conventions) -> str:
    given = conventions.given_order
    orders = _orders(found, [given] if given else DAY_OR_MONTH_FIRST)
    if len(orders) == 2 and "either order" in found.cells:
        orders = sorted(conventions.orders) or orders
    in_doubt = found.examples.get("short year") or (len(orders) == 2 and found.examples.get("either order"))
    if in_doubt and not given:
        raise ColumnTypeError(
            f"Column {name!r} looks like dates, but {in_doubt!r} can be read in more than one way.",
            "Say how, as in --date-format dd/mm/yyyy or mm/dd/yy.",
        )
    if not orders:
        wrong = {repr(found.examples[f"not {order}"]) for order in ([given] if given else DAY_OR_MONTH_FIRST)}
        raise ColumnTypeError(
            f"Column {name!r} looks like dates, but {' and '.join(sorted(wrong))} cannot be real "
            f"{'under --date-format' if given else 'under one order of day and month'}.",
            "Correct the dates.",
        )
    return orders[0]


def _refuse_mixed(name: str, found: Spellings) -> None:
    """Levels such as 2, 4 and "more" are text. Many different numbers among some words are not."""
    if _are_codes(found) or _are_levels(found):
        return
    for what, kinds, advice in [
        ("numbers", {*NUMBERS}, "Write numbers in one way, such as -1234.5, with missing ones empty"),
        ("dates", {*TIMES, "odd date"}, "Write real dates as 2024-01-31, and times all with or all without a zone"),
    ]:
        fitting, others = found.count(kinds), found.count(found.kinds - kinds)
        many = sum(found.distinct[kind] for kind in kinds) > MANY_VALUES
        if fitting > others and (many or others <= max(1, fitting / 9)):
            odd = sorted(found.kinds - kinds or found.kinds - {"integer", "date"}, key=lambda k: (found.cells[k], k))
            raise ColumnTypeError(
                f"Column {name!r} looks like {what}, but not all of its cells can be read as such for certain, for "
                f"example {found.examples[odd[0]]!r}.",
                f"{advice}, and remove rows of notes or totals.",
            )


def remarks(name: str, found: Spellings, reading: Reading) -> Iterable[str]:
    yield from reading.notes
    if reading.has_missing_words and "formula error" in found.cells:
        yield f"errors such as {found.examples['formula error']} read as missing"
    if "look-alike" in found.cells:
        yield "unusual spaces or separate accents are kept, so values that look alike may be different levels"
    is_named_like_dates = re.search(r"(?i)date|(\b|_)(day|at|on|time|timestamp)$", name)
    examples = [found.examples[kind] for kind in found.kinds] if reading.type in (WHOLE, REAL) else []
    if is_named_like_dates and examples and all(re.fullmatch(r"[2-4]\d{4}([.,]\d+)?", text) for text in examples):
        yield "read as numbers; if a spreadsheet saved dates that way, list them in --passthrough-cols"
