"""The table that a text input holds: its columns and types, decided from the tallies of all its parts."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.storage.text.cells import CELLS, Block, trimmed
from smote_enc_spark.storage.text.column_errors import ColumnTypeError, combine_column_errors
from smote_enc_spark.storage.text.column_types import Conventions, Reading, declared_reading, reading_of, remarks
from smote_enc_spark.storage.text.csv_files import CsvFormat
from smote_enc_spark.storage.text.json_lines import BARE, common_type, nested
from smote_enc_spark.storage.text.numbers import REAL, WHOLE
from smote_enc_spark.storage.text.options import TextOptions
from smote_enc_spark.storage.text.parts import Part, Reader, Tally
from smote_enc_spark.storage.text.spellings import Spellings

NAMES_SHOWN = 6
NO_HEADER_ADVICE = "If the file has no header, pass --no-header; if the header is further down, --skip-rows."


@dataclass(frozen=True)
class TextTable:
    schema: pa.Schema
    readings: dict[str, Reading]
    """By the columns' names in a block."""
    drops_totals: bool
    index_cols: tuple[str, ...]
    notes: tuple[str, ...]

    def typed(self, block: Block) -> list[pa.Array]:
        absent = pa.nulls(block.rows, CELLS)
        return [reading.of(block.columns.get(column, absent)) for column, reading in self.readings.items()]


def decide(parts: list[Part], reader: Reader) -> TextTable:
    """`parts` have been read, and are in the order of the input."""
    tally, totals = Tally(), Tally()
    for part in parts:
        tally.add(part.tally)
        totals.add(part.totals)
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))[:NAMES_SHOWN]
    drops_totals, on_totals = _judge_totals(totals, tally, reader, files=sum(part.starts_file for part in parts))
    notes += on_totals
    if not drops_totals:
        tally.add(totals)
    if not tally.rows:
        raise InvalidInputError("The input holds no rows.")

    # A separator at the end of each row makes a column with neither name nor values.
    given = {
        column: reader.name_of(column)
        for column, found in tally.spellings.items()
        if found.cells or reader.name_of(column)
    }
    names = {column: name or column for column, name in given.items()}
    _refuse_names(given, NO_HEADER_ADVICE if isinstance(reader.format, CsvFormat) else "")
    readings = _readings(names, tally, reader)
    if isinstance(reader.format, CsvFormat) and reader.options.header:
        _refuse_data_as_header(
            [name for column, name in given.items() if name and readings[column].type in (WHOLE, REAL)]
        )

    by_remark = defaultdict(list)
    for column, name in names.items():
        for remark in remarks(name, tally.spellings[column], readings[column]):
            by_remark[remark].append(name)
    for remark, listed in by_remark.items():
        more = f" and {len(listed) - NAMES_SHOWN:,} more" if len(listed) > NAMES_SHOWN else ""
        notes.append(f"{', '.join(listed[:NAMES_SHOWN])}{more}: {remark}")
    schema = pa.schema({name: readings[column].type for column, name in names.items()})
    return TextTable(schema, readings, drops_totals, ("_c0",) if given.get("_c0") == "" else (), tuple(notes))


def _judge_totals(totals: Tally, others: Tally, reader: Reader, files: int) -> tuple[bool, list[str]]:
    """Whether to leave out the rows that may be totals, and a note. A word that other rows have too is a level."""
    marked = [column for column, found in totals.spellings.items() if "total" in found.cells]
    beside = {kind for column in marked for kind in others.spellings[column].kinds}
    if not marked or "total" in beside:
        return False, []
    name, word = reader.name_of(marked[0]), totals.spellings[marked[0]].examples["total"]
    rows = f"{totals.rows:,} row{'s' * (totals.rows > 1)}"
    has_class = any(found.kinds and reader.options.is_label(reader.name_of(c)) for c, found in totals.spellings.items())
    if totals.rows <= files and not (has_class and "text" in beside):
        return True, [f"left out {rows} of totals, marked {word!r}"]
    if not (has_class or reader.options.is_verbatim(name)):
        raise InvalidInputError(
            f"{rows} have no class and a word such as {word!r} in {name!r}, as subtotals do. Remove them, or if they "
            "are data, name that column in --categorical-features."
        )
    return False, [f"kept {rows} marked {word!r} as data"] * (totals.rows <= files or not has_class)


def _readings(names: dict[str, str], tally: Tally, reader: Reader) -> dict[str, Reading]:
    options = reader.options
    delimiter = reader.format.layout.delimiter if isinstance(reader.format, CsvFormat) else None
    conventions = Conventions(options.decimal_mark, options.date_order, delimiter).shown_by(
        tally.spellings[column]
        for column, name in names.items()
        if not (options.is_verbatim(name) or options.is_label(name)) and tally.json_types[column] == {None}
    )
    readings, errors = {}, []
    for column, name in names.items():
        try:
            readings[column] = _choose_reading(column, name, tally, conventions, options)
        except ColumnTypeError as error:
            errors.append(error)
    if errors:
        raise combine_column_errors(errors)
    return readings


def _choose_reading(column: str, name: str, tally: Tally, conventions: Conventions, options: TextOptions) -> Reading:
    spellings, is_label = tally.spellings[column], options.is_label(name)
    if reading := _json_reading(name, spellings, tally.json_types[column]):
        return reading
    if BARE in tally.json_types[column] and spellings.kinds & {"point", "point or thousands"}:
        conventions = replace(conventions, given_mark=".")
    if not (is_label or options.is_verbatim(name)):
        return reading_of(name, spellings, conventions)
    reading = declared_reading(name, spellings, conventions, options.is_verbatim(name))
    if is_label and reading.type == REAL:
        _refuse_merged_labels(name, tally.labels, reading)
    return reading


def _json_reading(name: str, found: Spellings, types: set[pa.DataType | None]) -> Reading | None:
    """Values that are no strings have JSON's own type, whatever their column's role."""
    if types == {BARE} and "boolean" not in found.kinds:
        if "long" in found.kinds and found.kinds <= {"integer", "long"} and "beyond int64" not in found.cells:
            return Reading(WHOLE, partial(pc.cast, target_type=WHOLE), has_missing_words=True)
        return reading_of(name, found, Conventions(given_mark="."))
    if types == {BARE} and found.kinds == {"boolean"}:
        return reading_of(name, found, Conventions())
    if types and not types & {None, BARE} and (type := common_type(types)):
        return Reading(type, partial(nested, type=type))
    return None


def _refuse_merged_labels(name: str, labels: set[str], reading: Reading) -> None:
    """1 and 1.0 are one class to any reader. 3.1 and 3.10 may be two."""
    texts = sorted({re.sub(r"^\+|(?<=\d)\.0*$", "", label) for label in labels})
    first: dict[float, str] = {}
    for text, value in zip(texts, reading.of(trimmed(pa.array(texts, pa.string()))).to_pylist(), strict=True):
        if value is not None and first.setdefault(value, text) != text:
            raise ColumnTypeError(
                f"Column {name!r} holds both {first[value]!r} and {text!r}, which are one number.",
                "Write a class in one way, or to keep the two apart start every label with a letter.",
                can_stay_text=False,
            )


def _refuse_names(given: dict[str, str], advice: str) -> None:
    counts = Counter((name or column).casefold() for column, name in given.items())
    faults = [f"The input names {name!r} {count} times." for name, count in counts.items() if count > 1]
    faults += [
        f"Column {number} has no name."
        for number, (column, name) in enumerate(given.items(), 1)
        if not name and column != "_c0"
    ]
    if faults:
        raise InvalidInputError(f"{' '.join(faults)} Give each column a unique name. {advice}".strip())


def _refuse_data_as_header(names: list[str]) -> None:
    """`names` head the numeric columns. Numbers that count up, as years and pandas' default names do, are names."""
    if not names or not all(re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?|NA|\?", name) for name in names):
        return
    if len(names) > 1 and names[0].isdecimal() and names == [str(int(names[0]) + at) for at in range(len(names))]:
        return
    raise InvalidInputError(f"The first row holds numbers such as {names[0]!r} where names belong. {NO_HEADER_ADVICE}")
