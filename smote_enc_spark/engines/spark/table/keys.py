"""Each row's key, which seeds its draws and breaks its ties.

A key comes from the seed, the row's content and its number among identical rows. So it does not depend on where or
when the row is read, and identical rows still get different keys.
"""

from collections.abc import Iterable, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from smote_enc_spark.engines.spark.table.columns import KINDS, TEXT, Table
from smote_enc_spark.method.classes import SAVE_FIRST

CHANGED = f"The input changed while it was read. {SAVE_FIRST}"
HASHABLE = (*KINDS.values(), T.BinaryType, T.DayTimeIntervalType, T.YearMonthIntervalType, T.NullType)
CHECKSUM = "sum(shiftright(content, 32))"  # Of rows' content hashes. Their upper halves cannot overflow.
MICROSECONDS = "yyyy-MM-dd HH:mm:ss.SSSSSS"
EXACT_JSON = f"map('timeZone', 'UTC', 'timestampFormat', '{MICROSECONDS}', 'timestampNTZFormat', '{MICROSECONDS}')"


def with_keys(table: Table, frame: DataFrame, seed: int) -> DataFrame:
    """Add `key` and the hash `content` to a frame of the table's columns."""
    columns = [i for i, field in enumerate(table.fields) if table.roles.by_name[field.name] != "lineage"]
    lineage = table.roles.positions("lineage")  # It alone tells a copy from its base.
    order = content_sql(table.fields, lineage) if lineage else "content"
    occurrence = f"row_number() over (partition by content order by {order})"
    hashed = frame.selectExpr("*", f"{content_sql(table.fields, columns)} as content")
    return hashed.selectExpr("*", f"xxhash64({seed}L, content, {occurrence}) as key")


def content_sql(fields: Sequence[T.StructField], columns: Iterable[int]) -> str:
    """The hash of a row's values in those columns."""
    # xxhash64 skips nulls, so without the flag ('a', null) and (null, 'a') would collide.
    return f"xxhash64({', '.join(f'{hashable_sql(fields, i)}, c{i} is null' for i in columns)})"


def is_flat(data_type: T.DataType) -> bool:
    return isinstance(data_type, HASHABLE)


def hashable_sql(fields: Sequence[T.StructField], column: int) -> str:
    """The column in a flat form that keeps all its values apart."""
    data_type = fields[column].dataType
    if isinstance(data_type, TEXT):
        return f"cast(c{column} as binary)"  # a collation would give 'a' and 'A' one hash
    return f"c{column}" if is_flat(data_type) else f"to_json(array(c{column}), {EXACT_JSON})"


def sql_array(numbers: Iterable[int]) -> str:
    return f"array({', '.join(f'{number}L' for number in numbers)})"
