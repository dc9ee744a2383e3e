"""The engine interface on a Spark DataFrame. Each step is a call into `table/` or `search/`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import pyarrow as pa
from pyspark.sql import DataFrame

from smote_enc_spark.engines.spark.input import PinnedInput, mark_deterministic, pin_input
from smote_enc_spark.engines.spark.runtime import Cache, in_one_task_if_few
from smote_enc_spark.engines.spark.search import cleaning as cleaning_search
from smote_enc_spark.engines.spark.search import scoring
from smote_enc_spark.engines.spark.search.blocking import measure
from smote_enc_spark.engines.spark.search.broadcast import BroadcastPlan
from smote_enc_spark.engines.spark.search.partitioned import PartitionedPlan
from smote_enc_spark.engines.spark.search.plan import Plan, Request
from smote_enc_spark.engines.spark.table import constraints, random_sampling, statistics, vectors
from smote_enc_spark.engines.spark.table import weights as weight_column
from smote_enc_spark.engines.spark.table.assembly import Assembly
from smote_enc_spark.engines.spark.table.columns import Table, by_position, describe_columns
from smote_enc_spark.engines.spark.table.labels import LabelledTable
from smote_enc_spark.errors import (
    InvalidInputError,
    ResourceLimitError,
)
from smote_enc_spark.method.classes import Classes, LabelCounts
from smote_enc_spark.method.cleanings import Cleaning
from smote_enc_spark.method.engine import Engine
from smote_enc_spark.method.levels import LevelCount
from smote_enc_spark.method.model import Model
from smote_enc_spark.method.moments import Moments
from smote_enc_spark.method.roles import Column, Feature, Roles
from smote_enc_spark.method.search import SearchSpec
from smote_enc_spark.method.synthesis import Synthesis
from smote_enc_spark.method.variants.base import NeighborVariant, SampleVariant, Scores, Weights
from smote_enc_spark.progress import Phase, log_phase


class SparkEngine(Engine):
    name = "spark"

    def __init__(self, df: DataFrame) -> None:
        super().__init__()
        if df.isStreaming:
            raise InvalidInputError("A stream has no class counts to balance. Read it as a batch, with spark.read.")
        self._df, self._fields = df, df.schema.fields
        self._plan: Plan | None = None
        """Kept from the fit, since the broadcast plan has collected its rows by then."""

    @cached_property
    def _input(self) -> PinnedInput:
        return pin_input(self._df)

    @cached_property
    def _frame(self) -> DataFrame:
        return by_position(self._input.frame)

    def get_lazy_input(self) -> DataFrame | None:
        return None if self._input.is_checkpoint else mark_deterministic(self.add_change_assertion(self._input.frame))

    def add_change_assertion(self, result: DataFrame) -> DataFrame:
        return self._input.add_change_assertion(result)

    def _table(self, classes: Classes, seed: int = 0) -> LabelledTable:
        return LabelledTable(self._frame, self._fields, classes.roles, classes, seed)

    def _cache(self) -> Cache:
        cache = Cache()
        self.releases.append(cache.release)
        return cache

    def columns(self) -> list[Column]:
        return describe_columns(self._fields)

    def vector_sizes(self, column: int) -> tuple[int, int]:
        return vectors.sizes(self._frame, column)

    def any_true(self, column: int) -> bool:
        return bool(self._frame.where(f"c{column}").take(1))

    def count_labels(self, column: int, most: int, with_checksum: bool) -> LabelCounts:
        return statistics.count_labels(self._frame, self._fields, column, most, with_checksum)

    def count_distinct(
        self, roles: Roles, features: Sequence[Feature], first_rows: int | None
    ) -> list[tuple[int, int]]:
        return statistics.count_distinct(Table(self._frame, self._fields, roles), features, first_rows)

    def moments(
        self, classes: Classes, features: Sequence[Feature], wanted: Collection[int] | None
    ) -> dict[int, dict[str, Moments]]:
        return statistics.moments(self._table(classes), features, wanted)

    def count_levels(self, classes: Classes, wanted: Collection[int], every_level: bool, most: int) -> list[LevelCount]:
        return statistics.moments_and_levels(self._table(classes), (), wanted, every_level, most)[1]

    def moments_and_levels(
        self, classes: Classes, wanted: Collection[int], every_level: bool, most: int
    ) -> tuple[dict[int, dict[str, Moments]], list[LevelCount]]:
        return statistics.moments_and_levels(self._table(classes), classes.roles.continuous, wanted, every_level, most)

    def count_breaches(self, classes: Classes, wanted: Collection[int], conditions: Sequence[str]) -> list[int]:
        return constraints.count_breaches(self._table(classes), wanted, conditions)

    def plan_search(self, model: Model, specs: list[SearchSpec]) -> tuple[str, list[SearchSpec]]:
        if not specs:
            return PartitionedPlan.name, []
        self._plan = self._choose_plan(model, specs, model.parameters["search"])
        return self._plan.name, self._plan.measure()

    def _choose_plan(self, model: Model, specs: list[SearchSpec], wanted: str | None) -> Plan:
        table = self._table(model.classes, model.seed)
        raised = table.keyed(table.rows(model.amounts.added))
        joined_bytes = Assembly(table, model.parameters["constraints"]).joined_bytes_sql()
        rows = table.for_search(raised, "content", f"{joined_bytes} as joined_bytes")
        broadcast = BroadcastPlan(table, raised, rows, specs)
        size, limit = broadcast.closure_bytes()
        if wanted == "broadcast" and size > limit:
            raise ResourceLimitError(
                f"search='broadcast' would send {size >> 20:,} MiB to every task, and the limit is {limit >> 20} MiB."
                " Use search='auto' or search='partitioned', which give the same rows."
            )
        if size <= limit and wanted != "partitioned":
            return broadcast
        cells = sum(spec.rows for spec in specs) * len(self._fields)
        return PartitionedPlan(table, raised, in_one_task_if_few(rows, cells), specs)

    def _plan_of(self, model: Model) -> Plan:
        self._plan = self._plan or self._choose_plan(model, list(model.search.own), model.search.plan)
        return self._plan

    def _searched_rows(self, model: Model, among_all_classes: bool) -> DataFrame:
        table = self._table(model.classes, model.seed)
        return table.for_search(table.keyed(table.rows(None if among_all_classes else model.amounts.added)))

    def sample_classes(self, model: Model, key_limits: Mapping[int, int]) -> dict[int, pa.Table]:
        assert self._plan is not None
        return self._plan.sample(key_limits)

    def measure_searches(self, model: Model, specs: list[SearchSpec], growth: float = 1.0) -> list[SearchSpec]:
        if not specs or (isinstance(self._plan, PartitionedPlan) and _are_cut_alike(specs, self._plan.specs)):
            return specs
        return measure(self._searched_rows(model, specs[0].among_all_classes), specs, growth)

    def score_by_neighbors(self, model: Model, variant: NeighborVariant) -> Scores:
        rows = self._searched_rows(model, variant.compares_all_classes)
        scores = scoring.by_neighbors(rows, list(model.search.scoring), variant)
        return self._plan_of(model).held_scores(scores, self._cache())

    def score_by_sample(self, model: Model, variant: SampleVariant) -> Scores:
        scores = scoring.by_sample(self._searched_rows(model, True), model, variant)
        return self._plan_of(model).held_scores(scores, self._cache())

    def new_rows(
        self, model: Model, weights: Weights | None, synthesis: Synthesis, for_cleaning: bool
    ) -> tuple[DataFrame, dict[int, float]]:
        log_phase(Phase.SEARCH, "Preparing the search")
        plan = self._plan_of(model)
        assembly = Assembly(plan.table, model.parameters["constraints"], synthesis.generator.has_partner)
        new = plan.new_rows(Request(dict(model.amounts.added), weights, synthesis, assembly.new_columns(for_cleaning)))
        return assembly.interpolated(new.rows, plan.keyed, new.joined_bytes), new.recalls

    def copied_rows(self, model: Model) -> DataFrame:
        table = self._table(model.classes, model.seed)
        return Assembly(table).copied(random_sampling.copies(table, model.amounts.added))

    def with_real_rows(self, model: Model, new: DataFrame | None) -> DataFrame:
        table = self._after_removals(model)
        assembly = Assembly(table)
        return assembly.output(assembly.real(table.frame), new)

    def _after_removals(self, model: Model) -> LabelledTable:
        table = self._table(model.classes, model.seed)
        targets = {cls: model.amounts.rows_after(model.classes, cls) for cls in model.amounts.removed}
        return replace(table, frame=random_sampling.survivors(table, targets)) if targets else table

    def without_real_rows(self, model: Model, new: DataFrame | None) -> DataFrame:
        assembly = Assembly(self._table(model.classes))
        return assembly.output(assembly.real(self._frame.limit(0)), new)

    def total_weights(self, model: Model, result: DataFrame | None, wanted: Collection[int]) -> dict[int, Fraction]:
        table = self._table(model.classes)
        return weight_column.totals(table if result is None else replace(table, frame=by_position(result)), wanted)

    def weighted(self, model: Model, result: DataFrame, factors: Mapping[int, float]) -> DataFrame:
        table = self._table(model.classes)
        return weight_column.scaled(table, result, weight_column.class_factor(table, factors))

    def cleaned(
        self, model: Model, new: DataFrame | None, cleaning: Cleaning, spec: SearchSpec
    ) -> tuple[DataFrame, Mapping[tuple[int, bool], int]]:
        return cleaning_search.cleaned(self._after_removals(model), model.amounts, new, cleaning, spec, self._cache())


def _are_cut_alike(specs: list[SearchSpec], measured: list[SearchSpec]) -> bool:
    """Whether they search the same rows in the same blocks, so that the sample need not be read again."""
    return len(specs) == len(measured) and all(
        one.blocks is other.blocks and one.space is other.space and one.k == other.k
        for one, other in zip(specs, measured, strict=True)
    )
