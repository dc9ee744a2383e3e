"""Write a small made-up table of loans, of which few default: python examples/make_loans.py demo/loans.parquet"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def loans(rows: int = 5000, seed: int = 0) -> pa.Table:
    random = np.random.default_rng(seed)
    income = random.lognormal(10.8, 0.4, rows).round(-2)
    amount = random.lognormal(9.3, 0.6, rows).round(-1)
    purpose = random.choice(["car", "home", "study", "business"], rows, p=[0.4, 0.3, 0.2, 0.1])
    owns_home = random.random(rows) < 0.55
    risk = -3.8 + 3 * amount / income + 1.2 * (purpose == "business") - 0.7 * owns_home
    defaults = random.random(rows) < 1 / (1 + np.exp(-risk))
    return pa.table(
        {
            "loan_id": np.arange(1, rows + 1),
            "opened": np.datetime64("2024-01-01") + random.integers(0, 366, rows),
            "age": random.integers(19, 75, rows),
            "income": income,
            "amount": amount,
            "purpose": purpose,
            "owns_home": owns_home,
            "status": np.where(defaults, "default", "repaid"),
        }
    )


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(loans(), path)
