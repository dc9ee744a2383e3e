"""Partition columns that the Parquet files also hold, as Polars writes them."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.parquet as pq

from smote_enc_spark.storage.listing import Listing
from smote_enc_spark.storage.parquet_schemas import FileSchema, SchemaCache, read_footer
from smote_enc_spark.storage.partitions import NULL_VALUE


def find_stored_partition_columns(listing: Listing, schemas: Iterable[FileSchema]) -> set[str]:
    """Return the partition columns that every file holds with its directory's value, by the footers' statistics.

    These are read from the files, which have their exact types. Any other takes the directory's value.
    """
    partitions, cache = listing.partitions, SchemaCache()
    names = set.intersection(*(partitions.find_stored_columns(schema.types) for schema in schemas))
    for file_index, file in enumerate(listing.files):
        if not names:
            break
        footer = read_footer(file)
        schema = cache.get_schema(footer)
        names = {name for name in names if _has_only_value(footer, schema, name, partitions.columns[name][file_index])}
    return names


def _has_only_value(footer: pq.FileMetaData, schema: FileSchema, name: str, text: str) -> bool:
    paths = [leaf.path for leaf in footer.schema]
    stored_name = next((path for path in schema.leaves if path.casefold() == name.casefold()), None)
    if stored_name is None:
        return False
    row_groups = (group for group in map(footer.row_group, range(footer.num_row_groups)) if group.num_rows)
    chunks = (group.column(paths.index(stored_name)) for group in row_groups)
    return all(_is_constant(chunk, schema.types[stored_name], text) for chunk in chunks)


def _is_constant(chunk: pq.ColumnChunkMetaData, column_type: pa.DataType, text: str) -> bool:
    statistics = chunk.statistics
    if statistics is None or not statistics.has_null_count:
        return False
    if text == NULL_VALUE:
        return bool(statistics.null_count == chunk.num_values)
    if statistics.null_count or not statistics.has_min_max:
        return False
    try:
        return bool(statistics.min == statistics.max == pa.scalar(text).cast(column_type).as_py())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return False
