"""Roles and classes from plain values, for the tests that need no engine."""

from types import SimpleNamespace

from smote_enc_spark import SMOTEENC
from smote_enc_spark.method.classes import LabelCounts, count_classes
from smote_enc_spark.method.roles import Column, assign_roles


def parameters(**given):
    return SMOTEENC(**{"label_col": "y", **given}).get_params()


def roles_of(columns, sizes=(3, 3), **given):
    """`columns` is written as "name:kind name:kind", or is a list of them."""
    if isinstance(columns, str):
        columns = [Column(name, kind, kind) for name, kind in (item.split(":") for item in columns.split())]
    return assign_roles(columns, parameters(**given), lambda _: sizes)


def classes_of(counts):
    engine = SimpleNamespace(count_labels=lambda *_: LabelCounts(list(counts.items())))
    return count_classes(engine, roles_of("x:float y:text"), with_checksum=False)
