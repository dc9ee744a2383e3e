"""The picture in docs/performance.md."""

import pandas as pd
from matplotlib.figure import Figure

COLORS = {
    "ours": "#d55e00",
    "cKDTree": "#0072b2",
    "pykdtree": "#009e73",
    "scikit-learn": "#56b4e9",
    "faiss flat": "#999999",
}
JOBS = {
    "copy": "Spark copying the output",
    "arrow": "on Arrow",
    "job": "on Spark",
    "partitioned": "on Spark, partitioned",
}


def plot(results, path):
    figure = Figure(figsize=(11, 4), layout="constrained")
    search, job = figure.subplots(1, 2, width_ratios=(3, 2))

    times = pd.DataFrame(results["kernel"]).T
    times.index = [f"{name}, {n / 1000:.0f}k rows".replace(", ", "\n") for name, n in times["rows"].items()]
    times[list(COLORS)].plot.bar(ax=search, color=COLORS, logy=True, rot=0, width=0.8)
    search.set(title="The search alone, one thread", ylabel="seconds (log scale)")

    bars = job.barh(
        list(JOBS.values()),
        [results["ledger"][name]["seconds"] for name in JOBS],
        color=["#999999"] + [COLORS["ours"]] * 3,
    )
    job.bar_label(bars, fmt="%.0f", padding=3)
    job.set(title="The whole job, 10M ledger rows, 2 cores", xlabel="seconds")
    job.invert_yaxis()
    for axes in (search, job):
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=90)
