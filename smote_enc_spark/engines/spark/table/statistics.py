"""The aggregations behind the counts, m and χ: two scans, however many columns and classes there are."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from smote_enc_spark.engines.spark.runtime import in_one_task_if_few
from smote_enc_spark.engines.spark.table.columns import Table, arrow_type, level_sql
from smote_enc_spark.engines.spark.table.keys import CHECKSUM, content_sql
from smote_enc_spark.engines.spark.table.labels import LabelledTable, among
from smote_enc_spark.method.classes import LabelCounts
from smote_enc_spark.method.levels import MAX_LEVELS, LevelCount
from smote_enc_spark.method.moments import LIMB_BITS, LIMBS, Moments
from smote_enc_spark.method.roles import Feature

# Times 4 to this power, x is at least 2⁵³ and so a whole number, with a bit to spare for the logarithm's rounding.
HALF_SHIFT = f"int(ceil(26.5d - ln(abs(x)) / {math.log(4)}d))"
MOST_SHIFTS = 1100  # A float64 spans fewer powers of 4.
# The top limb keeps the sign.
LIMB_COLUMNS = [
    f"shiftright(n, {LIMB_BITS * i}){f' & {2**LIMB_BITS - 1}' * (i < LIMBS - 1)} as n{i}" for i in range(LIMBS)
]
LIMB_SQUARES = [
    " + ".join(f"n{i} * n{j - i}" for i in range(LIMBS) if 0 <= j - i < LIMBS) for j in range(2 * LIMBS - 1)
]
# The filter spares a level's rows these sums, which would double their cost.
LIMB_SUMS = ", ".join(
    f"sum({term}) filter (where n0 is not null)" for term in [*(f"n{i}" for i in range(LIMBS)), *LIMB_SQUARES]
)
UNWANTED = -1


def count_labels(
    frame: DataFrame, fields: list[T.StructField], column: int, most: int, with_checksum: bool
) -> LabelCounts:
    label = F.col(f"c{column}").cast(arrow_type(fields[column].dataType))
    if not with_checksum:
        return LabelCounts(list(map(tuple, frame.groupBy(label).count().limit(most).collect())))
    hashed = frame.selectExpr("*", f"{content_sql(fields, range(len(fields)))} as content")
    groups = hashed.groupBy(label).agg(F.count("*"), F.expr(CHECKSUM)).limit(most).collect()
    return LabelCounts([(value, rows) for value, rows, _ in groups], sum(checksum for *_, checksum in groups))


def count_distinct(table: Table, features: Sequence[Feature], first_rows: int | None) -> list[tuple[int, int]]:
    values = table.with_features(table.frame)
    if first_rows:
        values = values.coalesce(1).limit(first_rows)
    hashes = ", ".join(f"if({f.slot} is null, null, xxhash64({f.slot}))" for f in features)
    groups = values.selectExpr(f"posexplode(array({hashes}))").where("col is not null").groupBy("pos", "col").count()
    found = groups.groupBy("pos").agg(F.sum("count"), F.count("*")).collect()
    counts = {position: (known, distinct) for position, known, distinct in found}
    return [counts.get(i, (0, 0)) for i in range(len(features))]


def moments(
    table: LabelledTable, features: Sequence[Feature], wanted: Collection[int] | None
) -> dict[int, dict[str, Moments]]:
    rows = table.with_features(table.rows(wanted), "0 as cls" if wanted is None else "cls")
    return _confirmed(table, aggregate(rows, [f.slot for f in features]), wanted)


def moments_and_levels(
    table: LabelledTable, continuous: Sequence[Feature], wanted: Collection[int], every_level: bool, most: int
) -> tuple[dict[int, dict[str, Moments]], list[LevelCount]]:
    """Levels are counted over all classes, so the moments come with no read of their own."""
    if not (nominal := table.roles.nominal):
        return moments(table, continuous, wanted), []
    rows = table.with_features(table.rows(), f"if({among(wanted)}, cls, {UNWANTED}) as cls")
    numbers, levels = [f.slot for f in continuous], list(map(level_sql, nominal))
    found = aggregate(rows, numbers, levels, every_level, most, cells=table.classes.labelled * len(nominal))
    return {} if len(found.levels) == most else _confirmed(table, found, wanted), found.levels


@dataclass(frozen=True)
class Aggregates:
    numbers: Sequence[str]
    moments: dict[tuple[int, str], Moments]
    """By `cls` and column."""
    rows: Counter[int]
    """By `cls`, as the first number counts them."""
    levels: list[LevelCount]


def aggregate(
    rows: DataFrame,
    numbers: Sequence[str],
    levels: Sequence[str] = (),
    every_level: bool = False,
    most: int = MAX_LEVELS,
    cells: float = math.inf,
) -> Aggregates:
    """The moments of the columns `numbers`, and the counts of at most `most` of the `levels`, by `cls`.

    Each value becomes a row, and `pos` tells its column. Levels are grouped by their hashes, which is faster than by
    their text, and numbers by their power of two: either is the `code`.
    Rows whose `cls` is `UNWANTED` add only to a level's total.
    """
    cells_sql = ", ".join([*levels, *["''"] * len(numbers)])
    doubles = ", ".join(f"double({name})" for name in numbers) or "double(null)"
    groups = (
        rows.selectExpr(
            "cls",
            f"if(cls = {UNWANTED}, null, array({doubles})) as numbers",
            f"if(cls = {UNWANTED}, array({', '.join(levels)}), array({cells_sql})) as cells",
        )
        # A step of its own, since one with over 100 inputs is not compiled, and would copy `numbers` for each cell.
        .selectExpr("cls", "numbers", "posexplode_outer(cells) as (pos, level)")
        .selectExpr("cls", "pos", "level", f"get(numbers, pos - {len(levels)}) as x")
        # x is multiplied twice by 2 to the power `half`, since the whole factor may not be a finite float.
        .selectExpr("*", f"case when x = 0 then 0 when abs(x) < double('inf') then {HALF_SHIFT} end as half")
        .selectExpr("*", "if(half between 0 and 62, shiftleft(1L, half), pow(2, half)) as factor")  # pow is slow
        .selectExpr("*", "bigint(x * factor * factor) as n")
        .selectExpr(
            "pos",
            f"if(pos < {len(levels)}, xxhash64(level), 2 * half) as code",
            "cls",
            f"if(cls = {UNWANTED}, '', level) as level",  # Spark's fast hash table takes no null key.
            *LIMB_COLUMNS,
        )
        .groupBy("pos", "code", "cls", "level")
        .agg(F.expr("count(*) as count"), F.expr(f"if(pos < {len(levels)}, null, array({LIMB_SUMS})) as sums"))
    )
    if levels:  # Only those that a wanted class has go to the driver.
        groups = (
            in_one_task_if_few(groups, cells)
            .groupBy("pos", "code")
            .agg(
                F.expr(f"max(if(cls = {UNWANTED}, null, level)) as level"),
                F.expr("sum(count) as everywhere"),
                F.expr(f"collect_list(if(cls = {UNWANTED}, null, struct(cls, count, sums))) as members"),
            )
            .where("true" if every_level else "size(members) > 0")
            .limit(most + len(numbers) * MOST_SHIFTS)
        )
    else:
        groups = groups.selectExpr("pos", "code", "level", "count", "array(struct(cls, count, sums))")
    found = Aggregates(numbers, defaultdict(Moments), Counter(), [])
    for pos, code, level, everywhere, members in groups.collect():
        if pos < len(levels):
            found.levels.append(LevelCount(pos, code, level, everywhere, [member[:2] for member in members]))
            continue
        for cls, count, sums in members:
            found.rows[cls] += count * (pos == len(levels))
            if code is not None:
                part = Moments.of_limbs(count, code, sums[:LIMBS], sums[LIMBS:])
                found.moments[cls, numbers[pos - len(levels)]] += part
    del found.levels[most:]
    return found


def _confirmed(
    table: LabelledTable, found: Aggregates, wanted: Collection[int] | None
) -> dict[int, dict[str, Moments]]:
    if found.numbers:
        table.classes.confirm({cls: found.rows[cls] for cls in wanted or ()})
    return {cls: {slot: found.moments[cls, slot] for slot in found.numbers} for cls in wanted or [0]}
