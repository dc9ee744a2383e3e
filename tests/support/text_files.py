"""Text files, and the reader run on them with no Spark."""

import csv
import io
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from smote_enc_spark.storage.arrow_text import read_files
from smote_enc_spark.storage.disk import DiskLocation
from smote_enc_spark.storage.text.options import TextOptions

CLEAN = 'zip,day,amount,city\n01234,2024-01-02,1.5,Köln\n98765,2024-03-14,NA,"a, ""b"""\n55555,2024-11-30,-7,NA\n'
ROWS = [
    ("01234", date(2024, 1, 2), 1.5, "Köln"),
    ("98765", date(2024, 3, 14), None, 'a, "b"'),
    ("55555", date(2024, 11, 30), -7.0, "NA"),
]


def read(content, format="csv", **options):
    """The table, and the reader's notes."""
    data = content if isinstance(content, bytes) else content.encode()
    with TemporaryDirectory() as folder:
        Path(folder, "in").write_bytes(data)
        files = [DiskLocation(Path(folder, "in"))]
        table, pieces, _ = read_files(files, format, TextOptions(**options))
    return pieces.collect(), list(table.notes)


def compress_zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def rows_of(table):
    return [tuple(row.values()) for row in table.to_pylist()]


def csv_text(rows, header="nab", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def awkward_rows(rng, count):
    """A number and two cells of separators, quotes and line ends. In UTF-16, 上 holds the byte of a line end."""
    pieces = [", ", '"', '""', "\n\n;", "\r\n", " ", "\\", "上", "x", "é"]
    return [[at, *(f"<{''.join(rng.choice(pieces, rng.integers(6)))}>" for _ in "ab")] for at in range(count)]
