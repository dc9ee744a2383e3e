import json
import pickle
import pydoc
from decimal import Decimal

import pytest
from sklearn.base import clone

import smote_enc_spark
from smote_enc_spark import (
    SMOTE,
    SMOTEENC,
    SMOTENC,
    InvalidParameterError,
)
from smote_enc_spark.samplers import METHODS
from smote_enc_spark.summary import ClassSummary, SearchCost, Summary
from tests.conftest import ROOT
from tests.support.faults import raises_with


@pytest.mark.parametrize(
    ("keywords", "values"),
    [
        ({"k_neighbours": 3}, ["'k_neighbours'", "'k_neighbors'"]),
        ({"exclude_cols": ["a"]}, ["'passthrough_cols'?"]),
        ({"ignoreColumns": ["a"]}, ["'passthrough_cols'?"]),
        ({"categorical_cols": ["a"]}, ["'categorical_features'?"]),
        ({"target_col": "a"}, ["'label_col'?"]),
        ({"class_weight": "balanced"}, ["'weight_col'?"]),
        ({"target_ratio": 1}, ["'sampling_strategy'", "'max_ratio'"]),
        ({"seed": 1}, ["'random_state'?"]),
        ({"label_col": 3}, ["label_col", 3]),
        *(({"k_neighbors": bad}, ["k_neighbors", "1,000", bad]) for bad in (0, True, 2.5)),
        ({"scaling": "minmax"}, ["'standard'", "'none'", "'minmax'"]),
        ({"lineage": "no"}, ["lineage", "'no'"]),
        ({"min_recall": 0}, ["min_recall", 0]),
        ({"id_cols": [1.5]}, ["id_cols", 1.5]),
        *(({"sampling_strategy": bad}, ["'auto'"]) for bad in (0, 1.5, True, [], {"a": -1}, {"a": 0.5}, None, "")),
        ({"variant": "deterministic", "gap": "feature"}, ["gap='feature'"]),
        ({"variant": "deterministic", "generator": "crossover"}, ["generator='crossover'"]),
        ({"variant": "deterministic", "nominal_rule": "crossover"}, ["nominal_rule='crossover'"]),
        ({"generator": "crossover", "gap": "feature"}, ["generator='crossover'", "gap='feature'"]),
        ({"max_ratio": 0.5}, ["max_ratio", 0.5]),
        ({"only_new": True, "max_ratio": 2}, ["max_ratio", "only_new"]),
        ({"only_new": True, "cleaning": "enn"}, ["cleaning", "only_new"]),
    ],
)
def test_bad_parameters_are_refused_at_once(keywords, values):
    with raises_with(InvalidParameterError, *values):
        SMOTEENC(**{"label_col": "y", **keywords})


@pytest.mark.parametrize("method", [SMOTEENC, SMOTENC, SMOTE])
def test_published_fixes_three_parameters_and_passes_on_the_rest(method):
    letter = {"scaling": "none", "nominal_rule": "vote", "rounding": "type"}
    assert repr(method.published(label_col="y", k_neighbors=3)) == repr(method(label_col="y", k_neighbors=3, **letter))
    with raises_with(InvalidParameterError, "'vote'", "'base'"):
        method.published(label_col="y", nominal_rule="base")


def test_a_parameter_is_checked_however_it_is_set():
    sampler = SMOTEENC(label_col="y", variant="deterministic")
    sampler.sampling_strategy, sampler.id_cols = 1, "id"
    assert (repr(sampler.sampling_strategy), sampler.id_cols) == ("1.0", ("id",))
    with raises_with(InvalidParameterError, "k_neighbors"):
        sampler.k_neighbors = 0
    sampler.gap = "feature"
    with raises_with(InvalidParameterError, "'deterministic'", "'feature'"):
        sampler.set_params(k_neighbors=3)
    assert sampler.k_neighbors == 5


def test_scikit_learns_protocol_works():
    sampler = SMOTEENC(label_col="y", id_cols=["id"], sampling_strategy={"a": 5})
    assert sampler.set_params(k_neighbors=3, variant="adasyn") is sampler
    copy = clone(sampler)
    assert copy is not sampler
    assert copy.get_params(deep=True) == sampler.get_params()
    assert (copy.k_neighbors, copy.variant) == (3, "adasyn")
    with raises_with(InvalidParameterError, "'k_neighbors'"):
        sampler.set_params(k_neighbours=3)


@pytest.mark.parametrize("method", METHODS.values())
def test_dir_lists_each_sampler_and_help_explains_its_parameters(method):
    assert method.__name__ in dir(smote_enc_spark)
    shown = " ".join(pydoc.render_doc(method, renderer=pydoc.plaintext).replace("|", "").split())
    assert all(f"{name} (default" in shown and item.help in shown for name, item in method.parameters().items())


def test_undersampling_has_no_new_rows_to_give():
    with raises_with(InvalidParameterError, "RandomUnderSampler", "only_new"):
        METHODS["random-under"](label_col="y", only_new=True)


def test_a_parameter_of_another_sampler_is_refused():
    with raises_with(InvalidParameterError, "SMOTENC", "'association'"):
        SMOTENC(label_col="y", association="woe")


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("id_cols", "a, b", ("a", "b")),
        ("k_neighbors", "7", 7),
        ("cleaning", "none", None),
        ("scaling", "none", "none"),
        ("sampling_strategy", "2,", ["2"]),
    ],
)
def test_flag_text_gives_the_value_of_the_keyword(name, text, value):
    assert SMOTEENC.parameters()[name].parse(text) == value


def test_a_sampler_survives_pickling():
    sampler = SMOTEENC(label_col="y", id_cols="id", sampling_strategy={"a": 5})
    assert pickle.loads(pickle.dumps(sampler)).get_params() == sampler.get_params()


def test_every_parameter_is_documented():
    page = (ROOT / "docs/parameters.md").read_text(encoding="utf-8")
    assert [name for method in METHODS.values() for name in method.parameters() if f"| `{name}` |" not in page] == []


def test_the_summary_keeps_text_as_text():
    summary = Summary("SMOTE-ENC", [ClassSummary("<b>", 2, 3), ClassSummary(Decimal("1.5"), 5)], 0, {"<script>": "id"})
    assert "<script>" not in summary._repr_html_()
    assert "<td>&lt;b&gt;</td><td>2</td><td>3</td><td>5</td>" in summary._repr_html_()
    assert [c["label"] for c in json.loads(json.dumps(summary.to_dict()))["classes"]] == ["<b>", "1.5"]
    assert summary.to_dict()["format_version"] == 3


def test_a_long_search_is_announced_in_hours():
    assert (
        str(SearchCost(10**14, 2 * 10**14, 100_000))
        == "about 28 core-hours for 1.0e+14 comparisons, 50.0% of all pairs"
    )
