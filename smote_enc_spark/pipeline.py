"""Algorithm 1 of the SMOTE-ENC paper (Mukherjee and Khushi 2021), once, over any engine.

The comments that start with `>` give the paper's lines. Its "minority" is here each class that is to be raised.
Names in other comments lie under `method/`, but for `neighbors/`.
"""

from dataclasses import replace

from smote_enc_spark.method.amounts import decide_additions
from smote_enc_spark.method.classes import Classes
from smote_enc_spark.method.constraints import refuse_broken_constraints
from smote_enc_spark.method.encoding import Encoding, median_std
from smote_enc_spark.method.engine import Engine, Rows
from smote_enc_spark.method.model import Model
from smote_enc_spark.method.parts import Parts
from smote_enc_spark.method.planning import gather_statistics, observe_classes, plan_searches
from smote_enc_spark.method.spaces import class_space


def fit(engine: Engine, classes: Classes, parts: Parts, encoding: Encoding) -> Model:
    """`classes` holds the columns' roles and the class counts, which every sampler starts from."""
    # > Input: n%, the amount of oversampling, and k, the number of neighbours.
    amounts = decide_additions(classes, parts.parameters, k=parts.parameters["k_neighbors"], least_rows=2)
    refuse_broken_constraints(engine, classes, amounts.added, parts.parameters["constraints"])
    statistics = gather_statistics(engine, classes, amounts, parts, encoding)

    spaces = {}
    for cls, moments in statistics.moments.items():
        # > t is the number of minority rows and s that of all rows. ir = t/s.
        t, s = classes.counts[cls], classes.labelled
        # > m is the median of the continuous features' standard deviations. With c = 0 such features it is 1.
        m = median_std(column.std for column in moments.values())
        values = {}
        # > For each nominal feature, and each of its levels l:
        for slot, levels in statistics.levels.items():
            # > e rows have l, and o of them are of the minority.
            e, o = levels.everywhere, levels.observed(cls)
            # > e′ = e·ir, χ = (o − e′)/e′, and l becomes χ·m.
            # That is `chi` and `ByAssociation.values` in `encoding.py`.
            values[slot] = encoding.values(o, e, t, s, m)
        spaces[cls] = class_space(classes, cls, statistics, m, values, encoding, parts.parameters["scaling"])

    model = Model.of(parts.parameters, classes, amounts, spaces, parts.seed)
    model = replace(model, search=plan_searches(engine, model, parts))
    return replace(model, observed=observe_classes(engine, model))  # for the rounding, which the paper lacks


def resample(engine: Engine, model: Model, parts: Parts) -> tuple[Rows, Model]:
    """The balanced table. The model comes back with what only this step can count, such as the rows cleaned."""
    new = None
    if model.amounts.added:
        # > Apply SMOTE(t, n, k).
        # 1. Bases: each row equally often (`draws.allot`), unless a variant weights the rows.
        weights, base_counts = parts.variant.weigh(engine, model)
        # 2. The k nearest neighbours of each base, by the encoded distance (`neighbors/index.py`).
        # 3. For each new row a partner among them, and a gap (`Variant.choose_partners`).
        # 4. Its continuous values: base + gap × (partner − base) (`generators/interpolation.py`), then rounded.
        # > A nominal value is the one that most of the neighbours have.
        # That is `generators.nominal_rules.Vote`, which `published` chooses. By default it is the base's.
        # > Inverse-encode the levels.
        # There is nothing to invert: each rule copies a real row's value, which travels beside its number.
        synthesis = parts.synthesis(model, base_counts)  # steps 3 and 4, and the levels
        new, recalls = engine.new_rows(model, weights, synthesis, for_cleaning=parts.cleaning is not None)
        model = model.having_found(base_counts=base_counts, recalls=recalls)
    if parts.cleaning:
        return parts.cleaning.apply(engine, model, new)
    return result(engine, model, new), model


def result(engine: Engine, model: Model, new: Rows | None) -> Rows:
    return engine.without_real_rows(model, new) if model.parameters["only_new"] else engine.with_real_rows(model, new)
