"""pandas, Polars, Arrow and NumPy go in, and the same kind comes out."""

import subprocess
import sys
from collections import Counter
from datetime import date, datetime, time, timezone
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from imblearn.pipeline import Pipeline
from imblearn.utils import estimator_checks
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import OneHotEncoder

from smote_enc_spark import (
    SMOTE,
    SMOTEENC,
    SMOTENC,
    InvalidInputError,
    InvalidParameterError,
    NotFittedError,
    RandomOverSampler,
    RandomUnderSampler,
)
from smote_enc_spark.engines.arrow import pieces
from tests.conftest import ROOT
from tests.support.faults import raises_with
from tests.support.tables import bag, clouds

ROWS = 60
RNG = np.random.default_rng(0)
STEPS = RNG.permutation(ROWS)
COMMON = {"id": np.arange(ROWS) + 2**60, "x": RNG.normal(size=ROWS), "y": np.arange(ROWS) % 4 == 0}
requires_view_types = pytest.mark.skipif(not hasattr(pa, "string_view"), reason="this pyarrow has no view types")


@pytest.fixture(autouse=True)
def several_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_ROWS", 25)


def cycled(*values):
    return [values[step % len(values)] for step in STEPS]


def every_pandas_dtype():
    times = pd.to_datetime(STEPS * 10**15 + 1)
    columns = {
        "float32": np.float32(STEPS),
        "uint64": STEPS.astype(np.uint64) + np.uint64(2**63),
        "Int64": pd.array(cycled(2**62 + 1, None, 5), "Int64"),
        "boolean": pd.array(cycled(True, None, False), "boolean"),
        "string": pd.array(cycled("a", None), "string"),
        "arrow": pd.array(cycled(1.5, None, 7.0), "double[pyarrow]"),
        "text": pd.Series(cycled("a", np.nan, "é"), dtype=object),
        "objects": pd.Series(cycled([1, 2], {"a": 1}, None), dtype=object),
        "dates": cycled(date(2024, 1, 1), None),
        "decimals": cycled(Decimal("1.10"), Decimal("7.25")),
        "clock": cycled(time(1), time(2)),
        "grade": pd.Categorical(cycled(9, 1, None), [9, 5, 1], ordered=True),
        "band": pd.cut(STEPS, 3),
        "nanoseconds": times,
        "zoned": times.tz_localize("UTC").tz_convert("Asia/Tokyo"),
        "wait": pd.to_timedelta(STEPS),
        "month": pd.period_range("2020-01", periods=ROWS, freq="M"),
        "nothing": [None] * ROWS,
        7: pd.arrays.SparseArray(cycled(0.0, 0.0, 2.0), fill_value=0),
    }
    return pd.DataFrame(COMMON | columns).set_axis(STEPS)


@pytest.mark.parametrize("method", [SMOTEENC, RandomOverSampler])
def test_pandas_keeps_its_dtypes_and_its_real_rows_come_first(method):
    df, sampler = every_pandas_dtype(), method(label_col="y", id_cols=["id"], lineage=True)
    before = df.copy()
    result = sampler.fit_resample(df)
    expected = df.astype({"id": "Int64"}).reset_index(drop=True)
    pd.testing.assert_frame_equal(result.iloc[:ROWS, :-4], expected, check_exact=True)
    assert result["y"].value_counts().tolist() == [45, 45]
    new = result[ROWS:]
    copied = ["text", "objects", "grade", "band", "nanoseconds", "zoned", "wait", "month", "clock"]
    bases = expected.set_index("id").loc[new["_base"], copied].set_axis(new.index)
    pd.testing.assert_frame_equal(new[copied], bases, check_column_type=False)
    assert new["id"].isna().all()
    assert [sampler.summary_.roles[name] for name in ("grade", "band", "wait")] == ["nominal", "nominal", "passthrough"]
    result.iloc[:, 1:3] = result.iloc[::-1, 1:3].to_numpy()
    pd.testing.assert_frame_equal(df, before)


@pytest.mark.parametrize(
    "objects",
    [
        (date(2020, 1, 1), datetime(2020, 1, 2, 13, 5)),
        (datetime(2020, 1, 1), datetime(2020, 1, 1, tzinfo=timezone.utc)),
        (pd.Timestamp(123),),
        (UUID(int=1), UUID(int=2)),
    ],
)
def test_objects_come_back_as_they_were(objects):
    df = pd.DataFrame(COMMON).assign(odd=pd.Series(cycled(*objects), dtype=object))
    assert set(map(repr, SMOTEENC(label_col="y", id_cols=["id"]).fit_resample(df)["odd"])) == set(map(repr, objects))


def test_missing_labels_in_a_list_are_no_class_and_a_result_can_be_changed():
    X = pd.DataFrame({"x": COMMON["x"], "kind": pd.Categorical(cycled("a", "b"))})
    features, labels = RandomUnderSampler().fit_resample(X, [np.nan] * 8 + ["a"] * 12 + ["b"] * 40)
    assert Counter(map(repr, labels)) == {"nan": 8, "'a'": 12, "'b'": 12}
    features.loc[0] = features.loc[1]
    assert type(RandomUnderSampler().fit_resample(X, pd.Categorical(COMMON["y"]))[1]) is pd.Categorical


def test_a_categorical_that_is_declared_continuous_is_interpolated():
    df = pd.DataFrame({"size": pd.Categorical(STEPS * 10), "y": COMMON["y"]})
    result = SMOTE(label_col="y", continuous_features=["size"], rounding="type").fit_resample(df)
    assert result["size"].dtype == np.int64
    assert (result["size"] % 10).any()


def test_polars_and_arrow_keep_their_types_and_give_the_rows_of_pandas():
    columns = COMMON | {"kind": cycled("a", "b", None), "n": STEPS.astype(np.uint8), "tags": cycled([1], [2, 3])}
    sampler = SMOTEENC(label_col="y", id_cols=["id"])
    table = pa.table(columns)
    expected = sampler.fit_resample(table)
    assert expected.schema == table.schema
    assert expected[:ROWS].equals(table)
    assert sampler.fit_resample(table.to_batches()[0]).to_pylist() == expected.to_pylist()
    for kind in (pl.String, pl.Categorical, pl.Enum(["b", "a", "unused"])):
        df = pl.DataFrame(table).cast({"kind": kind})
        result = sampler.fit_resample(df)
        assert (result.schema, result.to_dicts()) == (df.schema, expected.to_pylist())
    flat = table.drop(["tags", "id"])
    sampler = SMOTEENC(label_col="y")
    assert (
        pa.Table.from_pandas(sampler.fit_resample(flat.to_pandas())).to_pylist()
        == sampler.fit_resample(flat).to_pylist()
    )


@pytest.mark.slow
def test_pandas_on_spark_stays_on_spark_and_gives_the_rows_of_pandas(spark):
    import pyspark.pandas as ps

    df, sampler = (
        pd.DataFrame(COMMON).drop(columns="id").assign(grade=pd.Categorical(cycled(9, 1, 5))),
        SMOTEENC(label_col="y"),
    )
    expected, given = sampler.fit_resample(df), ps.from_pandas(df)
    result = sampler.fit_resample(given)
    assert (type(result), sampler.summary_.engine) == (ps.DataFrame, "spark")
    assert result.dtypes.equals(given.dtypes)
    assert bag(result.to_pandas().itertuples(index=False)) == bag(expected.itertuples(index=False))


def test_features_and_labels_give_the_rows_of_the_table_with_the_label_last():
    X, y = (
        pd.DataFrame({"y": COMMON["x"], "kind": STEPS % 3}),
        pd.Series(np.where(COMMON["y"], "rare", "usual"), name="t"),
    )
    expected = SMOTENC(label_col="t", categorical_features=["kind"]).fit_resample(X.assign(t=y))
    for nominal in (["kind"], [1], np.array([False, True])):
        sampler = SMOTENC(categorical_features=nominal)
        pd.testing.assert_frame_equal(pd.concat(sampler.fit_resample(X, y), axis=1), expected)
    assert (sampler.sampling_strategy_, sampler.n_features_in_) == ({"rare": 30}, 2)
    features, labels = sampler.fit_resample(X.astype(object).to_numpy(), y.to_numpy(str))
    assert (features.tolist(), labels.tolist()) == (
        expected[["y", "kind"]].astype(object).to_numpy().tolist(),
        expected["t"].tolist(),
    )
    features, labels = sampler.fit_resample(pl.DataFrame(X), pl.Series("t", y.tolist()))
    assert features.with_columns(labels).to_dicts() == expected.to_dict("records")


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (("alpha", "beta", None), object),
        (("alpha", "beta", None), "string[python]"),
        ((b"alpha", b"beta", None), object),
        ((date(2024, 1, 1), date(1, 2, 3), None), object),
        ((datetime(2024, 1, 1, 5), datetime(1500, 2, 3), None), object),
        ((Decimal("1.10"), Decimal("7.25"), None), object),
        ((10**12, 10**13, None), object),
    ],
)
def test_pandas_result_shares_equal_objects(values, dtype):
    df = pd.DataFrame(COMMON).assign(value=pd.Series(cycled(*values), dtype=dtype))
    result = SMOTEENC(label_col="y", id_cols=["id"], passthrough_cols=["value"]).fit_resample(df)["value"]
    pd.testing.assert_series_equal(result[:ROWS], df["value"])
    assert len(set(map(id, result.to_numpy(object)))) == len(values)


def test_polars_type_check_ignores_names_of_levels_and_fields():
    status = pl.Series(cycled("Object lost", "Int128"), dtype=pl.Enum(["Object lost", "Int128"]))
    df = pl.DataFrame(COMMON).with_columns(status=status, details=pl.Series(cycled({"Object": 1}, {"Object": 2})))
    result = SMOTEENC(label_col="y", id_cols=["id"]).fit_resample(df)
    assert (result.schema, len(result)) == (df.schema, 90)
    assert result[:ROWS].equals(df)


@requires_view_types
@pytest.mark.parametrize("sampler_class", [SMOTEENC, RandomUnderSampler])
def test_arrow_table_keeps_view_types_at_any_depth(sampler_class):
    df = pl.DataFrame(COMMON).with_columns(
        y=pl.Series(np.where(COMMON["y"], "rare", "usual"), dtype=pl.Categorical),
        text=pl.Series(cycled("a", "more than twelve bytes", None)),
        data=pl.Series(cycled(b"a", None)),
        category=pl.Series(cycled("a", "b", None), dtype=pl.Categorical),
        enum=pl.Series(cycled("a", None, "b"), dtype=pl.Enum(["b", "a"])),
        tags=pl.Series(cycled(["a"], [], None), dtype=pl.List(pl.Categorical)),
        pair=pl.Series(cycled(["a", "b"], ["c", None]), dtype=pl.Array(pl.String, 2)),
        record=pl.Series(cycled({"names": ["a"]}, None)),
    )
    sampler, table = sampler_class(label_col="y", id_cols=["id"]), pa.table(df)
    result = sampler.fit_resample(table)
    assert result.schema.equals(table.schema, check_metadata=True)
    assert result.to_pylist() == sampler.fit_resample(df).to_dicts()

    mappings = pa.array(cycled([("a", "b")], None), pa.map_(pa.string_view(), pa.string_view()))
    result = sampler.fit_resample(table.append_column("mapping", mappings))["mapping"]
    assert (result.type, set(map(repr, result.to_pylist()))) == (mappings.type, {"[('a', 'b')]", "None"})


@requires_view_types
def test_pandas_keeps_view_dtypes():
    def convert(arrow_type):
        columns = {"kind": cycled("a", "b", None), "y": np.where(COMMON["y"], "rare", "usual").tolist()}
        arrays = {name: pd.arrays.ArrowExtensionArray(pa.array(values, arrow_type)) for name, values in columns.items()}
        return pd.DataFrame({"x": COMMON["x"], **arrays})

    sampler, df = SMOTEENC(label_col="y"), convert(pa.string_view())
    expected = pa.table(sampler.fit_resample(convert(pa.string()))).to_pylist()
    features_and_target = sampler.fit_resample(df[["x", "kind"]], df["y"])
    for result in (sampler.fit_resample(df), pd.concat(features_and_target, axis=1)):
        assert result.dtypes.equals(df.dtypes)
        assert pa.table(result).to_pylist() == expected


@requires_view_types
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_target_keeps_view_type(dtype):
    target = pa.table(pl.DataFrame({"y": pl.Series(np.where(COMMON["y"], "rare", "usual"), dtype=dtype)}))["y"]
    for labels in (target, target.chunk(0)):
        result = SMOTE().fit_resample(COMMON["x"][:, None], labels)[1]
        assert (type(result), result.type) == (type(labels), labels.type)
        assert result.to_pylist() == labels.to_pylist() + ["rare"] * 30


@pytest.mark.parametrize(
    ("arguments", "parameters", "error_class", "values"),
    [
        ((np.zeros((4, 2)),), {}, InvalidInputError, ["ndarray"]),
        ((pl.LazyFrame(COMMON),), {"label_col": "y"}, InvalidInputError, ["LazyFrame", "collect()"]),
        ((pd.DataFrame(COMMON),), {}, InvalidParameterError, ["label_col"]),
        (
            (pd.DataFrame(COMMON).assign(s=cycled(1, "a"), t=cycled(1.5, True)),),
            {"label_col": "y"},
            InvalidInputError,
            ["'s'", "'t'"],
        ),
        ((pd.DataFrame(COMMON),), {"label_col": "y", "constraints": "x > 0"}, InvalidParameterError, ["constraints"]),
        ((pd.DataFrame(COMMON)[:0],), {"label_col": "y"}, InvalidInputError, ["label_col"]),
        (
            (pl.DataFrame(COMMON).with_columns(pl.Series(name, [object()] * ROWS, pl.Object) for name in "st"),),
            {"label_col": "y"},
            InvalidInputError,
            ["'s'", "'t'", "Object"],
        ),
        (
            (pa.table({"r": pc.run_end_encode([1, 1]), "s": pc.run_end_encode([1, 2]), "y": [0, 1]}),),
            {"label_col": "y"},
            InvalidInputError,
            ["'r'", "'s'"],
        ),
        (
            (pd.DataFrame(COMMON).assign(id=UUID(int=1), band=pd.cut(STEPS, 3)),),
            {"label_col": "y", "id_cols": ["id", "band"], "lineage": True},
            InvalidInputError,
            ["lineage", "'id'", "'band'"],
        ),
        ((np.ma.masked_equal([[1], [2]], 1), [0, 1]), {}, InvalidInputError, ["X.filled"]),
        ((np.zeros((4, 2)), [0, 1, 1]), {}, InvalidInputError, [4, 3]),
        ((np.zeros(4), [0, 1, 1, 1]), {}, InvalidInputError, ["(4,)"]),
        ((np.zeros((4, 2)), [0, 0, 1, 1]), {"lineage": True}, InvalidParameterError, ["lineage"]),
    ],
)
def test_fit_resample_rejects_unsupported_input(arguments, parameters, error_class, values):
    with raises_with(error_class, *values):
        SMOTEENC(**parameters).fit_resample(*arguments)


@pytest.mark.skipif(not hasattr(pl, "Int128"), reason="this Polars has no Int128")
def test_polars_type_check_rejects_int128_at_any_depth():
    df = pl.DataFrame(COMMON).cast({"id": pl.Int128}).with_columns(nested=pl.concat_list(pl.struct("id")))
    with raises_with(InvalidInputError, "'id'", "'nested'", "Int128"):
        SMOTEENC(label_col="y").fit_resample(df)


@pytest.mark.parametrize("input_features", [None, ["x"]])
def test_get_feature_names_out_raises_before_fit(input_features):
    with pytest.raises(NotFittedError):
        SMOTEENC().get_feature_names_out(input_features)


def list_imblearn_checks():
    if not hasattr(estimator_checks, "estimator_checks_generator"):
        skip = pytest.mark.skip(reason="before 0.13, imbalanced-learn's checks require its private base class")
        return [pytest.param(None, None, marks=skip)]
    return [
        pytest.param(sampler, check, id=f"{method.__name__}-{check.func.__name__}")
        for method in (SMOTEENC, SMOTENC, SMOTE, RandomOverSampler, RandomUnderSampler)
        for sampler, check in estimator_checks.estimator_checks_generator(method())
    ]


@pytest.mark.parametrize(("sampler", "check"), list_imblearn_checks())
def test_imbalanced_learns_own_check(sampler, check):
    check(sampler)


@pytest.mark.parametrize("method", [SMOTEENC, RandomOverSampler, RandomUnderSampler])
def test_the_counts_that_those_checks_ask_only_of_their_own_subclasses(method):
    X, y = clouds([90, 60, 30])
    assert set(Counter(method().fit_resample(X, y)[1]).values()) == {90 if method.adds_rows else 30}
    wanted = {1: 70, 2: 80} if method.adds_rows else {1: 40, 2: 20}
    assert Counter(method(sampling_strategy=wanted).fit_resample(X, y)[1]) == {0: 90, **wanted}


@pytest.mark.slow
def test_a_grid_search_on_two_processes_tunes_k_on_strings_and_nulls():
    points, y = clouds([300, 40], width=1)
    X = pd.DataFrame(
        {"x": np.where(np.arange(340) % 9, points[:, 0], np.nan), "kind": np.resize(["a", "b", None], 340)}
    )
    encode = make_column_transformer((SimpleImputer(), ["x"]), (OneHotEncoder(), ["kind"]))
    pipeline = Pipeline([("balance", SMOTEENC()), ("encode", encode), ("model", LogisticRegression())])
    search = GridSearchCV(
        pipeline, {"balance__k_neighbors": [1, 9]}, scoring="neg_log_loss", n_jobs=2, error_score="raise"
    )
    search.fit(X, y)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert search.best_estimator_["balance"].summary_.classes[1].k == search.best_params_["balance__k_neighbors"]
    assert search.predict(X).mean() > 0.25


def test_a_table_in_memory_is_balanced_without_importing_pyspark():
    script = (
        "import sys, pyarrow as pa; from smote_enc_spark import SMOTE;"
        "SMOTE(label_col='y').fit_resample(pa.table({'x': [1, 2, 3, 4, 5], 'y': [0, 0, 0, 1, 1]}));"
        "sys.exit('pyspark' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0
