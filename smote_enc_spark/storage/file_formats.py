"""The format of input files, from their extensions and magic numbers."""

import re

from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.storage.compression import get_codec
from smote_enc_spark.storage.locations import Location

FORMATS_BY_EXTENSION = {
    **dict.fromkeys(["parquet", "parq", "pq"], "parquet"),
    **dict.fromkeys(["csv", "tsv", "psv", "txt"], "csv"),
    **dict.fromkeys(["json", "jsonl", "ndjson"], "json"),
    "orc": "orc",
}
FORMATS_BY_MAGIC_NUMBER = {b"PAR": "parquet", b"ORC": "orc"}
HEADER_BYTES = 64
SAVE_SHEET = "Save the sheet as CSV, and pass that file."
EXTRACT = "Extract it, and pass the extracted files."
CONVERT = "Convert it to Parquet."
# A pattern for the first bytes, the description and the remedy. Workbooks are ZIP archives, so they come first.
BINARY_FORMATS = (
    (rb"PK\x03\x04.{26}(\[Content_Types\]|_rels/|docProps/|xl/)", "an Excel workbook", SAVE_SHEET),
    (rb"PK\x03\x04.{26}mimetype", "an OpenDocument file", SAVE_SHEET),
    (rb"\xd0\xcf\x11\xe0", "an Excel 97-2003 or password-protected workbook", SAVE_SHEET),
    (rb"PK\x03\x04", "a ZIP archive", EXTRACT),
    (rb"7z\xbc\xaf", "a 7z archive", EXTRACT),
    (rb"Rar!\x1a", "a RAR archive", EXTRACT),
    (rb"\xfd7zXZ", "compressed with xz", EXTRACT),
    (rb"\x04\x22\x4d\x18", "compressed with LZ4", EXTRACT),
    (rb"\x1f\x8b", "compressed with gzip", "Append .gz to its name."),
    (rb"BZh\d1AY&SY", "compressed with bzip2", "Append .bz2 to its name."),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", "Append .zst to its name."),
    (rb"PAR1\x15", "a Parquet file", "Pass --input-format parquet."),
    (rb"ARROW1\0\0", "an Arrow IPC (Feather) file", CONVERT),
    (rb"Obj\x01", "an Avro file", CONVERT),
    (rb"SQLite format 3\0", "a SQLite database", CONVERT),
)


def get_extension(file: Location) -> str:
    """Return the lower-case extension before any compression suffix, or "" if there is none."""
    _, dot, extension = (file.name.rpartition(".")[0] if get_codec(file.name) else file.name).rpartition(".")
    return extension.lower() if dot else ""


def detect_format(files: list[Location]) -> str:
    examples = {
        FORMATS_BY_EXTENSION.get(get_extension(file)) or FORMATS_BY_MAGIC_NUMBER.get(file.head(3)): file
        for file in files
    }
    if None in examples:
        check_text_files([examples[None]])
        raise InvalidInputError(
            f"Cannot tell the format of {examples[None]}. If it is Parquet, ORC, CSV or JSON Lines, say so with "
            "--input-format. Otherwise, leave it out with a glob."
        )
    if len(examples) > 1:
        names = " and ".join(file.name for file in examples.values())
        raise InvalidInputError(
            f"The input mixes formats: {names}. Pick the files with a quoted glob such as 'in/*.csv'."
        )
    return str(next(iter(examples)))


def check_text_files(files: list[Location]) -> None:
    """Reject files of a known binary format. One file per extension is read, since each read may be a request."""
    for file in {get_extension(file): file for file in reversed(files) if not get_codec(file.name)}.values():
        header = file.head(HEADER_BYTES)
        for pattern, description, remedy in BINARY_FORMATS:
            if re.match(pattern, header, re.DOTALL):
                raise InvalidInputError(f"The input {file} is {description}, not plain CSV or JSON Lines. {remedy}")
