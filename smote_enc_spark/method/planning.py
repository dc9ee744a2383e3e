"""Which statistics and which searches a run needs."""

import logging
from dataclasses import replace

from smote_enc_spark.method.amounts import Amounts
from smote_enc_spark.method.classes import Classes
from smote_enc_spark.method.draws import key_limit
from smote_enc_spark.method.encoding import Encoding
from smote_enc_spark.method.engine import Engine
from smote_enc_spark.method.frozen import FrozenDict
from smote_enc_spark.method.id_guard import must_precede_statistics, refuse_undeclared_ids
from smote_enc_spark.method.levels import MAX_LEVELS, gather_levels
from smote_enc_spark.method.model import Model
from smote_enc_spark.method.observed import ObservedValues, observe, sampled_rows
from smote_enc_spark.method.parts import Parts
from smote_enc_spark.method.search import SearchCost, Searches, SearchSpec
from smote_enc_spark.method.spaces import Statistics
from smote_enc_spark.progress import Phase, log_phase

log = logging.getLogger("smote_enc_spark")


def gather_statistics(
    engine: Engine, classes: Classes, amounts: Amounts, parts: Parts, encoding: Encoding
) -> Statistics:
    """Of the raised classes, and of the one in whose space cleaning measures. An undeclared id is refused."""
    wanted = sorted({*amounts.added, amounts.smallest(classes)} if parts.cleaning else amounts.added)
    if ids_go_first := not wanted or must_precede_statistics(classes):
        refuse_undeclared_ids(engine, classes)
    if not wanted:
        return Statistics({}, {}, {})
    log_phase(Phase.STATISTICS, "Computing m and the encoding")
    across_classes = parts.cleaning is not None or parts.variant.compares_all_classes
    continuous = classes.roles.continuous
    every_level = across_classes and encoding.needs_every_level
    moments, level_counts = engine.moments_and_levels(classes, wanted, every_level, most=MAX_LEVELS + 1)
    levels = gather_levels(classes, wanted, level_counts)
    # Between classes, a column counts even if it has no spread within one.
    flat = [f for f in continuous if across_classes and not all(moments[cls][f.slot].std for cls in wanted)]
    statistics = Statistics(moments, engine.moments(classes, flat, None)[0] if flat else {}, levels)
    if not ids_go_first:
        refuse_undeclared_ids(engine, classes, statistics)
    return statistics


def plan_searches(engine: Engine, model: Model, parts: Parts) -> Searches:
    if not (model.amounts.added or parts.cleaning):
        return Searches()
    plan, own = engine.plan_search(model, [_own_search(model, cls) for cls in model.amounts.added])
    scoring = engine.measure_searches(model, parts.variant.scoring_searches(model, own))
    priced = own + scoring
    if parts.cleaning:  # The real rows stand in for the new ones, which are not made yet.
        full, real = parts.cleaning.search(model), model.classes.labelled
        (measured,) = engine.measure_searches(model, [parts.cleaning.search(model, real)], growth=full.rows / real)
        priced.append(replace(measured, rows=full.rows))
    cost = SearchCost.of(priced)
    log.info("Plan: %s; search: %s", plan, cost)
    return Searches(plan, cost, tuple(own), tuple(scoring))


def observe_classes(engine: Engine, model: Model) -> FrozenDict[int, FrozenDict[str, ObservedValues]]:
    raised = model.amounts.added
    if not (raised and model.roles.continuous):
        return FrozenDict()
    rows = sampled_rows(model.roles, len(raised))
    samples = engine.sample_classes(model, {cls: key_limit(rows / model.classes.counts[cls]) for cls in raised})
    return FrozenDict({cls: observe(sample, model.roles) for cls, sample in samples.items()})


def _own_search(model: Model, cls: int) -> SearchSpec:
    rows, space = model.classes.counts[cls], model.spaces[cls]
    k = min(model.parameters["k_neighbors"], rows - 1)
    min_recall = model.parameters["min_recall"]
    return SearchSpec(cls, space.own, k, rows, space.row_bytes, space.long_row_bytes, min_recall=min_recall)
