"""Roles, and every Spark type through a run."""

import pytest
from pyspark.ml.feature import StringIndexer, VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as F

from smote_enc_spark import SMOTEENC, SMOTENC
from tests.support.tables import bag, new_rows

pytestmark = pytest.mark.spark_itself

CONTINUOUS = {
    "byte": "tinyint(if(id % 2 = 0, -100, 100))",
    "short": "smallint(id)",
    "long": "if(id = 1, null, 9007199254740993 + id * 2)",
    "float": "array(float('nan'), float('-0.0'), float('inf'), null, float(0.1), float(7))[int(id % 6)]",
    "decimal": "cast(concat('12345678901234567890.', lpad(id * id * 1001, 18, '0')) as decimal(38, 18))",
}
NOMINAL = {
    "text": "array('', 'é😀', null, 'a', 'A', string(x'00'))[int(id % 6)]",
    "boolean": "if(id = 2, null, id % 2 = 0)",
    "store_ID": "9007199254740993 + id % 3",
}
PASSTHROUGH = {
    "date": "if(id % 2 = 0, date'0001-01-01', date'9999-12-31')",
    "repeated hour": "timestamp_micros(1699162200000001 + id % 2 * 3600000000)",
    "ntz": "timestamp_ntz'9999-12-31 23:59:59.999999'",
    "days": "make_dt_interval(int(id), 1, 1, 1.000001)",
    "months": "make_ym_interval(1, int(id))",
    "binary": "unhex(hex(id + 200))",
    "array": "array(id, null)",
    "map": "map(id, array(double('nan')))",
    "s.t`ruct": "named_struct('a.b', id, 'c', null)",
    "void": "null",
}
SPARK_4 = {
    "calendar": "make_interval(1, int(id))",
    "variant": "parse_json(concat('{\"a\":', id, '}'))",
    "collated": "collate(array('a', 'A')[int(id % 2)], 'UTF8_LCASE')",
}


def quoted(name):
    return "`" + name.replace("`", "``") + "`"


@pytest.mark.parametrize("search", ["broadcast", "partitioned"])
@pytest.mark.slow
def test_every_type_survives_bit_for_bit(spark, search):
    rounding = {"broadcast": "type", "partitioned": "observed"}[search]
    columns = CONTINUOUS | NOMINAL | PASSTHROUGH | (SPARK_4 if spark.version >= "4" else {})
    df = spark.range(30).selectExpr("id", *(f"{sql} as {quoted(name)}" for name, sql in columns.items()), "id < 8 as y")
    sampler = SMOTEENC(
        label_col="y", id_cols=["id"], lineage=True, nominal_rule="parent", search=search, rounding=rounding
    )
    result = sampler.fit_resample(df)
    assert result.schema.fields[1:-4] == df.schema.fields[1:]
    for role, names in {"continuous": CONTINUOUS, "nominal": NOMINAL, "passthrough": PASSTHROUGH}.items():
        assert {sampler.summary_.roles[name] for name in names} == {role}

    def as_text(frame):
        casts = {name: "decimal(30, 6)" if name == "repeated hour" else "string" for name in frame.columns}
        return [
            r.asDict()
            for r in frame.select(
                [F.col(quoted(n)).cast(t).cast("string").alias(n) for n, t in casts.items()]
            ).collect()
        ]

    source, rows = {row["id"]: row for row in as_text(df)}, as_text(result)
    assert bag({n: row[n] for n in df.columns} for row in rows if row["id"]) == bag(source.values())
    new = [row for row in rows if row["_synthetic"] == "true"]
    assert len(new) == 14
    for row in new:
        base, neighbor = source[row["_base"]], source[row["_neighbor"]]
        nearer = base if float(row["_gap"]) < 0.5 else neighbor
        for name, role in sampler.summary_.roles.items():
            assert role == "continuous" or row[name] == {"id": None, "nominal": nearer[name]}.get(role, base[name])
        start, end, value = (int(parent["decimal"].replace(".", "")) for parent in (base, neighbor, row))
        assert start != end
        if rounding == "observed":  # To a float64 these are one value, which thus repeats.
            assert row["decimal"] == nearer["decimal"]
            continue
        assert value == start + round(float(row["_gap"]) * (end - start))
        assert int(row["byte"]) == round(
            int(base["byte"]) + float(row["_gap"]) * (int(neighbor["byte"]) - int(base["byte"]))
        )
        if base["long"] and neighbor["long"]:
            assert min(base["long"], neighbor["long"]) <= row["long"] <= max(base["long"], neighbor["long"])


@pytest.mark.slow
def test_char_and_varchar_columns_of_a_table_are_nominal(spark):
    spark.sql("create table padded (c char(3), v varchar(5), y varchar(2)) using parquet")
    spark.sql("insert into padded select 'a', string(id % 2), if(id < 3, 'p', 'q') from range(9)")
    df = spark.table("padded")
    result = SMOTEENC(label_col="y").fit_resample(df)
    assert result.schema == df.schema
    assert [row.c for row in result.collect()] == ["a  "] * 12
    spark.sql("drop table padded")


def test_null_and_nan_are_levels_and_zero_has_one_sign(spark):
    values = [None, float("nan"), 0.0, -0.0, 1.5]
    df = spark.createDataFrame([(v, 1) for v in values] + [(1.5, 0)] * 10, "x double, y int")
    levels = SMOTEENC(label_col="y", categorical_features=["x"]).fit(df).encodings_[1]["x"]
    assert sorted(map(repr, levels)) == ["0.0", "1.5", "None", "nan"]


def test_several_id_columns_give_struct_parents(spark):
    df = spark.range(9).selectExpr("id as a", "string(id) as `b.c`", "double(id) as x", "id < 3 as y")
    new = new_rows(SMOTEENC(label_col="y", id_cols=["a", "b.c"], lineage=True), df)
    assert sorted((row.a, row["b.c"], row._base.a, row._base["b.c"]) for row in new) == [
        (None, None, i, str(i)) for i in range(3)
    ]


def test_indexes_stay_whole_alone_and_inside_a_vector(spark):
    df = spark.range(90).selectExpr("string(id % 4) as kind", "sqrt(id) as x", "id < 20 as y")
    indexed = StringIndexer(inputCol="kind", outputCol="index").fit(df).transform(df).drop("kind")
    assembled = VectorAssembler(inputCols=["index", "x"], outputCol="features").transform(indexed)
    sampler = SMOTEENC(label_col="y", lineage=True)
    result = sampler.fit_resample(assembled)
    new = result.where("_synthetic").collect()
    assert result.schema.fields[:4] == assembled.schema.fields
    assert set(sampler.encodings_[True]) == {"index", "features[0]"}
    assert {row["index"] for row in new} <= {0, 1, 2, 3}
    assert all(list(row.features) == [row["index"], row.x] for row in new)
    assert any(0.01 < row.x**2 % 1 < 0.99 for row in new)


@pytest.mark.slow
def test_sparse_and_null_vectors_without_metadata(spark):
    rows = [(0, None, 1), (1, Vectors.sparse(3, {0: 2.0}), 1), (2, Vectors.dense(4, 0, 0), 1)]
    df = spark.createDataFrame(rows + [(i, Vectors.dense(9, 9, 9), 0) for i in range(3, 33)], ["id", "v", "y"])
    for row in new_rows(SMOTEENC(label_col="y", id_cols=["id"], lineage=True), df):
        assert row.v is None if row._base == 0 else 2 <= row.v[0] <= 4 and list(row.v)[1:] == [0, 0]


@pytest.mark.parametrize("method", [SMOTEENC, SMOTENC])
def test_thousands_of_levels_do_not_widen_the_search(spark, method):
    sampler = method(label_col="y").fit(spark.range(15_000).selectExpr("string(id % 3000) as kind", "id < 6000 as y"))
    assert sampler.model_.search.own[0].space.width == (1 if method is SMOTEENC else 8)


@pytest.mark.slow
def test_a_thousand_columns(spark):
    columns = [f"{'string' if i % 4 == 0 else 'double'}(pmod(hash(id, {i}), 50)) as x{i}" for i in range(1000)]
    sampler = SMOTEENC(label_col="y")
    result = sampler.fit_resample(spark.range(0, 2000, 1, 2).selectExpr(*columns, "id < 300 as y"))
    assert sorted(map(tuple, result.groupBy("y").agg(F.count("x999")).collect())) == [(False, 1700), (True, 1700)]


@pytest.mark.parametrize("kind", ["float", "double"])
def test_a_label_stored_as_minus_zero_is_of_class_zero(spark, tmp_path, kind):
    label = f"{kind}(if(id < 4, '-0.0', if(id < 9, '0.0', '1.0'))) as y"
    spark.range(0, 40, 1, 10).selectExpr("double(id % 7) as x", label).write.parquet(str(tmp_path / "rows"))
    result = SMOTEENC(label_col="y").fit_resample(spark.read.parquet(str(tmp_path / "rows")))
    assert dict(result.groupBy("y").count().collect()) == {0.0: 31, 1.0: 31}


@pytest.mark.slow
def test_an_id_may_be_a_vector(spark):
    rows = [(Vectors.dense(i), float(i), i < 3) for i in range(10)]
    result = SMOTEENC(label_col="y", id_cols=["id"]).fit_resample(spark.createDataFrame(rows, ["id", "x", "y"]))
    assert sum(row.id is None for row in result.collect()) == 4
