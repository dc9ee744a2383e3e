"""Runs the experiments of the SMOTE-ENC paper, under its authors' protocol and under that of `evaluate`.

    python -m benchmarks.paper DATA_FOLDER [--tables bank,car] [--protocols authors]

Each finished run is kept in the output folder and skipped next time. docs/results.md says where to get the data.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import paper_output, paper_protocol
from benchmarks.paper_protocol import Effort
from benchmarks.paper_tables import LABEL, TABLES
from smote_enc_spark.evaluation import evaluate
from smote_enc_spark.samplers import METHODS


def balance(rows: pd.DataFrame, method: str) -> pd.DataFrame:
    """The training rows are standardised already, as the authors' were. Levels are the integer columns."""
    if method == "none":
        return rows
    levels = list(rows.select_dtypes("integer").columns)
    sampler = METHODS[method].published(label_col=LABEL, categorical_features=levels)
    return sampler.fit_resample(rows).sort_values(list(rows.columns), ignore_index=True)


def run_authors(name: str, rows: pd.DataFrame, method: str, effort: Effort) -> dict[str, Any]:
    if method == "smote":
        rows = pd.get_dummies(rows, dtype=float)
    return paper_protocol.run(TABLES[name], rows, partial(balance, method=method), effort)


def run_fair(rows: pd.DataFrame, most_rows: int | None, n_jobs: int) -> dict[str, Any]:
    if most_rows and len(rows) > most_rows:
        rows = rows.sample(most_rows, random_state=0)
    result = evaluate(rows, label_col=LABEL, n_jobs=n_jobs)
    return {
        "rows": len(rows),
        "scores": result.scores.to_dict("list"),
        "verdict": str(result.verdict),
    }


def runs(args: argparse.Namespace) -> Iterator[tuple[str, Any]]:
    """The name of each run, and the function that makes it."""
    effort = Effort(args.trees, args.search_trees, args.n_jobs)
    for name in args.tables.split(","):
        rows = TABLES[name].load(args.data)
        print(f"{name}: {(~rows[LABEL]).sum():,} / {rows[LABEL].sum():,} rows", file=sys.stderr)
        if "authors" in args.protocols:
            for method in ("smote-enc", "smote-nc", "none", *(["smote"] if name == "forest" else [])):
                yield f"authors.{name}.{method}", partial(run_authors, name, rows, method, effort)
        if "fair" in args.protocols:
            yield f"fair.{name}", partial(run_fair, rows, args.fair_rows, args.n_jobs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the five tables")
    parser.add_argument("--out", type=Path, default=Path(".cache/paper"), help="where results are kept")
    parser.add_argument("--tables", default=",".join(TABLES), help="default: %(default)s")
    parser.add_argument("--protocols", default="authors,fair", help="default: %(default)s")
    parser.add_argument("--trees", type=int, default=500, help="trees of the authors' final forest (default: 500)")
    parser.add_argument("--search-trees", type=int, default=500, help="trees in their grid search (default: 500)")
    parser.add_argument("--fair-rows", type=int, help="sample larger tables down to this for the fair protocol")
    parser.add_argument("--n-jobs", type=int, default=-1, help="cores for scikit-learn (default: all)")
    args = parser.parse_args()
    for flag, given, known in (("--tables", args.tables, TABLES), ("--protocols", args.protocols, ("authors", "fair"))):
        if not set(given.split(",")) <= set(known):
            parser.error(f"{flag} takes any of {','.join(known)}")

    args.out.mkdir(parents=True, exist_ok=True)
    for name, make in runs(args):
        path = args.out / f"{name}.json"
        if not path.exists():
            print(f"Running {name}", file=sys.stderr)
            path.write_text(json.dumps(make()))
    results = {path.stem: json.loads(path.read_text()) for path in args.out.glob("*.json")}
    print(paper_output.authors_table(results), paper_output.fair_table(results), sep="\n\n")
    paper_output.draw_curves(results, args.out / "paper-curves.png")


if __name__ == "__main__":
    main()
