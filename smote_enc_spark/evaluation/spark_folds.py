"""An evaluation's table on Spark."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from smote_enc_spark.engines.arrow.pieces import Pieces
from smote_enc_spark.engines.spark.runtime import cached, to_arrow
from smote_enc_spark.engines.spark.table.columns import Table, arrow_type, by_position, level_sql
from smote_enc_spark.engines.spark.table.features import column, label_column, value_of
from smote_enc_spark.engines.spark.table.keys import sql_array
from smote_enc_spark.evaluation.arrow_folds import ArrowDataset
from smote_enc_spark.evaluation.design import TARGET, WEIGHT, Design, ModelInput
from smote_enc_spark.evaluation.folds import Dataset, Parts, Periods, no_time, refuse_untimed
from smote_enc_spark.neighbors.arrays import Array

# Rows are dealt in independent piles of about this size, so that no task sorts a whole class.
ROWS_PER_PILE = 1_000_000
ROWS_PER_PARTITION = 50_000
FOLD = "_smote_enc_fold"
FOLD_BY = "_smote_enc_fold_by"


class SparkDataset(Dataset):
    def __init__(self, df: DataFrame, kept: Sequence[str], group: str | None, time: str | None) -> None:
        self._fold_by = [time_of(df, time).alias(FOLD_BY)] if time else [column(group).alias(FOLD_BY)] if group else []
        self._all = df.select(*map(column, kept), *self._fold_by)
        self.rows = self._all.drop(FOLD_BY)

    def collected(self) -> ArrowDataset:
        plain = [F.col(f"c{at}").cast(arrow_type(field.dataType)) for at, field in enumerate(self._all.schema)]
        table = to_arrow(by_position(by_position(self._all).select(*plain))).rename_columns(self._all.columns)
        return ArrowDataset(
            Pieces.of(table.select(self.rows.columns)), table[FOLD_BY].combine_chunks() if self._fold_by else None
        )

    def stratified(self, design: Design, folds: int, rows: int, seed: int) -> AbstractContextManager[Parts]:
        group, labelled = F.col(FOLD_BY) if self._fold_by else None, self._labelled(design)
        dealt = with_folds(
            labelled, FOLD, rarity=target_of(design, labelled), group=group, folds=folds, rows=rows, seed=seed
        )
        return _held(dealt, design, rows)

    def periods(self, design: Design, scored: int, key_limit: int, folds: int, seed: int) -> Periods:
        rows, time = self._labelled(design), F.col(FOLD_BY)
        refuse_untimed(rows.where(time.isNull() | F.isnan(time)).count())
        sample = rows.where(target_of(design, rows) == scored).select(_order(seed).alias("order")).select("order.*")
        return Periods.of(list(map(tuple, sample.where(F.col("draw") <= key_limit).collect())), folds)

    def in_time(self, design: Design, periods: Periods, rows: int, seed: int) -> AbstractContextManager[Parts]:
        middle = F.struct(F.lit(periods.middle[0]).alias("time"), F.lit(periods.middle[1]).cast("long").alias("draw"))
        passed = F.size(F.filter(F.array(*map(F.lit, periods.starts)), lambda start: start <= F.col(FOLD_BY)))
        return _held(
            self._labelled(design).withColumn(FOLD, passed + (_order(seed) >= middle).cast("int")), design, rows
        )

    def _labelled(self, design: Design) -> DataFrame:
        return self._all.where(target_of(design, self._all) >= 0)


@dataclass(frozen=True)
class SparkParts(Parts):
    table: DataFrame
    design: Design

    def rows(self, parts: Sequence[int]) -> DataFrame:
        return self.table.where(F.col(FOLD).isin(*parts)).drop(FOLD)

    def sizes(self) -> list[tuple[int, int, int, float, int]]:
        weight, groups = _weight(self.design, self.table), self.table.groupBy(FOLD, target_of(self.design, self.table))
        usable = F.count_if((weight >= 0) & (weight < float("inf")))  # Spark sorts NaN above infinity.
        return list(map(tuple, groups.agg(F.count("*"), F.sum(weight), usable).collect()))

    def inputs(self, rows: DataFrame) -> list[Array]:
        return [values.to_numpy() for values in to_arrow(model_inputs(self.design, rows)).columns]


@contextmanager
def _held(dealt: DataFrame, design: Design, rows: int) -> Iterator[Parts]:
    # A cached table keeps all its shuffle partitions, and each would cost a Python task in every trial.
    with cached(dealt.repartition(rows // ROWS_PER_PARTITION + 1).drop(FOLD_BY)) as table:
        yield SparkParts(table, design)


def model_inputs(design: Design, df: DataFrame) -> DataFrame:
    """`TARGET`, `WEIGHT`, then the inputs as x0, x1, ..."""
    kept = {TARGET: target_of(design, df).cast("double"), WEIGHT: _weight(design, df)}
    features = Table(df, df.schema.fields, design.roles).features_of(df, kept)
    return features.select(
        *kept, *(_value(item).cast("double").alias(f"x{at}") for at, item in enumerate(design.inputs))
    )


def _value(item: ModelInput) -> Column:
    if item.feature.is_nominal:
        return F.expr(f"array_position({sql_array(item.hashes)}, xxhash64({level_sql(item.feature)}))")
    value = value_of(item.feature)
    return value.isNull() if item.tells_missing else F.coalesce((value - item.mean) / item.spread, F.lit(0.0))


def target_of(design: Design, df: DataFrame) -> Column:
    return label_column(df, design.roles.columns[design.roles.label].name).position(design.labels)


def _weight(design: Design, df: DataFrame) -> Column:
    """Only a sampler's result has a `weight_col` that the table lacks."""
    return column(name).cast("double") if (name := design.weight_col) and name in df.columns else F.lit(1.0)


def ids_repeat(df: DataFrame, id_cols: Sequence[str]) -> bool:
    ids = df.select(*(column(name).alias(f"id{at}") for at, name in enumerate(id_cols))).dropna(how="all")
    return not ids.groupBy(*ids.columns).count().where(F.col("count") > 1).isEmpty()


def _order(seed: int) -> Column:
    return F.struct(F.col(FOLD_BY).alias("time"), F.xxhash64(F.lit(seed), row_hash()).alias("draw"))


def row_hash() -> Column:
    return F.xxhash64(F.to_json(F.struct("*")))


def with_folds(
    df: DataFrame, name: str, *, rarity: Column, group: Column | None, folds: int, rows: int, seed: int
) -> DataFrame:
    """Adds the column `name`, dealing each class's rows, or whole groups, to the folds in turn.

    `rarity` numbers the classes from the smallest up. A group is dealt with the smallest class that it holds.
    """
    unit, stratum = f"{name}_unit", f"{name}_stratum"
    df = df.withColumn(unit, row_hash())
    # Identical rows must be shuffled apart. Dealt one after another, they would make each fold mirror the others.
    occurrence = F.row_number().over(Window.partitionBy(unit).orderBy(unit))
    df = df.withColumn(unit, F.xxhash64(F.lit(seed), unit, occurrence))
    if group is not None:
        df = df.withColumn(unit, F.when(group.isNull(), F.col(unit)).otherwise(F.xxhash64(F.lit(seed), group)))
        rarity = F.min(rarity).over(Window.partitionBy(unit))
    pile = F.pmod(F.col(unit), F.lit(rows // ROWS_PER_PILE + 1))
    turn = F.dense_rank().over(Window.partitionBy(F.col(stratum), pile).orderBy(unit))
    return df.withColumn(stratum, rarity).withColumn(name, ((turn + pile) % folds).cast("int")).drop(unit, stratum)


def time_of(df: DataFrame, name: str) -> Column:
    """The column as a number that keeps its order."""
    time, kind = column(name), df.select(column(name)).schema[0].dataType
    if isinstance(kind, T.DateType):
        return F.unix_date(time).cast("double")
    if isinstance(kind, T.TimestampNTZType):  # A cast would go by the session's zone, whose clocks change.
        minutes = (F.unix_date(time.cast("date")).cast("double") * 24 + F.hour(time)) * 60 + F.minute(time)
        return minutes * 60 + F.date_part(F.lit("second"), time).cast("double")
    if isinstance(kind, T.TimestampType | T.NumericType):
        return time.cast("double")
    raise no_time(name, kind.simpleString())
