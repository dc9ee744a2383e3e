"""Sorting cells by how they are spelled. Each distinct value of a block is looked at once."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from smote_enc_spark.neighbors.arrays import Array
from smote_enc_spark.storage.text import times
from smote_enc_spark.storage.text.numbers import NUMBER_KINDS, SYMBOL, unformatted

MISSING = r"na|n/a|#n/a|<na>|nan|null|\\n|\?"
FORMULA_ERROR = r"#(div/0!|value!|ref!|num!|name\?|null!)"
TOTAL = r"(.* |sub-?)?totals?( .*|:)?|(summe|sum|gesamt\pL*|all):?"
LOOK_ALIKE = r".*[\x{a0}\x{202f}\x{200b}\x{300}-\x{36f}].*"
NUMBERS = {kind: rf"[-+]?({number.pattern})" for kind, number in NUMBER_KINDS.items()}
TIMES = {"date": times.DAY, "local time": times.DAY + times.CLOCK, "zoned time": times.DAY + times.CLOCK + times.ZONE}
OTHERS = {
    "missing": MISSING,
    "formula error": FORMULA_ERROR,
    "boolean": "true|false",
    "total": TOTAL,
    "odd date": rf"{times.DAY}(,?[t ]\d\d?:\d\d.*)?",
}
KINDS = {*NUMBERS, *TIMES, *OTHERS, "text"}
TIME_TRAITS = {
    "not iso": r"(\D|\d\d?\D|\d{4}([/.]|-\d-|-\d\d-\d\b)).*",
    "short year": r"\d\d?[-/. ]+\w+[-/., ]+\d\d([, t].*)?",
    "nanoseconds": r".*:\d\d\.\d{6}\d*[1-9].*",
}
Marks = dict[str, Array]
"""For each kind or trait, the positions of the values that have it. A value has one kind, and any number of traits."""


@dataclass
class Spellings:
    """For each kind or trait in a column: its cells, a lower bound on its distinct values, and an example."""

    cells: Counter[str] = field(default_factory=Counter)
    distinct: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)
    units: set[str] = field(default_factory=set)

    @property
    def kinds(self) -> set[str]:
        """Of the cells that hold a value."""
        return self.cells.keys() & KINDS - {"missing", "formula error"}

    def count(self, kinds: set[str]) -> int:
        return sum(self.cells[kind] for kind in kinds)

    def add(self, other: "Spellings") -> None:
        self.cells += other.cells
        self.distinct |= other.distinct
        self.examples = other.examples | self.examples
        self.units = set(sorted(self.units | other.units)[:3])


def spellings_of(columns: list[pa.DictionaryArray]) -> list[Spellings]:
    """All columns are matched together, since compiling a pattern costs more than using it on a few values."""
    values = pa.concat_arrays([pa.array([], pa.string()), *(column.dictionary for column in columns)])
    marks, units = classify(values)
    found, start = [], 0
    for column in columns:
        size, own = len(column.dictionary), Spellings()
        counts = np.bincount(column.indices.drop_null().to_numpy(), minlength=size)
        for name, positions in marks.items():
            if len(inside := positions[slice(*np.searchsorted(positions, [start, start + size]))]):
                own.cells[name], own.distinct[name] = int(counts[inside - start].sum()), len(inside)
                own.examples[name] = values[inside[0]].as_py()[:200]
                if name == "unit":
                    own.units = set(pc.unique(units.take(np.searchsorted(positions, inside)))[:3].to_pylist())
        found.append(own)
        start += size
    return found


def classify(values: pa.Array) -> tuple[Marks, pa.Array]:
    """Also returns the unit of each value that is marked as having one."""
    # A number would lose the sign of +4412 or -0.
    marks: Marks = {"idle sign": _where(pc.or_(pc.starts_with(values, "+"), pc.equal(values, "-0")))}
    left = _mark_kinds(values, np.arange(len(values)), NUMBERS | TIMES | OTHERS, marks)
    plain, units = unformatted(values.take(left)) if len(left) else (values[:0], values[:0])
    marks["text"] = _mark_kinds(plain, left, NUMBERS, marks)
    is_number = ~np.isin(left, marks["text"])
    has_unit = _where(pc.and_(pc.not_equal(units, ""), is_number))
    marks["formatted"], marks["unit"], units = left[is_number], left[has_unit], units.take(has_unit)
    marks["word"] = np.delete(marks["unit"], matching(units, SYMBOL))
    marks["look-alike"] = marks["text"][matching(values.take(marks["text"]), LOOK_ALIKE)]
    if "long" in marks:
        digits = pc.utf8_ltrim(values.take(marks["long"]), "+-")
        is_beyond = pc.or_(pc.greater(pc.utf8_length(digits), 19), pc.greater(digits, str(2**63 - 1)))
        marks["beyond int64"] = marks["long"][_where(is_beyond)]
    if len(dated := np.sort(np.concatenate([marks.get(kind, left[:0]) for kind in TIMES]))):
        _mark_times(values.take(dated), dated, marks)
    return {name: positions for name, positions in marks.items() if len(positions)}, units


def matching(values: pa.Array, pattern: str) -> Array:
    """Positions. Letter case is ignored."""
    return _where(pc.match_substring_regex(values, f"(?is)^({pattern})$")) if len(values) else np.arange(0)


def _where(flags: pa.Array) -> Array:
    return np.flatnonzero(flags.fill_null(False).to_numpy(zero_copy_only=False))


def _mark_kinds(values: pa.Array, positions: Array, patterns: dict[str, str], marks: Marks) -> Array:
    """Marks each value by the first pattern that fits it, and returns the positions of the others."""
    for kind, pattern in patterns.items():
        if len(fitting := matching(values, pattern)):
            marks[kind] = np.union1d(marks[kind], positions[fitting]) if kind in marks else positions[fitting]
            others = np.delete(np.arange(len(values)), fitting)
            values, positions = values.take(others), positions[others]
    return positions


def _mark_times(values: pa.Array, positions: Array, marks: Marks) -> None:
    texts = times.day_texts(values)
    days = {order: times.days(texts, order) for order in times.ORDERS}
    marks |= {trait: positions[matching(values, pattern)] for trait, pattern in TIME_TRAITS.items()}
    marks |= {f"not {order}": positions[_where(days[order].is_null())] for order in days}
    marks["either order"] = positions[_where(pc.not_equal(days["dmy"], days["mdy"]))]
