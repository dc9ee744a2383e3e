import pytest

from smote_enc_spark import (
    InvalidInputError,
    InvalidParameterError,
    ResourceLimitError,
)
from smote_enc_spark.method.column_names import may_name_a_code
from smote_enc_spark.method.roles import Column
from tests.support.faults import raises_with
from tests.support.plain_values import roles_of


@pytest.mark.parametrize(
    ("column", "role"),
    [
        ("s:text", "nominal"),
        ("b:boolean", "nominal"),
        ("id:integer", "nominal"),
        ("Zip_Code:integer", "nominal"),
        ("paid:integer", "continuous"),
        ("rate_code:float", "continuous"),
        ("fee:decimal", "continuous"),
        ("day:date", "passthrough"),
        ("tags:other", "passthrough"),
        ("_synthetic:boolean", "lineage"),
        ("_gap:float", "continuous"),
    ],
)
def test_a_column_gets_its_role_from_its_type_and_name(column, role):
    assert list(roles_of(f"{column} y:text").by_name.values()) == [role, "label"]


@pytest.mark.parametrize(
    "name", ["CustomerID", "patient_nbr", "ZIPCode", "zip", "home postcode", "date.KEY", "store-id", "caféId", "x1Id"]
)
def test_an_integer_is_nominal_if_its_last_word_names_a_code(name):
    assert roles_of([Column(name, "integer", "int"), Column("y", "text", "string")]).by_name[name] == "nominal"


@pytest.mark.parametrize("name", ["PAID", "Bid", "isValid", "monkey", "code_lines", "idCount", "unzip", "_", ""])
def test_an_integer_is_continuous_if_it_does_not(name):
    assert roles_of([Column(name, "integer", "int"), Column("y", "text", "string")]).by_name[name] == "continuous"


def test_other_names_only_hint_at_a_code():
    hints = ["RepNumber", "id_store", "status", "userid", "CUSTOMERID", "zip5", "zipcode"]
    assert list(filter(may_name_a_code, [*hints, "prepaid", "invalid", "grid", "number_of_cars"])) == hints


def test_beside_feature_cols_all_undeclared_columns_are_passthrough():
    declared = {"feature_cols": ["a", "s", "day"], "categorical_features": ["day", "n"], "id_cols": ["id"]}
    roles = roles_of(
        "a:float s:text day:date n:integer id:integer b:float v:vector _synthetic:boolean y:text", **declared
    )
    assert (
        " ".join(roles.by_name.values())
        == "continuous nominal nominal nominal id passthrough passthrough lineage label"
    )


def test_declared_roles_override_names_and_types():
    declared = {"categorical_features": ["paid"], "continuous_features": ["n_id"], "passthrough_cols": ["s"]}
    roles = roles_of("paid:integer n_id:integer s:text y:text", **declared)
    assert list(roles.by_name.values()) == ["nominal", "continuous", "passthrough", "label"]


def test_each_element_of_a_vector_is_a_feature_and_nominal_where_it_is_marked():
    columns = [Column("v", "vector", "vector", frozenset([1])), Column("y", "text", "string")]
    found = [(feature.name, feature.is_nominal) for feature in roles_of(columns).features]
    assert found == [("v[0]", False), ("v[1]", True), ("v[2]", False)]
    assert len(roles_of(columns, categorical_features=["v"]).nominal) == 3


@pytest.mark.parametrize(
    ("columns", "options", "expected_class", "values"),
    [
        ("x:float", {"label_col": "Y"}, InvalidParameterError, ["'Y'", "'y'"]),
        ("x:float x:float z:text z:text", {}, InvalidInputError, ["'x'", "'z'"]),
        (
            "x:float",
            {"id_cols": ["x"], "passthrough_cols": ["x"]},
            InvalidParameterError,
            ["id_cols", "passthrough_cols"],
        ),
        ("x:float", {"id_cols": ["x"]}, InvalidInputError, ["RandomOverSampler"]),
        (" ".join(f"x{i}:float" for i in range(2001)), {}, ResourceLimitError, ["2,001", "2,000"]),
        (
            "x:text z:text",
            {"continuous_features": ["x", "z"], "id_cols": ["absent"]},
            InvalidParameterError,
            ["'x'", "'z'", "'absent'"],
        ),
        ("x:float _Gap:float", {"lineage": True}, InvalidInputError, ["'_Gap'"]),
        ("x:float", {"feature_cols": ["y"]}, InvalidParameterError, ["label_col", "feature_cols"]),
        ("x:float", {"feature_cols": ["X"]}, InvalidParameterError, ["'x'"]),
        ("d:date", {"feature_cols": ["d"]}, InvalidParameterError, ["categorical_features"]),
        ("a:array", {}, InvalidInputError, ["'a'", "array_to_vector"]),
        ("a:array", {"continuous_features": ["a"]}, InvalidParameterError, ["array_to_vector"]),
        ("x:float", {"passthrough_cols": ["x"]}, InvalidInputError, ["passthrough_cols"]),
        ("v:vector", {"sizes": (2134, 2134)}, ResourceLimitError, ["'v'", "VectorSlicer"]),
        ("v:vector w:vector", {"sizes": (2, 3)}, InvalidInputError, ["'v'", "'w'", 2, 3]),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_bad_columns_are_refused_with_their_cause(columns, options, expected_class, values):
    def check():
        roles = roles_of(f"{columns} y:text", **options)
        roles.lineage_to_add()
        roles.refuse_unless_searchable()

    with raises_with(expected_class, *values):
        check()
