"""Partition columns on Spark.

Spark's partition discovery decodes each %XX as one character instead of as UTF-8, rejects empty values, and overrides
a column that the files hold. In those cases it is disabled, and SQL expressions parse the scan's file path instead.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from pyspark.sql import Column, DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import DataType, NullType, NumericType, StringType

from smote_enc_spark.errors import InvalidInputError, format_names
from smote_enc_spark.sql import get_file_path_column
from smote_enc_spark.storage.listing import Listing
from smote_enc_spark.storage.partitions import NULL_VALUE
from smote_enc_spark.storage.text.options import TextOptions


@dataclass(frozen=True)
class PartitionedScan:
    spark: SparkSession
    listing: Listing
    stored_names: Collection[str] = ()
    """The partition columns that every file holds. They are read from the files, which have their exact types."""
    is_split: bool = False
    """Whether the files are read by several scans, for which Spark could infer different partition types."""

    @cached_property
    def _uses_discovery(self) -> bool:
        partitions = self.listing.partitions
        if not partitions.columns:
            return True
        needs_parsing = partitions.has_non_ascii_escapes or self._has_empty_values or self.stored_names or self.is_split
        return not needs_parsing and not any(set(values) == {NULL_VALUE} for values in partitions.columns.values())

    @property
    def _has_empty_values(self) -> bool:
        return any("" in values for values in self.listing.partitions.columns.values())

    def create_reader(self) -> DataFrameReader:
        return self._create_discovering_reader() if self._uses_discovery else self._create_plain_reader()

    def _create_discovering_reader(self) -> DataFrameReader:
        reader = self.spark.read
        return reader.option("basePath", self.listing.base.uri) if self.listing.partitions.columns else reader

    def _create_plain_reader(self) -> DataFrameReader:
        return self.spark.read.option("recursiveFileLookup", True)

    def add_columns(self, df: DataFrame) -> DataFrame:
        """Add the partition columns that `df`, a scan from `create_reader`, still lacks."""
        if self._uses_discovery or not self._types:
            return df
        values = F.regexp_extract_all(F.col(get_file_path_column(df.columns)), F.lit("/[^/=]*=([^/]*)(?=/)"), 1)
        names = list(self.listing.partitions.columns)
        return df.withColumns(
            {
                name: _decode_value(F.element_at(values, names.index(name) - len(names))).cast(column_type)
                for name, column_type in self._types.items()
            }
        )

    @cached_property
    def _types(self) -> dict[str, DataType]:
        partitions = self.listing.partitions
        if not (names := [name for name in partitions.columns if name not in self.stored_names]):
            return {}
        if self._has_empty_values:
            arrow_types = {name: partitions.infer_type(name) for name in names}
            return {
                name: from_arrow_type(pa.string() if data_type is None else data_type)
                for name, data_type in arrow_types.items()
            }
        paths = [path.literal for path in self.listing.scan_paths]
        fields = self._create_discovering_reader().schema("_line string").text(paths).schema.fields[1:]
        types = dict(zip(partitions.columns, (field.dataType for field in fields), strict=True))
        return {name: StringType() if types[name] == NullType() else types[name] for name in names}

    def check_columns(self, df: DataFrame, options: TextOptions) -> None:
        """Check the partition columns of `df` that were not read from the files."""
        types = {field.name.casefold(): field.dataType for field in df.schema}
        partitions = self.listing.partitions
        names = [name for name in partitions.columns if name not in self.stored_names]
        if missing_names := [name for name in names if name.casefold() not in types]:
            raise InvalidInputError(
                f"The partition directories of {format_names(missing_names)} would not become columns. "
                "Pass the directory that holds them."
            )
        numeric_names = [name for name in names if isinstance(types[name.casefold()], NumericType)]
        partitions.check_numeric_columns(numeric_names, options.is_verbatim)


def _decode_value(uri_segment: Column) -> Column:
    """Undo the URI encoding of the file path, and then the percent-encoding of the directory name."""
    value = _percent_decode(_percent_decode(uri_segment))
    return F.nullif(value, F.lit(NULL_VALUE))


def _percent_decode(text: Column) -> Column:
    """Like `urllib.parse.unquote`, keep a plus sign, and a percent sign that starts no escape."""
    escaped = F.regexp_replace(text, "%(?![0-9a-fA-F]{2})", "%25")
    return F.url_decode(F.replace(escaped, F.lit("+"), F.lit("%2B")))
