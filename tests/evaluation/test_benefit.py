"""The benchmark of benefit: its arithmetic, and its tables."""

from itertools import product

import pandas as pd
import pytest

from benchmarks.benefit import LEARNERS, METHODS, RECOMMENDED, report
from benchmarks.benefit_tables import LABEL, splits


def test_the_report_gives_paired_changes_with_errors_over_tables_and_seeds():
    gains = {("adult", 0): 1, ("adult", 1): 3, ("ai4i", 0): 6, ("ai4i", 1): 6}
    rows = [
        {"method": method, "learner": learner, "table": table, "seed": seed, "f1": 0, "brier": 0}
        | {"average_precision": 10 * seed + fold + gain * (method == RECOMMENDED) - (method == "mgs-grf")}
        for method, learner, ((table, seed), gain), fold in product(METHODS, LEARNERS, gains.items(), range(2))
    ]
    text = report(pd.DataFrame(rows))
    assert f"| {RECOMMENDED} | +4.0 ± 2.0 |" in text
    assert "| adult | 5.5, +2.0 ± 1.0 |" in text
    assert "| ai4i (held out) | 5.5, +6.0 ± 0.0 |" in text
    assert "| mgs-grf | +5.0 ± 2.0 |" in text


@pytest.mark.slow
def test_a_thinned_table_has_two_percent_of_its_class_and_no_leaking_column(shared):
    train, test = splits(shared / "data", "weatherAUS", seed=0)[0]
    assert (len(train) + len(test), train[LABEL].sum() + test[LABEL].sum()) == (14_286, 286)
    assert "RISK_MM" not in train
    assert train.notna().all(axis=None)


def test_folds_do_not_follow_the_order_of_the_file(monkeypatch):
    rows = pd.DataFrame({"position": range(4000)}).assign(**{LABEL: lambda rows: rows["position"] % 20 == 0})
    monkeypatch.setattr("benchmarks.benefit_tables.load", lambda folder, name: rows)
    for _, test in splits(None, "ai4i", seed=0):
        assert test["position"].mean() == pytest.approx(2000, abs=150)
