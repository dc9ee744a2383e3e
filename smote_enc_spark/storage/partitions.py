"""The `column=value` directories of an input, which become columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import date
from decimal import Decimal, InvalidOperation
from functools import cached_property
from urllib.parse import unquote

import pyarrow as pa

from smote_enc_spark.errors import InvalidInputError, format_names
from smote_enc_spark.storage.locations import Location

NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"
NON_ASCII_ESCAPE = re.compile(r"%[89a-f][0-9a-f]", re.IGNORECASE)


def fixed_folder(pattern: Location) -> Location:
    """The folder above a glob's first wildcard."""
    return next(folder for folder in pattern.ancestors() if not re.search(r"[*?\[{]", folder.uri))


@dataclass(frozen=True)
class Partitions:
    values_by_file: list[dict[str, str]]
    """For each file, the percent-decoded value of each partition column."""
    has_non_ascii_escapes: bool

    @classmethod
    def from_files(cls, base: Location, files: list[Location]) -> "Partitions":
        """Parse the directories below `base`. All files must have the same partition columns."""
        base_depth, values_by_file, has_non_ascii_escapes = len(base.parts), [], False
        values_by_directory: dict[str, dict[str, str]] = {}
        for file in files:
            if (directory := file.uri.rpartition("/")[0]) not in values_by_directory:
                names = [name for name in file.parts[base_depth:-1] if "=" in name]
                values_by_directory[directory] = dict(map(_decode_directory_name, names))
                has_non_ascii_escapes |= any(map(NON_ASCII_ESCAPE.search, names))
            values_by_file.append(values_by_directory[directory])
            if list(map(str.casefold, values_by_file[-1])) != list(map(str.casefold, values_by_file[0])):
                raise InvalidInputError(
                    f"The file {files[0]} has the partition columns {list(values_by_file[0])}, but {file} has "
                    f"{list(values_by_file[-1])}. Select files with the same partition columns by a glob."
                )
        return cls(values_by_file, has_non_ascii_escapes)

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """Each partition column's value for each file. Like Spark, it spells a name as the first file does."""
        columns = defaultdict(list)
        for values in self.values_by_file:
            for name, value in zip(self.values_by_file[0], values.values(), strict=True):
                columns[name].append(value)
        return dict(columns)

    def find_stored_columns(self, stored_names: Collection[str]) -> set[str]:
        """Return the partition columns that are among `stored_names`, the columns in the files."""
        folded_names = set(map(str.casefold, stored_names))
        return {name for name in self.columns if name.casefold() in folded_names}

    def infer_type(self, name: str) -> pa.DataType | None:
        """Return the type that Spark infers, or None if only Spark can tell. Empty and all-null values give string."""
        texts = set(self.columns[name]) - {NULL_VALUE}
        if not texts or "" in texts:
            return pa.string()
        if all(re.fullmatch(r"-?[0-9]{1,18}", text) for text in texts):
            return pa.int32() if all(-(2**31) <= int(text) < 2**31 for text in texts) else pa.int64()
        if all(map(_is_date, texts)):
            return pa.date32()
        if any(re.fullmatch(r"(?!NaN$|[-+]?Infinity$)\s*[^\d\s.+-].*|\d+-\w+", text, re.DOTALL) for text in texts):
            return pa.string()
        return None

    def check_numeric_columns(self, numeric_names: Collection[str], is_verbatim: Callable[[str], bool]) -> None:
        """Reject partition columns whose conversion to numbers merges values, or changes those of a verbatim column."""
        examples = {}
        for name in numeric_names:
            texts = set(self.columns[name])
            changed_texts = sorted(text for text in texts - {NULL_VALUE} if not re.fullmatch(r"0|-?[1-9]\d*", text))
            if changed_texts and (is_verbatim(name) or len(set(map(_number, texts))) < len(texts)):
                examples[name] = f"{name}={changed_texts[0]}"
        if examples:
            raise InvalidInputError(
                f"Spark reads directories such as {' and '.join(examples.values())} as numbers, which changes or "
                f"merges the values of {format_names(examples)}. To read partitions as text, set the option "
                "spark.sql.sources.partitionColumnTypeInference.enabled=false."
            )


def _decode_directory_name(directory_name: str) -> tuple[str, str]:
    name, _, value = directory_name.partition("=")
    try:
        return unquote(name, errors="strict"), unquote(value, errors="strict")
    except UnicodeDecodeError:
        raise InvalidInputError(
            f"The percent-encoded bytes in the partition directory {directory_name} are not UTF-8. Rename it, and "
            "write a literal % as %25."
        ) from None


def _is_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _number(text: str) -> Decimal | str:
    try:
        return Decimal(text)
    except InvalidOperation:
        return text
