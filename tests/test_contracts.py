"""The promises that every sampler keeps on both engines. CI also runs them over Spark Connect and on other versions."""

import pickle
from collections import Counter
from dataclasses import dataclass, replace

import pyarrow as pa
import pytest
from chispa import assert_df_equality
from pyspark.sql import DataFrame

from smote_enc_spark import SMOTE, SMOTEENC, SMOTENC, RandomOverSampler, RandomUnderSampler
from smote_enc_spark.engines.arrow import pieces
from smote_enc_spark.engines.arrow.column_types import describe
from smote_enc_spark.engines.spark.search import blocking
from smote_enc_spark.samplers import Sampler
from tests.support.tables import MESSY_COUNTS, MESSY_SCHEMA, arrow_table, bag, collected, messy_rows

COMMON = {"label_col": "y", "id_cols": ["id"], "lineage": True}
SAMPLERS = {
    "smote-enc": SMOTEENC(**COMMON),
    "smote-nc": SMOTENC(**COMMON, gap="feature", nominal_rule="parent"),
    "smote": SMOTE(**COMMON, passthrough_cols=["kind", "flag"], scaling="none"),
    "random-over": RandomOverSampler(**COMMON),
    "random-under": RandomUnderSampler(**COMMON),
    "crossover": SMOTEENC(**COMMON, generator="crossover", nominal_rule="crossover"),
    "borderline-woe": SMOTEENC(**COMMON, variant="borderline", association="woe"),
    "adasyn-tomek": SMOTENC(**COMMON, variant="adasyn", cleaning="tomek"),
    "svm-residual": SMOTEENC(**COMMON, variant="svm", association="residual"),
    "deterministic-enn": SMOTEENC(**COMMON, variant="deterministic", cleaning="enn"),
}
ON_SPARK_IN_MAKE_TEST = ["smote-enc", "random-under"]


@dataclass
class Run:
    sampler: Sampler
    source: DataFrame | pa.Table
    result: DataFrame | pa.Table
    rows: list

    @property
    def real(self):
        return [row for row in self.rows if not row._synthetic]

    @property
    def new(self):
        return [row for row in self.rows if row._synthetic]

    @property
    def is_on_spark(self):
        return not isinstance(self.source, pa.Table)

    @property
    def removes_rows(self):
        return isinstance(self.sampler, RandomUnderSampler) or bool(getattr(self.sampler, "cleaning", None))


def comparable(row):
    """Some versions of Spark give a bytearray for bytes."""
    return repr([bytes(value) if isinstance(value, bytearray) else value for value in row])


def saved(spark, rows, folder):
    spark.createDataFrame(rows, MESSY_SCHEMA).withMetadata("x", {"comment": "kept"}).write.parquet(str(folder / "rows"))
    return spark.read.parquet(str(folder / "rows"))


@pytest.fixture(scope="module")
def source(spark, tmp_path_factory):
    return saved(spark, messy_rows(), tmp_path_factory.mktemp("source")).coalesce(1)


@pytest.fixture(scope="module")
def shuffled(spark, tmp_path_factory):
    return saved(spark, messy_rows()[::-1], tmp_path_factory.mktemp("shuffled")).repartition(3)


@pytest.fixture(
    scope="module",
    params=[
        *(("arrow", name) for name in SAMPLERS),
        *(pytest.param(("spark", n), marks=() if n in ON_SPARK_IN_MAKE_TEST else pytest.mark.slow) for n in SAMPLERS),
    ],
    ids="-".join,
)
def run(request):
    engine, name = request.param
    sampler, source = replace(SAMPLERS[name]), request.getfixturevalue("source") if engine == "spark" else in_memory()
    result = sampler.fit_resample(source)
    assert sampler.summary_.engine == engine
    yield Run(sampler, source, result, collected(result))
    sampler.unpersist()


def in_memory():
    rows = arrow_table(messy_rows(), MESSY_SCHEMA)
    return rows.set_column(1, rows.field("x").with_metadata({"comment": "kept"}), rows["x"])


def test_columns_keep_their_names_order_types_and_metadata(run):
    if run.is_on_spark:
        assert run.result.schema.fields[:-4] == run.source.schema.fields
        added = run.result.dtypes[-4:]
    else:
        assert pa.schema(list(run.result.schema)[:-4]).equals(run.source.schema, check_metadata=True)
        added = [(column.name, column.type_name) for column in map(describe, run.result.schema)][-4:]
    assert added == [("_synthetic", "boolean"), ("_gap", "double"), ("_base", "bigint"), ("_neighbor", "bigint")]


def test_counts_are_exact_and_as_the_summary_says(run):
    counts = Counter(row.y for row in run.rows if row.y in MESSY_COUNTS)
    assert run.sampler.class_counts_ == MESSY_COUNTS
    assert counts == {c.label: c.after for c in run.sampler.summary_.classes}
    if isinstance(run.sampler, RandomUnderSampler):
        assert set(counts.values()) == {24}
    else:
        assert {c.before + c.added for c in run.sampler.summary_.classes} == {150}


def test_real_rows_are_untouched(run):
    real, source = bag(tuple(row)[:-4] for row in run.real), bag(map(tuple, collected(run.source)))
    assert real < source if run.removes_rows else real == source
    assert {tuple(row)[-3:] for row in run.real} == {(None, None, None)}


def test_unlabelled_rows_are_kept(run):
    assert Counter(row.y for row in run.rows if row.y not in MESSY_COUNTS) == {None: 1, "": 1, "  ": 1}
    assert run.sampler.summary_.unlabelled == 3


def test_new_rows_descend_from_real_rows_of_their_class(run):
    source = {row.id: row for row in collected(run.source)}
    assert bool(run.new) != isinstance(run.sampler, RandomUnderSampler)
    for row in run.new:
        base, neighbor = source[row._base], source[row._base if row._neighbor is None else row._neighbor]
        assert row.id is None
        assert row._base != row._neighbor
        assert (row.y, row.y, row.note) == (base.y, neighbor.y, base.note)
        if getattr(run.sampler, "generator", None) == "crossover":
            assert (row._gap, row._neighbor) == (None, None)
            assert row.x in {real.x for real in source.values() if real.y == row.y}
        elif None in (base.x, neighbor.x):
            assert row.x == base.x
        else:
            assert min(base.x, neighbor.x) <= row.x <= max(base.x, neighbor.x)


def test_rows_do_not_depend_on_order_partitioning_plan_or_engine(run, spark, shuffled, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_ROWS", 40)
    assert Counter(map(comparable, collected(replace(run.sampler).fit_resample(in_memory()[::-1])))) == Counter(
        map(comparable, run.rows)
    )
    if not run.is_on_spark:
        return
    monkeypatch.setattr(blocking, "SMALL_BLOCK_ROWS", 4)
    sampler = replace(run.sampler, **({"search": "partitioned"} if hasattr(run.sampler, "search") else {}))
    assert_df_equality(
        sampler.fit_resample(shuffled),
        spark.createDataFrame(run.rows, run.result.schema),
        ignore_row_order=True,
        transforms=[lambda df: df.withColumnRenamed("a.b", "ab")],
    )
    sampler.unpersist()
    assert (run.sampler.summary_.plan, sampler.summary_.plan) in [("broadcast", "partitioned"), (None, None)]
    blocks = [spec.blocks.count for spec in sampler.model_.search.own]
    assert len(blocks) == (2 if sampler.summary_.plan else 0)
    assert all(count >= 4 for count in blocks)


def test_fit_and_then_resample_give_the_same_rows_and_summary(run, shuffled):
    sampler = pickle.loads(pickle.dumps(replace(run.sampler).fit(run.source)))
    assert bag(collected(sampler.resample(shuffled if run.is_on_spark else run.source[::-1]))) == bag(run.rows)
    assert sampler.summary_ == run.sampler.summary_
    sampler.unpersist()


@pytest.mark.parametrize(
    ("id_type", "options"),
    [
        ("long", {}),
        ("int", {"search": "partitioned"}),
        ("string", {}),
        ("decimal(9, 0)", {}),
        ("long", {"cleaning": "tomek"}),
    ],
)
@pytest.mark.slow
def test_lineage_changes_no_row_where_nothing_is_joined(source, id_type, options):
    df = source.select("x", "y", source.id.cast(id_type), "kind", "flag")
    plain, traced = (SMOTEENC(label_col="y", id_cols=["id"], lineage=lineage, **options) for lineage in (False, True))
    result = plain.fit_resample(df)
    assert result.schema == df.schema
    assert bag(map(tuple, result.collect())) == bag(tuple(row)[:-4] for row in traced.fit_resample(df).collect())
    plain.unpersist()
    traced.unpersist()
