"""The results of `benchmarks.paper` as Markdown tables and one picture."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.paper_tables import TABLES

Results = dict[str, dict[str, Any]]

COLORS = {"none": "#222222", "smote-enc": "#d55e00", "smote-nc": "#0072b2", "smote": "#009e73"}


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def triple(values: Any) -> str:
    return " / ".join(f"{value:.2f}" for value in values)


def authors_table(results: Results) -> str:
    rows = []
    for name, table in TABLES.items():
        for method in COLORS:
            result = results.get(f"authors.{name}.{method}", {})
            for part in ("training", "test"):
                if scores := result.get(part):
                    is_as_published = (part == "training") == table.scored_on_training_rows
                    published = table.published.get(method) if is_as_published else None
                    rows.append(
                        [
                            f"{name}, {part} rows" if table.scored_on_training_rows else name,
                            method,
                            triple(scores[measure] for measure in ("precision", "recall", "f1")),
                            triple(published) if published else "",
                            f"{scores['f1'] - published[2]:+.2f}" if published else "",
                            f"{scores['average_precision']:.1f}",
                            ", ".join(map(str, result["settings"].values())),
                        ]
                    )
    header = ["Table", "Method", "Precision / recall / F1", "The paper's", "F1 gap", "Average precision", "Forest"]
    return markdown(header, rows)


def fair_table(results: Results) -> str:
    fair = {name: results[f"fair.{name}"] for name in TABLES if f"fair.{name}" in results}
    parts = []
    for measure, title in (("f_beta", "F1"), ("average_precision", "Average precision")):
        cells: dict[str, list[str]] = {}
        for result in fair.values():
            for method, scores in pd.DataFrame(result["scores"]).groupby("method", sort=False)[measure]:
                cells.setdefault(method, []).append(f"{100 * scores.mean():.1f} ± {100 * scores.sem():.1f}")
        parts.append(markdown([title, *fair], [[method, *row] for method, row in cells.items()]))
    verdicts = (f"- {name} ({result['rows']:,} rows): {result['verdict']}" for name, result in fair.items())
    return "\n\n".join([*parts, "\n".join(verdicts)])


def draw_curves(results: Results, path: Path) -> None:
    figure = Figure((13, 5.6), layout="constrained")
    steps, legend = np.linspace(0.005, 1, 200), {}
    for name, (roc, precision) in zip(TABLES, figure.subplots(2, len(TABLES)).T, strict=True):
        for method, color in COLORS.items():
            if result := results.get(f"authors.{name}.{method}"):
                (legend[method],) = roc.plot([0, *steps], [0, *result["test"]["roc_curve"]], color=color, linewidth=1)
                precision.plot(steps, result["test"]["pr_curve"], color=color, linewidth=1)
        roc.set(title=name, xlabel="False positive rate", ylabel="True positive rate", ylim=(0, 1.02))
        precision.set(xlabel="Recall", ylabel="Precision", ylim=(0, 1.02))
    figure.legend(legend.values(), legend, loc="outside lower center", ncols=len(COLORS), frameon=False)
    figure.savefig(path, dpi=80)
