"""The engine interface on pieces of an Arrow table. Real rows stream, and only the raised classes are held."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from smote_enc_spark.engines.arrow import assembly, statistics
from smote_enc_spark.engines.arrow.assembly import KEY, Assembly
from smote_enc_spark.engines.arrow.column_types import decoded, describe
from smote_enc_spark.engines.arrow.parents import RaisedClass
from smote_enc_spark.engines.arrow.pieces import PIECE_ROWS, Columns, Piece, Pieces
from smote_enc_spark.engines.arrow.result_size import check_result_fits_memory
from smote_enc_spark.engines.arrow.rows import LabelledTable, class_positions, feature_columns, held_hashes, taken
from smote_enc_spark.engines.arrow.search import Searched, labelled_rows, searches
from smote_enc_spark.engines.arrow.threads import in_parallel, serial_blas
from smote_enc_spark.errors import InvalidParameterError
from smote_enc_spark.method.classes import Classes, LabelCounts
from smote_enc_spark.method.cleanings import Cleaning
from smote_enc_spark.method.draws import allot_in_order
from smote_enc_spark.method.engine import Engine
from smote_enc_spark.method.generators.base import BaseBatch
from smote_enc_spark.method.held_classes import index_classes
from smote_enc_spark.method.levels import LevelCount
from smote_enc_spark.method.model import Model
from smote_enc_spark.method.moments import Moments
from smote_enc_spark.method.roles import Column, Feature, Roles
from smote_enc_spark.method.search import SearchSpec, up_to_key
from smote_enc_spark.method.synthesis import Synthesis
from smote_enc_spark.method.variants.base import NeighborVariant, SampleVariant, Scores, Weights
from smote_enc_spark.neighbors.arrays import Array, rows_by_value, slices
from smote_enc_spark.progress import Phase, log_phase

PLAN = "in memory"


class ArrowEngine(Engine):
    name = "arrow"

    def __init__(self, table: Pieces) -> None:
        super().__init__()
        self._input = table
        # What the steps of one call share.
        self._labelled: LabelledTable | None = None
        self._gathered: tuple[set[int], Columns] | None = None
        self._raised: dict[int, RaisedClass] = {}
        self._everyone: Searched | None = None

    def _table(self, classes: Classes) -> LabelledTable:
        self._labelled = self._labelled or LabelledTable(self._input, classes)
        return self._labelled

    def _rows_of(self, classes: Classes, wanted: Collection[int]) -> Columns:
        if self._gathered is None or self._gathered[0] != set(wanted):
            table = self._table(classes)
            self._gathered = set(wanted), table.gather(table.among(wanted))
        return self._gathered[1]

    def _parents(self, model: Model) -> dict[int, RaisedClass]:
        if model.amounts.added and not self._raised:
            table, columns = self._table(model.classes), self._rows_of(model.classes, model.amounts.added)
            chosen = table.among(model.amounts.added)
            self._gathered = None  # They are held in the order of their keys from here on.
            hashes = held_hashes(model.roles, columns, list(slices(len(columns[0]), PIECE_ROWS)))
            keyed = table.keyed(chosen, hashes, model.seed)
            order = np.searchsorted(np.flatnonzero(chosen), keyed.rows)  # Their positions among the gathered rows
            for cls, span in keyed.spans.items():
                self._raised[cls] = RaisedClass(cls, model.roles, keyed.keys[span], taken(columns, order[span]))
        return self._raised

    def _searched(self, model: Model, spec: SearchSpec | None = None) -> Searched:
        """The rows of this search, or else all labelled rows."""
        if spec and not spec.among_all_classes:
            return self._parents(model)[spec.cls].searched
        table = self._table(model.classes)
        self._everyone = self._everyone or Searched.of(*labelled_rows(table, table.among(None), model.seed))
        return self._everyone

    def _assembly(self, model: Model) -> Assembly:
        return Assembly(self._input.schema, model.roles)

    def columns(self) -> list[Column]:
        return list(map(describe, self._input.schema))

    def vector_sizes(self, column: int) -> tuple[int, int]:
        raise NotImplementedError("Arrow has no column of the kind 'vector'.")

    def any_true(self, column: int) -> bool:
        return any(self._input.map(lambda _, columns: pc.any(decoded(columns[column])).as_py(), [column]))

    def count_labels(self, column: int, most: int, with_checksum: bool) -> LabelCounts:
        return statistics.count_labels(self._input, column, most, with_checksum)

    def count_distinct(
        self, roles: Roles, features: Sequence[Feature], first_rows: int | None
    ) -> list[tuple[int, int]]:
        return statistics.count_distinct(self._input, [feature.column for feature in features], first_rows)

    def moments(
        self, classes: Classes, features: Sequence[Feature], wanted: Collection[int] | None
    ) -> dict[int, dict[str, Moments]]:
        def of(columns: Columns) -> list[Moments]:
            return [statistics.moments_of(columns[feature.column]) for feature in features]

        table, slots = self._table(classes), [feature.slot for feature in features]
        chosen, totals = table.among(wanted), {cls: [Moments()] * len(features) for cls in wanted or [0]}
        with serial_blas():
            if not features:
                parts: Iterable[tuple[int, list[Moments]]] = ()
            elif wanted is None:
                parts = self._input.map(
                    lambda *piece: (0, of(table.filtered(chosen, *piece))), (f.column for f in features)
                )
            else:
                rows = self._rows_of(classes, wanted)
                rows = {feature.column: rows[feature.column] for feature in features}
                shares = [
                    (cls, its[part])
                    for cls, its in rows_by_value(table.cls[chosen])
                    for part in slices(len(its), PIECE_ROWS // 2)
                ]
                parts = in_parallel(lambda share: (share[0], of(taken(rows, share[1]))), shares)
            for cls, found in parts:
                totals[cls] = list(map(Moments.__add__, totals[cls], found))
        return {cls: dict(zip(slots, found, strict=True)) for cls, found in totals.items()}

    def count_levels(self, classes: Classes, wanted: Collection[int], every_level: bool, most: int) -> list[LevelCount]:
        return statistics.count_levels(self._table(classes), wanted, every_level, most)

    def moments_and_levels(
        self, classes: Classes, wanted: Collection[int], every_level: bool, most: int
    ) -> tuple[dict[int, dict[str, Moments]], list[LevelCount]]:
        moments = self.moments(classes, classes.roles.continuous, wanted)
        return moments, self.count_levels(classes, wanted, every_level, most) if classes.roles.nominal else []

    def count_breaches(self, classes: Classes, wanted: Collection[int], conditions: Sequence[str]) -> list[int]:
        raise InvalidParameterError(
            "`constraints` are Spark SQL, so they need Spark. Pass spark.createDataFrame(table)."
        )

    def plan_search(self, model: Model, specs: list[SearchSpec]) -> tuple[str, list[SearchSpec]]:
        return PLAN, self.measure_searches(model, specs)

    def sample_classes(self, model: Model, key_limits: Mapping[int, int]) -> dict[int, pa.Table]:
        return {cls: up_to_key(raised.table, key_limits[cls]) for cls, raised in self._parents(model).items()}

    def measure_searches(self, model: Model, specs: list[SearchSpec], growth: float = 1.0) -> list[SearchSpec]:
        return [self._searched(model, s).measured(s) if s.is_worth_measuring(growth) else s for s in specs]

    def score_by_neighbors(self, model: Model, variant: NeighborVariant) -> Scores:
        scores = {}
        for spec in model.search.scoring:
            rows = self._searched(model, spec)
            is_own = rows.cls == spec.cls
            verdicts, _ = rows.judge(spec, is_own, lambda cls, neighbors: variant.score(int(cls[0]), neighbors))
            scores[spec.cls] = verdicts[is_own]
        return Scores.of_arrays(scores)

    def score_by_sample(self, model: Model, variant: SampleVariant) -> Scores:
        rows, scores = self._searched(model), {}
        for cls in model.amounts.added:
            space, count, is_own = model.spaces[cls].shared, model.classes.counts[cls], rows.cls == cls
            limits = variant.key_limits(count, model.classes.labelled - count)
            sample, own = np.flatnonzero(rows.keys <= np.where(is_own, *limits)), np.flatnonzero(is_own)
            score = variant.learn(space.metric.embed(rows.points(space, sample)), is_own[sample], rows.keys[sample])
            scores[cls] = score(rows.keys[own], space.metric.embed(rows.points(space, own)))
        return Scores.of_arrays(scores)

    def new_rows(
        self, model: Model, weights: Weights | None, synthesis: Synthesis, for_cleaning: bool
    ) -> tuple[list[Piece], dict[int, float]]:
        check_result_fits_memory(self._input, model)
        log_phase(Phase.SEARCH, "Finding the neighbours")
        self._everyone = None  # It served the estimate and the scores, and is large.
        parents, assembled = self._parents(model), self._assembly(model)
        with serial_blas():
            held, recalls = index_classes(
                model.search.own,
                lambda spec: parents[spec.cls].searched.points(spec.space),
                model.amounts.added,
                weights,
            )
        batches = searches(
            [(spec, index, amounts > 0) for spec, index, amounts in held.values()],
            lambda spec, bases, found: BaseBatch.of(spec.cls, bases, *found, held[spec.cls].amounts[bases]),
        )
        return [piece for one in batches for piece in parents[one.cls].interpolated(one, synthesis, assembled)], recalls

    def copied_rows(self, model: Model) -> list[Piece]:
        check_result_fits_memory(self._input, model)
        return [
            piece
            for cls, raised in self._parents(model).items()
            for piece in raised.copied(
                allot_in_order(model.amounts.added[cls], np.ones(len(raised.keys), np.int64)), self._assembly(model)
            )
        ]

    def with_real_rows(self, model: Model, new: list[Piece] | None) -> Pieces:
        kept = self._after_removals(model) if model.amounts.removed else None
        return self._assembly(model).result(self._table(model.classes), kept, new or [])

    def _after_removals(self, model: Model) -> Array:
        kept = np.ones(self._input.rows, bool)
        if model.amounts.removed:
            keyed = self._table(model.classes).streamed_keys(model.amounts.removed, model.seed)
            for cls, span in keyed.spans.items():
                ones = np.ones(model.classes.counts[cls], np.int64)
                kept[keyed.rows[span]] = allot_in_order(model.amounts.rows_after(model.classes, cls), ones) > 0
        return kept

    def without_real_rows(self, model: Model, new: list[Piece] | None) -> Pieces:
        return self._assembly(model).result(self._table(model.classes), np.zeros(self._input.rows, bool), new or [])

    def total_weights(self, model: Model, result: Pieces | None, wanted: Collection[int]) -> dict[int, Fraction]:
        label, (weight,) = model.roles.label, model.roles.positions("weight")

        def sums(_: int, columns: Columns) -> dict[int, Fraction]:
            groups = rows_by_value(class_positions(columns[label], model.classes.labels))
            return {cls: statistics.moments_of(columns[weight].take(rows)).total for cls, rows in groups}

        parts = list((result or self._input).map(sums, [label, weight]))
        return {cls: sum((part.get(cls, Fraction(0)) for part in parts), Fraction(0)) for cls in wanted}

    def weighted(self, model: Model, result: Pieces, factors: Mapping[int, float]) -> Pieces:
        return assembly.weighted(result, model.classes, factors)

    def cleaned(
        self, model: Model, new: list[Piece] | None, cleaning: Cleaning, spec: SearchSpec
    ) -> tuple[Pieces, Mapping[tuple[int, bool], int]]:
        self._everyone = None
        table, kept = self._table(model.classes), self._after_removals(model)
        chosen, new = kept & table.among(None), new or []
        parts = [labelled_rows(table, chosen, model.seed), *in_parallel(partial(_new_for_search, model), new)]
        keys, classes, features = zip(*parts, strict=True)
        rows = Searched.of(np.concatenate(keys), np.concatenate(classes), pa.concat_tables(features))
        marks, nearest = rows.judge(spec, np.ones(len(rows.keys), bool), cleaning.marks)
        removed = np.empty(len(rows.keys), bool)
        removed[rows.order] = cleaning.removes(marks > 0, nearest) & ~np.isin(rows.cls, list(model.amounts.skipped))

        by_part = np.split(removed, np.cumsum(list(map(len, keys)))[:-1])
        counts: Counter[tuple[int, bool]] = Counter()
        for number, (cls, gone) in enumerate(zip(classes, by_part, strict=True)):
            counts += Counter({(its, number > 0): len(found) for its, found in rows_by_value(cls[gone])})
        kept[chosen] = ~by_part[0]
        new = [_without(piece, gone) for piece, gone in zip(new, by_part[1:], strict=True)]
        return self._assembly(model).result(table, kept, new), counts


def _new_for_search(model: Model, piece: Piece) -> tuple[Array, Array, pa.Table]:
    columns = piece.read(range(len(model.roles.columns)))
    classes = class_positions(columns[model.roles.label], model.classes.labels)
    return columns[KEY].to_numpy(), classes, pa.table(feature_columns(model.roles, columns))


def _without(piece: Piece, gone: Array) -> Piece:
    rows = np.flatnonzero(~gone)
    return Piece(len(rows), lambda positions: taken(piece.read(positions), rows))
