"""Spark and Arrow give the same rows and types, bit for bit."""

from contextlib import contextmanager
from datetime import date, datetime, timezone
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.public_tables import TABLES
from smote_enc_spark import SMOTEENC, SMOTENC, RandomOverSampler, RandomUnderSampler
from smote_enc_spark.engines.arrow import hashes, pieces
from smote_enc_spark.engines.spark.table.columns import by_position, level_sql
from smote_enc_spark.engines.spark.table.keys import content_sql
from smote_enc_spark.method.roles import Feature
from tests.support.commands import printed
from tests.support.tables import bag, saved_rows

ROWS = 240
TEXTS = ["", " ", "a", "A", "é", "e\u0301", "上海", "😀", "\0", *("x" * size for size in (4, 7, 8, 31, 32, 45, 100))]
FLOATS = [0.0, -0.0, np.nan, np.inf, -np.inf, 1e-3, 1e7, 1e-5, 123456.789, 1e-40, -3e30]
TIMES = [datetime(1969, 12, 31, 23, 59, 59, 999000), datetime(2024, 3, 31, 2, 30), datetime(9999, 12, 31)]
# Each flat type, with its awkward values.
AWKWARD = {
    **{
        pa.from_numpy_dtype(kind): [0, np.iinfo(kind).min, np.iinfo(kind).max]
        for kind in map(np.dtype, ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
    },
    pa.float32(): FLOATS,
    pa.float64(): [*FLOATS, 5e-324, 1e90],
    pa.decimal128(9, 2): [Decimal(text) for text in ("0", "-9999999.99", "0.07")],
    pa.decimal128(38, 5): [Decimal(text) for text in ("0", "-0.00128", "0.00128", "9" * 33, "-" + "9" * 33)],
    pa.bool_(): [True, False],
    pa.string(): TEXTS,
    pa.binary(): [text.encode() for text in TEXTS],
    pa.date32(): [date(1582, 10, 15), date(1969, 12, 31), date(9999, 12, 31)],
    pa.timestamp("ms"): TIMES,
    pa.timestamp("us", "Asia/Tokyo"): [time.replace(tzinfo=timezone.utc) for time in TIMES[:2]],
}
LABELS = [
    pa.array(["big", "mid", "few", " ", None]),
    pa.array([0, -1, 7, None, None], pa.int16()),
    pa.array([0.1, 0.0, 2.5, np.nan, None], pa.float32()),
    pa.array([Decimal("1.5"), Decimal("2.5"), Decimal("0.0"), None, None]),
]
CHOICES = {
    "variant": ["regular", "borderline", "adasyn", "svm", "deterministic"],
    "cleaning": [None, "enn", None, "tomek"],
    "nominal_rule": ["base", "vote", "parent", "crossover"],
    "rounding": ["observed", "type"],
    "scaling": ["standard", "none"],
    "generator": ["interpolation", "crossover"],
    "gap": ["row", "feature"],
    "association": ["chi", "woe", "residual"],
    "k_neighbors": [1, 5, 40],
    "sampling_strategy": ["auto", 0.6, "150%"],
    "max_ratio": [None, 1.2],
    "weight_col": [None, "weight", "added"],
    "id_cols": [[], ["id"], ["id", "weight2"]],
    "lineage": [True, False],
    "only_new": [False, False, True],
    "random_state": [0, -(2**63), 12345],
}


def column(rng, type):
    """Nulls and awkward values, and for numbers also ordinary ones."""
    values = [[*AWKWARD[type], None][at] for at in rng.integers(len(AWKWARD[type]) + 1, size=ROWS)]
    if pa.types.is_integer(type) or pa.types.is_floating(type) or pa.types.is_decimal(type):
        number = int if pa.types.is_integer(type) else float if pa.types.is_floating(type) else "{:.2f}".format
        ordinary = [
            Decimal(text) if isinstance(text := number(value), str) else text for value in rng.uniform(0, 120, ROWS)
        ]
        values = [odd if rng.random() < 0.2 else usual for odd, usual in zip(values, ordinary, strict=True)]
    return pa.array(values, type)


def random_table(rng):
    classes = rng.choice(5, ROWS, p=[0.58, 0.25, 0.13, 0.02, 0.02])
    columns = {f"{type}.{at}": column(rng, type) for at, type in enumerate(AWKWARD)}
    columns |= {"signal": rng.normal(2 * classes), "y": LABELS[rng.integers(len(LABELS))].take(classes)}
    columns |= {name: rng.integers(1, 9, ROWS) for name in ("id", "weight", "weight2")}
    return pa.table(columns).take(np.r_[:ROWS, rng.integers(ROWS, size=30)])  # Some rows repeat.


def random_sampler(seed, rng, table):
    """Samplers, variants and cleanings go round with the seed, so that few seeds cover them all."""
    method = [SMOTEENC, SMOTENC, SMOTEENC, RandomOverSampler, SMOTEENC, SMOTENC, RandomUnderSampler][seed % 7]
    names = [name for name in table.column_names[: len(AWKWARD)] if not name.startswith("binary")]
    while True:
        options = {name: values[rng.integers(len(values))] for name, values in CHOICES.items()}
        options |= {name: CHOICES[name][seed % len(CHOICES[name])] for name in ("variant", "cleaning")}
        roles = rng.choice(["default", "nominal", "passthrough"], len(names), p=[0.5, 0.2, 0.3])
        options["categorical_features"] = [name for name, role in zip(names, roles, strict=True) if role == "nominal"]
        options["passthrough_cols"] = [name for name, role in zip(names, roles, strict=True) if role == "passthrough"]
        if method is RandomUnderSampler:
            options["sampling_strategy"] = 0.8
        try:
            return method(label_col="y", **{name: options[name] for name in options.keys() & method.parameters()})
        except ValueError:  # Some parameters exclude each other.
            continue


@contextmanager
def set_session_time_zone(spark, time_zone):
    previous_time_zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", time_zone)
    try:
        yield
    finally:
        spark.conf.set("spark.sql.session.timeZone", previous_time_zone)


def test_the_hashes_are_sparks(spark, tmp_path):
    table = pa.table({str(at): column(np.random.default_rng(at), type) for at, type in enumerate(AWKWARD)})
    pq.write_table(table, tmp_path / "in.parquet")
    df = by_position(spark.read.parquet(str(tmp_path / "in.parquet")))
    contents = df.selectExpr(*(content_sql(df.schema.fields, range(at + 1)) for at in range(len(AWKWARD)))).collect()
    for at, expected in enumerate(zip(*contents, strict=True)):
        assert hashes.content_hashes(table.to_batches()[0].columns[: at + 1]).tolist() == list(expected), table[at].type

    nominal = [at for at, type in enumerate(AWKWARD) if type != pa.binary()]
    features = [
        Feature("", at, None, True, "float" if pa.types.is_floating(table[at].type) else "text") for at in nominal
    ]
    with set_session_time_zone(spark, "UTC"):  # The next test covers other zones.
        texts = df.toDF(*(f"f{at}" for at in range(len(AWKWARD)))).selectExpr(*map(level_sql, features)).collect()
    for at, expected in zip(nominal, zip(*texts, strict=True), strict=True):
        found, codes = hashes.levels(table[at].chunk(0))
        assert found.take(codes).to_pylist() == list(expected)


def test_nominal_timestamp_gives_same_rows_and_local_level_names_outside_utc(spark, tmp_path):
    times = [datetime(2024, month, 1, 12, tzinfo=timezone.utc) for month in (1, 7)]
    row_indices = np.arange(40)
    table = pa.table({"x": row_indices / 7, "time": pa.array(times).take(row_indices % 3 % 2), "y": row_indices < 10})
    pq.write_table(table, tmp_path / "in.parquet")
    sampler = SMOTEENC(label_col="y", categorical_features=["time"], nominal_rule="vote")
    pq.write_table(sampler.fit_resample(table), tmp_path / "out.parquet")
    utc_levels = sampler.encodings_[True]["time"]
    with set_session_time_zone(spark, "America/New_York"):
        rows = sampler.fit_resample(spark.read.parquet(str(tmp_path / "in.parquet"))).collect()
    assert bag(rows) == bag(spark.read.parquet(str(tmp_path / "out.parquet")).collect())
    assert sampler.encodings_[True]["time"] == {
        "2024-01-01 07:00:00": utc_levels["2024-01-01 12:00:00"],
        "2024-07-01 08:00:00": utc_levels["2024-07-01 12:00:00"],
    }


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=pytest.mark.slow if seed else ()) for seed in range(14)])
def test_any_flat_table_and_parameters_give_the_same_rows_and_summary(spark, tmp_path, seed, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_ROWS", 50)
    rng = np.random.default_rng(seed)
    table = random_table(rng)
    sampler = random_sampler(seed, rng, table)
    pq.write_table(table, tmp_path / "in.parquet")
    on_spark = sampler.fit_resample(spark.read.parquet(str(tmp_path / "in.parquet")))
    expected, summary, encodings = bag(on_spark.collect()), sampler.summary_, repr(sampler.encodings_)
    sampler.unpersist()

    in_memory = sampler.fit_resample(table.take(rng.permutation(len(table))))
    pq.write_table(in_memory, tmp_path / "out.parquet")
    read_back = spark.read.parquet(str(tmp_path / "out.parquet"))
    assert read_back.dtypes == on_spark.dtypes
    assert bag(read_back.collect()) == expected
    assert (sampler.summary_.classes, sampler.summary_.notes) == (summary.classes, summary.notes)
    assert repr(sampler.encodings_) == encodings


def through_both_commands(spark, folder, *flags):
    found = []
    for engine in ("spark", "arrow"):
        assert f"engine: {engine}" in printed(["resample", *flags, "--output", folder / engine, "--engine", engine])
        found.append(saved_rows(folder / engine))
    assert found[0][0] == found[1][0]
    assert found[0][1].equals(found[1][1])
    assert spark.read.parquet(str(folder / "spark")).dtypes == spark.read.parquet(str(folder / "arrow")).dtypes


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_partitioned_folder_gives_the_same_output(spark, tmp_path, seed):
    table = random_table(np.random.default_rng(seed))
    for at, folder in enumerate(
        ["day=2024-01-31/shop=a%20b/n=1", "day=2024-02-01/shop=7/n=__HIVE_DEFAULT_PARTITION__"]
    ):
        (tmp_path / "in" / folder).mkdir(parents=True)
        part = table[at * 150 :][:150].drop(["weight2"] * at)
        pq.write_table(part, tmp_path / "in" / folder / "rows.parquet", use_deprecated_int96_timestamps=bool(seed))
    through_both_commands(spark, tmp_path, "--input", tmp_path / "in", "--label-col=y", "--id-cols=id", "--lineage")


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in TABLES if name not in ("covtype", "credit_card_authors")])
def test_a_public_table_gives_the_same_output_from_its_csv(spark, shared, tmp_path, name):
    table = TABLES[name]
    flags = ["--input", shared / "data" / f"{name}.csv.gz", "--label-col", table.label, "--skip-small-classes"]
    flags += ["--no-header"] * (not table.has_header) + [f"--id-cols={','.join(table.ids)}"] * bool(table.ids)
    through_both_commands(spark, tmp_path, *flags)
