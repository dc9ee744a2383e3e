"""The paper's tables and protocol, as `benchmarks/paper.py` runs them."""

import pytest

from benchmarks import paper_protocol
from benchmarks.paper_tables import LABEL, TABLES

pytestmark = pytest.mark.slow

COUNTS = {
    "bank": [32_599, 3_519],
    "credit-card": [5_968, 500],
    "car": [1_210, 384],
    "forest": [283_301, 17_367],
    "rain": [87_906, 25_019],
}


@pytest.mark.parametrize("name", TABLES)
def test_prepared_tables_have_the_authors_class_counts(shared, name):
    assert TABLES[name].load(shared / "data")[LABEL].value_counts().tolist() == COUNTS[name]


def test_a_forest_without_oversampling_gives_the_published_car_figures(shared):
    train, test = paper_protocol.split(TABLES["car"].load(shared / "data"))
    settings = {"max_depth": 4, "max_features": 4, "min_samples_leaf": 2, "min_samples_split": 3}
    scores = paper_protocol.score(paper_protocol.fit_forest(train, 500, settings, n_jobs=1), test)
    assert [round(scores[measure], 2) for measure in ("precision", "recall", "f1")] == [87.91, 79.21, 83.33]
