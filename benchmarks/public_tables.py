"""The public tables of docs/results.md, each a CSV file as its source gives it. None is part of this project."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class PublicTable:
    label: str
    ids: tuple[str, ...] = ()
    has_header: bool = True


TABLES = {
    "abalone": PublicTable("_c8", has_header=False),
    "adult": PublicTable("_c14", has_header=False),
    "ai4i": PublicTable("Machine failure", ("UDI", "Product ID")),
    "bank_additional_full": PublicTable("y"),
    "bank_churners": PublicTable("Attrition_Flag", ("CLIENTNUM",)),
    "car": PublicTable("target"),
    "covtype": PublicTable("Cover_Type"),
    "credit_card_authors": PublicTable("Attrition_Flag"),
    "iris": PublicTable("_c4", has_header=False),
    "stroke": PublicTable("stroke", ("id",)),
    "telco_churn": PublicTable("Churn", ("customerID",)),
    "thyroid_sick": PublicTable("Class"),
    "vehicle_fraud": PublicTable("FraudFound", ("PolicyNumber",)),
    "weatherAUS": PublicTable("RainTomorrow"),
}


def file_of(folder: Path, name: str) -> Path:
    for path in (folder / f"{name}.csv", folder / f"{name}.csv.gz"):
        if path.exists():
            return path
    raise SystemExit(f"{folder} holds no {name}.csv or .csv.gz. docs/results.md says where to get it.")
