"""Could the new rows be real? Runs the command on public tables, and sets its new rows against the real ones.

python -m benchmarks.audit DATA_FOLDER [--tables adult,car]
"""

import argparse
import io
import json
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.paper_output import markdown
from benchmarks.public_tables import TABLES, file_of
from smote_enc_spark import cli

RULES = {"default": [], "vote": ["--nominal-rule=vote", "--rounding=type"]}
LEAST_SHARE = 0.02
MEASURES = {
    "worst": "Worst level keeps",
    "uneven": "Levels beyond the allotment",
    "combinations": "New combinations",
    "decimals": "Too many decimals",
    "copies": "Copies",
}


def resample(folder, name, flags):
    """The result with its lineage, and each column's role."""
    table = TABLES[name]
    flags = [*flags, f"--label-col={table.label}", f"--id-cols={','.join(table.ids)}", "--skip-small-classes"]
    flags += [] if table.has_header else ["--no-header"]
    flags += ["--sampling-strategy=Iris-virginica=150"] if name == "iris" else []  # It is balanced as it comes.
    with TemporaryDirectory() as scratch, redirect_stdout(io.StringIO()):
        output = Path(scratch, "out")
        cli.main(["resample", f"--input={file_of(folder, name)}", f"--output={output}", "--lineage", "--quiet", *flags])
        return pd.read_parquet(output), json.loads((output / "_resample.json").read_text())["roles"]


def decimals(column):
    """Of each value, as it is printed."""
    values, positions = np.unique(column.fillna(0).to_numpy(float), return_inverse=True)
    return np.array([len(np.format_float_positional(value).partition(".")[2]) for value in values])[positions]


def audit(rows, label, roles):
    nominal, continuous = ([name for name in roles if roles[name] == role] for role in ("nominal", "continuous"))
    real, new = rows[~rows["_synthetic"]], rows[rows["_synthetic"]]
    kept, uneven = [], 0
    for cls, made in new.groupby(label):
        members = real[real[label] == cls]
        uses = len(made) / len(members)
        for name in nominal:
            before, after = (side[name].fillna("").value_counts() for side in (members, made))
            after = after.reindex(before.index, fill_value=0)
            uneven += (~after.between(before * np.floor(uses), before * np.ceil(uses))).sum()
            kept += list((after / before / uses)[before >= LEAST_SHARE * len(members)])
    too_fine = np.zeros(len(new), dtype=bool)
    for name in continuous:
        too_fine |= decimals(new[name]) > decimals(real[name]).max()

    def occur(*columns):
        real_rows, new_rows = (pd.util.hash_pandas_object(side[[label, *columns]], index=False) for side in (real, new))
        return new_rows.isin(real_rows).mean()

    return {
        "worst": f"{min(kept):.0%}" if kept else "–",
        "uneven": f"{uneven:,}",
        "combinations": f"{1 - occur(*nominal):.1%}",
        "decimals": f"{too_fine.mean():.1%}",
        "copies": f"{occur(*nominal, *continuous):.1%}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the tables")
    parser.add_argument("--tables", default=",".join(TABLES), help="default: %(default)s")
    args = parser.parse_args()
    lines = []
    for name in args.tables.split(","):
        results = (resample(args.data, name, flags) for flags in RULES.values())
        found = [audit(rows, TABLES[name].label, roles) for rows, roles in results]
        lines.append([name, *(" / ".join(figures[measure] for figures in found) for measure in MEASURES)])
    print(f"Each cell: {' / '.join(RULES)}.\n\n{markdown(['Table', *MEASURES.values()], lines)}")


if __name__ == "__main__":
    main()
