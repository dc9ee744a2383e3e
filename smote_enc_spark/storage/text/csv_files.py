"""CSV text as columns of text cells."""

import re
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.storage.text.cells import CELLS, Block, trimmed, without_rows
from smote_enc_spark.storage.text.layout import Layout, layout_of
from smote_enc_spark.storage.text.options import TextOptions
from smote_enc_spark.storage.text.quotes import with_standard_quotes

ASCII_DELIMITER = "\x1f"  # It stands in for any other, which Arrow does not take.
FOOTER = re.compile(r"\(\d+ rows?( affected)?\)|```")  # as SQL clients and Markdown leave it


@dataclass(frozen=True)
class CsvFormat:
    layout: Layout

    @property
    def names(self) -> list[str]:
        return [f"_c{at}" for at in range(len(self.layout.header))]

    def below_header(self, text: str, options: TextOptions) -> tuple[str, tuple[str, ...]]:
        """The first text of a file from its data on, and notes on what was skipped."""
        own = layout_of(text, options)
        if own is None:
            return "", ()
        if own != self.layout:
            starts = [layout.delimiter.join(layout.header)[:200] for layout in (own, self.layout)]
            raise InvalidInputError(
                f"It has the columns {starts[0]!r}, but the first file has {starts[1]!r}. "
                "All files need the same header and separators."
            )
        return text[own.characters_above_data :], own.notes

    def split(self, text: str) -> tuple[Block, str]:
        """The whole rows of a text that starts at one, and the rest."""
        end = max(text.rfind("\n"), text.rfind("\r")) + 1
        delimiter, rows = self.layout.delimiter, text[:end].replace("\n\ufeff", "\n")
        rows = with_standard_quotes(rows, delimiter)
        if not delimiter.isascii():
            rows, delimiter = rows.replace(delimiter, ASCII_DELIMITER), ASCII_DELIMITER
        # This last row is too long, so Arrow hands it back, with the row before it if that is still within quotes.
        probe = 'x"' + delimiter * (len(self.names) + 1)
        ragged: list[str] = []
        data = (rows + probe).encode()
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=self.names, block_size=len(data) + 1, use_threads=False),
            csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=lambda row: _note(row, ragged)
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(self.names, CELLS),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        unfinished = ragged.pop().removesuffix(probe).replace(delimiter, self.layout.delimiter)
        self._refuse_ragged(ragged, delimiter)
        if delimiter != self.layout.delimiter:
            table = pa.table(
                {
                    name: pc.replace_substring(table[name].cast(pa.string()), delimiter, self.layout.delimiter)
                    for name in self.names
                }
            )
        columns = {name: trimmed(table[name].combine_chunks()) for name in self.names}
        if '"' in rows:
            self._refuse_folded(list(columns.values()))
        return Block(without_rows(columns, self._is_no_data(list(columns.values())))), unfinished + text[end:]

    def unfinished(self, text: str) -> InvalidInputError:
        return InvalidInputError(f"A quote in the row that starts {_shown(text)} is never closed. Close or remove it.")

    def _refuse_ragged(self, rows: list[str], delimiter: str) -> None:
        for row in rows:
            if row.strip(f' \t\x1a\ufeff"{delimiter}') and not FOOTER.fullmatch(row.strip()):
                raise InvalidInputError(
                    f"A row does not have {len(self.names)} cells: {_shown(row)}. Mend or remove it, and put quotes "
                    f"around text that holds {self.layout.delimiter!r}. If it spans several rows, remove the stray "
                    "quote at its start. If it is a title, pass --skip-rows."
                )

    def _refuse_folded(self, columns: list[pa.DictionaryArray]) -> None:
        """Between two stray quotes of one column lie the rest of a row, any whole rows, and the start of another."""
        separator, last = rf"\x{{{ord(self.layout.delimiter):x}}}", len(columns) - 1
        for at, column in enumerate(columns):
            spanning = column.dictionary.filter(pc.match_substring_regex(column.dictionary, r"[\r\n]"))
            for cell in spanning.filter(pc.match_substring_regex(spanning, separator)).to_pylist():
                counts = [line.count(self.layout.delimiter) for line in re.split(r"[\r\n]+", cell)]
                in_prose = (
                    0 if self.layout.is_spaced else len(re.findall(rf"{re.escape(self.layout.delimiter)}\s", cell))
                )
                joins_two = counts == [last - at, at] and in_prose < last
                whole_rows = counts[1:-1].count(last)
                fits_exactly = whole_rows == len(counts) - 2 and (counts[0], counts[-1]) == (last - at, at)
                if (
                    joins_two
                    or (whole_rows and fits_exactly)
                    or (whole_rows > max(1, len(counts) / 2 - 1) and not in_prose)
                ):
                    raise InvalidInputError(
                        f"Two stray quotes make one cell of several rows: {_shown(cell)}. Remove them, or double "
                        "them within quotes. If it really is one cell, save the table as Parquet."
                    )

    def _is_no_data(self, columns: list[pa.DictionaryArray]) -> pa.Array:
        """Empty rows, and the headers inside files that were joined end to end."""
        found = reduce(pc.and_, (column.is_null() for column in columns))
        named = [(column, name) for column, name in zip(columns, self.layout.header, strict=True) if name]
        if named and all(column.dictionary.index(name).as_py() >= 0 for column, name in named):
            is_header = (pc.equal(column.dictionary, name).take(column.indices) for column, name in named)
            found = pc.or_(found, reduce(pc.and_, is_header).fill_null(False))
        return found


def _note(row: csv.InvalidRow, rows: list[str]) -> str:
    rows.append(row.text)
    return "skip"


def _shown(text: str) -> str:
    return repr(" ".join(text[:300].split())[:120])
