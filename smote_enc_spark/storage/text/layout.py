"""A CSV file's separator and header, from its first lines."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from statistics import median_high

from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.storage.text.options import TextOptions
from smote_enc_spark.storage.text.quotes import with_standard_quotes
from smote_enc_spark.storage.text.spellings import MISSING

SEPARATORS = "\t;|,"  # On a tie the comma loses: it may be a decimal comma.
SAMPLED_ROWS = 200
NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
NUMBER_OR_NONE = re.compile(f"{NUMBER.pattern}|{MISSING}|", re.IGNORECASE)
Rows = list[tuple[list[str], int]]
"""The rows that hold anything, each with the number of lines up to its end."""


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: tuple[str, ...]
    """`_c0`, `_c1`, … for a file without one."""
    is_spaced: bool = field(compare=False)
    """Whether a space follows the separators, as it follows a comma in prose."""
    characters_above_data: int = field(compare=False)
    notes: tuple[str, ...] = field(compare=False)


def layout_of(text: str, options: TextOptions) -> Layout | None:
    """From the start of a file, or None if that has no rows."""
    lines = list(islice(io.StringIO(text, newline=""), options.skip_rows + 10 * SAMPLED_ROWS))
    above = options.skip_rows
    if told := re.fullmatch(r'"?sep=(.)"?\s*', "".join(lines[above : above + 1]), re.IGNORECASE):  # Excel's hint
        above += 1
    candidates = options.separator or (told[1] if told else SEPARATORS)
    delimiter = max(candidates, key=lambda one: _fit(_rows(lines[above:], one)))
    rows = _rows(lines[above:], delimiter)
    if not rows:
        return None
    widths = Counter(len(cells) for cells, _ in rows)
    width = max(widths, key=lambda width: (widths[width], width == len(rows[0][0]) > 1, width))
    if width == 1:
        raise InvalidInputError(
            f"Found no separator in the row {delimiter.join(rows[0][0])[:80]!r}. "
            "Name it with --delimiter, or the file's format with --input-format."
        )
    header, notes = [f"_c{at}" for at in range(width)], []
    if options.header:
        at = _header_position(rows, width, options)
        data = [cells for cells, _ in rows[at + 1 :] if len(cells) == width]
        has_row_names = len(rows[at][0]) == width - 1 and any(cells[-1] for cells in data)  # as R's write.table saves
        header = [*[""] * has_row_names, *rows[at][0], *[""] * width][:width]
        if any(rows[at][0][width:]):
            raise InvalidInputError(
                f"The header has {len(rows[at][0])} names, but most rows have {width} cells. Mend them."
            )
        if at:
            notes.append(f"skipped what stands above the header, from {_shown(rows[0][0])}")
        if _are_units(data):
            at += 1
            notes.append(f"skipped the row of units {_shown(rows[at][0])}")
        above += rows[at][1]
    is_spaced = all(f"{delimiter} " in line for line in lines[above : above + 5])
    return Layout(delimiter, tuple(header), is_spaced, sum(map(len, lines[:above])), tuple(notes))


def _rows(lines: list[str], delimiter: str) -> Rows:
    text = with_standard_quotes("".join(lines).replace("\0", ""), delimiter)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = []
    with suppress(csv.Error):  # A field too long for Python. The rows before it are enough.
        for row in islice(reader, SAMPLED_ROWS):
            if any(cells := [cell.strip() for cell in row]):
                rows.append((cells, reader.line_num))
    return rows


def _fit(rows: Rows) -> tuple[bool, int]:
    """The right separator cuts the most rows into the same number of cells."""
    agreeing = max(Counter(len(cells) for cells, _ in rows if len(cells) > 1).values(), default=0)
    return agreeing * 2 > len(rows), agreeing


def _header_position(rows: Rows, width: int, options: TextOptions) -> int:
    """The first row that names the label, and else the first that is neither narrower nor emptier than the table."""
    usual = median_high(sum(map(bool, cells)) for cells, _ in rows)
    full = next(
        (at for at, (cells, _) in enumerate(rows) if len(cells) == width and 2 * sum(map(bool, cells)) > usual), 0
    )
    naming = [
        at for at, (cells, _) in enumerate(rows) if sum(map(bool, cells)) > 1 and any(map(options.is_label, cells))
    ]
    # Below a full row, the name may also be a value.
    if naming and (naming[0] <= full or (len(naming) == 1 and not any(map(NUMBER.fullmatch, rows[naming[0]][0])))):
        return naming[0]
    return full


def _are_units(rows: list[list[str]]) -> bool:
    """Whether the first row has only words, and only where all others have numbers."""
    filled = [
        (first, rest)
        for first, *rest in zip(*rows, strict=True)
        if not re.search(r"\d", first) and not NUMBER_OR_NONE.fullmatch(first)
    ]
    if len(rows) < 3 or len(filled) < sum(map(bool, rows[0])):
        return False
    return all(all(map(NUMBER_OR_NONE.fullmatch, rest)) and any(rest) for _, rest in filled)


def _shown(cells: list[str]) -> str:
    return repr(", ".join(filter(None, cells))[:60])
