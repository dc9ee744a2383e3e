"""Inputs of many small files. As a script, it is the peer: pyarrow reads a directory and writes its rows again."""

import sys
from pathlib import Path

import pyarrow.dataset as ds
import pyarrow.parquet as pq

FILE_COUNTS = (2_000, 20_000)
ROWS_PER_FILE = 50
FORMATS_BY_LAYOUT = {"parquet": "parquet", "partitioned": "parquet", "csv": "csv"}


def write_files(parent_directory, layout, file_count):
    """Return a directory with the table `ledger` in `file_count` files, which pandas writes on first use.

    The layout "partitioned" has one partition directory for each file.
    """
    from benchmarks.tables import parts  # The peer must not pay for importing pandas.

    directory, file_format = Path(parent_directory) / f"ledger-{layout}-{file_count}-files", FORMATS_BY_LAYOUT[layout]
    if not (directory / "_SUCCESS").exists():
        for frame in parts("ledger", file_count * ROWS_PER_FILE):
            frame = frame.astype(dict.fromkeys(frame.select_dtypes("category"), str))
            for file_index, rows in frame.groupby(frame["id"] // ROWS_PER_FILE):
                file_directory = directory / f"batch={file_index}" if layout == "partitioned" else directory
                file_directory.mkdir(parents=True, exist_ok=True)
                getattr(rows, f"to_{file_format}")(file_directory / f"{file_index:05}.{file_format}", index=False)
        (directory / "_SUCCESS").touch()
    return directory


def rewrite_files(input_directory, file_format, output_path):
    pq.write_table(ds.dataset(input_directory, format=file_format, partitioning="hive").to_table(), output_path)


if __name__ == "__main__":
    rewrite_files(*sys.argv[1:])
