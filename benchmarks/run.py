"""Runs the benchmarks of docs/performance.md and docs/results.md: make bench ARGS="ledger kernel --repeats 3"."""

import argparse
import json
import shutil
import sys
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from benchmarks import approximate, benefit, family, in_memory, kernel, small_files, spark_work
from benchmarks.benefit_tables import TASKS
from benchmarks.plot import plot
from benchmarks.processes import Usage, measure
from benchmarks.public_tables import file_of
from benchmarks.tables import CLASS_ROWS, MAJORITY_ROWS, parts, table

ROOT = Path(__file__).parent.parent
MILLION = 1_000_000


class Bench:
    """Each public method is a suite, and returns its figures."""

    def __init__(self, args):
        self._args = args
        self._output = args.folder / "output"

    def ledger(self):
        source = self._table("ledger", 10 * MILLION)
        return self._compare(
            job=self._job(source),
            copy=self._copy(),
            partitioned=self._job(source, "--search", "partitioned"),
            arrow=self._on_arrow(source),
        )

    def spark_work(self):
        small, medium, large = (self._table("ledger", rows) for rows in (40_000, 400_000, 2_500_000))
        options = {"defaults": {}, "partitioned": {"search": "partitioned"}}
        among_all = {"borderline": {"variant": "borderline"}, "enn": {"cleaning": "enn"}}
        cases = {f"{name}, small": (small, its) for name, its in (options | among_all).items()}
        cases |= {f"{name}, large": (large, its) for name, its in options.items()}
        cases |= {f"{name}, large": (medium, its) for name, its in among_all.items()}
        cases |= {
            f"a date, {size}": (self._table("claims", n), {}) for size, n in (("small", 10_000), ("large", MILLION))
        }
        return spark_work.count(cases, self._args.folder / "outputs")

    def awkward(self):
        source = self._table("awkward", 4 * MILLION)
        return self._compare(
            **{plan: self._job(source, "--search", plan, memory="2g") for plan in ("broadcast", "partitioned")}
        )

    def kernel(self):
        sets = {
            "ledger": kernel.encode(parts("ledger", 10 * MILLION)),
            "ledger, unscaled": kernel.encode(parts("ledger", 2 * MILLION), scaled=False),
            "dense": kernel.encode(parts("dense", 2 * MILLION)),
            "nominal": kernel.encode(parts("nominal", 2 * MILLION)),
        }
        if self._args.covertype:
            sets["Covertype"] = kernel.encode([kernel.covertype(self._args.covertype)])
        print(f"  BLAS: {kernel.blas_kernels()}")
        return {name: kernel.against_peers(its_points, self._args.repeats) for name, its_points in sets.items()}

    def approximate(self):
        """It runs once, whatever the repeats."""
        points = kernel.encode(parts("dense", 40 * MILLION))
        figures = approximate.compare(points[: len(points) // 4], with_peers=True)
        return figures | {"ours, four times the rows": approximate.compare(points, with_peers=False)["ours"]}

    def growth(self):
        sources = {f"{n}M": self._table("ledger", n * MILLION) for n in (4, 40)}
        return self._compare(
            **{n: self._job(source, "--scaling", "none", memory="2g") for n, source in sources.items()}
        )

    def family(self):
        outputs, repeats = self._args.folder / "outputs", self._args.repeats
        by_size = {rows: family.compare(self._table("claims", rows), outputs, repeats) for rows in (10_000, 500_000)}
        return {f"{name}, {rows:,}": found for rows, figures in by_size.items() for name, found in figures.items()}

    def classes(self):
        sources = {count: self._table("classes", MAJORITY_ROWS + count * CLASS_ROWS) for count in (100, 300)}
        return family.many_classes(sources, self._args.folder / "outputs", self._args.repeats)

    def imblearn(self):
        """The command, beside a script that uses imbalanced-learn."""
        source = self._table("dense", MILLION)
        figures = self._compare(
            dense=self._on_arrow(source),
            dense_spark=self._job(source),
            dense_imblearn=self._imblearn(source, "label"),
            dense_faiss=self._imblearn(source, "label", "faiss"),
        )
        if self._args.data:
            bank = file_of(self._args.data, "bank_additional_full")
            figures |= self._compare(
                bank=self._on_arrow(bank, "--label-col=y", "--id-cols="), bank_imblearn=self._imblearn(bank, "y")
            )
        return figures

    def in_memory(self):
        by_size = {
            rows: in_memory.compare(self._table("numeric", rows), self._args.repeats) for rows in (10_000, MILLION)
        }
        return {f"{name}, {rows:,}": found for rows, figures in by_size.items() for name, found in figures.items()}

    def text(self):
        """Covertype through spark-submit, as Parquet, as one CSV, and as ten copies in one CSV."""
        if not self._args.covertype:
            print("Skipped: it needs --covertype.")
            return {}
        rows, files = (
            pd.read_csv(self._args.covertype),
            {name: self._args.folder / name for name in ("1.parquet", "1.csv", "10.csv")},
        )
        rows.to_parquet(files["1.parquet"], row_group_size=len(rows) // 4 + 1)
        rows.to_csv(files["1.csv"], index=False)
        header, _, body = files["1.csv"].read_bytes().partition(b"\n")
        files["10.csv"].write_bytes(header + b"\n" + body * 10)
        return self._compare(
            **{
                name: self._job(path, "--label-col=Cover_Type", "--id-cols=", memory="2g")
                for name, path in files.items()
            }
        )

    def small_files(self):
        """The command on many Parquet files of 50 rows, beside pyarrow's time to read and rewrite them."""
        return self._compare_small_files("parquet", small_files.FILE_COUNTS)

    def small_partitions(self):
        """The same with a partition directory for each file."""
        return self._compare_small_files("partitioned", small_files.FILE_COUNTS)

    def small_csv_files(self):
        return self._compare_small_files("csv", [count // 10 for count in small_files.FILE_COUNTS])

    def _compare_small_files(self, layout, file_counts):
        """`growth` is the command's time per file, relative to that for the fewest files."""
        figures, seconds_per_file = {}, []
        for file_count in file_counts:
            source = small_files.write_files(self._args.folder, layout, file_count)
            peer_arguments = [source, small_files.FORMATS_BY_LAYOUT[layout], self._args.folder / "peer.parquet"]
            usages = self._compare(
                command=self._on_arrow(source),
                pyarrow=[sys.executable, "-m", "benchmarks.small_files", *peer_arguments],
            )
            command_seconds, pyarrow_seconds = (usages[name]["seconds"] for name in ("command", "pyarrow"))
            seconds_per_file.append(command_seconds / file_count)
            figures[f"{file_count:,} files"] = {
                "command_seconds": command_seconds,
                "pyarrow_seconds": pyarrow_seconds,
                "ratio": round(command_seconds / pyarrow_seconds, 2),
                "growth": round(seconds_per_file[-1] / seconds_per_file[0], 2),
                "command_mb": usages["command"]["total_mb"],
                "pyarrow_mb": usages["pyarrow"]["total_mb"],
            }
        return figures

    def benefit(self):
        """Its tables are its figures, so it prints them itself."""
        if not self._args.data:
            print("Skipped: it needs --data, the folder of public tables that docs/results.md lists.")
            return {}
        tables = self._args.tables.split(",")
        print(benefit.report(benefit.run(self._args.data, self._args.folder / "benefit", tables, self._args.repeats)))
        return {}

    def _table(self, shape, rows):
        return table(self._args.folder, shape, rows)

    def _flags(self, source, *flags):
        return ["--input", source, "--output", self._output, "--overwrite", "--label-col=label", "--id-cols=id", *flags]

    def _job(self, source, *flags, memory="4g"):
        return [*_submit(memory), ROOT / "jobs/resample.py", *self._flags(source, *flags)]

    def _on_arrow(self, source, *flags):
        return [sys.executable, "-m", "smote_enc_spark.cli", "resample", *self._flags(source, "--engine=arrow", *flags)]

    def _copy(self):
        return [*_submit("4g"), ROOT / "benchmarks/spark_copy.py", self._output, self._args.folder / "copy"]

    def _imblearn(self, source, *words):
        return [sys.executable, "-m", "benchmarks.imblearn_job", source, self._args.folder / "peer.parquet", *words]

    def _compare(self, **commands):
        """Runs the commands in turn, so that a drift of the machine falls on all alike."""
        usages = defaultdict(list)
        for _ in range(self._args.repeats):
            for name, command in commands.items():
                usages[name].append(measure(command))
                print(f"  {name}: {usages[name][-1].seconds:.1f} s", file=sys.stderr, flush=True)
        return {name: asdict(Usage.over(runs)) for name, runs in usages.items()}


def _submit(memory):
    return [
        shutil.which("spark-submit"),
        "--master=local[2]",
        "--driver-memory",
        memory,
        "--conf",
        "spark.ui.enabled=false",
    ]


def main():
    suites = [name for name in vars(Bench) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(suites)} (default: all)")
    parser.add_argument(
        "--repeats", type=int, default=3, help="runs of each command, of which the median counts; or seeds"
    )
    parser.add_argument("--folder", type=Path, default=ROOT / ".cache/bench", help="for tables, outputs and results")
    parser.add_argument(
        "--covertype", type=Path, help="UCI Covertype as CSV with a header, for the suites kernel and text"
    )
    parser.add_argument("--data", type=Path, help="the folder of public tables, for the suites benefit and imblearn")
    parser.add_argument("--tables", default=",".join(TASKS), help="of the benefit suite (default: all nine)")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(suites):
        parser.error(f"no suite {', '.join(unknown)}; choose from {', '.join(suites)}")
    for suite in args.suites or suites:
        print(f"== {suite}", flush=True)
        if not (figures := getattr(Bench(args), suite)()):
            continue
        print(pd.DataFrame(figures).T.to_string(na_rep=""), flush=True)
        (args.folder / f"{suite}.json").write_text(json.dumps(figures, indent=1), encoding="utf-8")
    results = {path.stem: json.loads(path.read_text(encoding="utf-8")) for path in args.folder.glob("*.json")}
    if {"kernel", "ledger"} <= set(results):
        plot(results, args.folder / "performance.png")


if __name__ == "__main__":
    main()
