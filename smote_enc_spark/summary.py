"""A view of a fitted model: as a text table, as HTML for a notebook, and as JSON."""

import math
from dataclasses import asdict, dataclass, field
from html import escape
from typing import Any

from smote_enc_spark.method.classes import Label
from smote_enc_spark.method.model import Model
from smote_enc_spark.method.search import SearchCost
from smote_enc_spark.notes import class_notes, run_notes
from smote_enc_spark.version import FORMAT_VERSION

NAMES_SHOWN = 12


@dataclass(frozen=True)
class ClassSummary:
    label: Label
    before: int
    added: int = 0
    removed: int = 0
    k: int | None = None
    median_std: float | None = None
    recall: float | None = None
    """Measured on a sample, if `min_recall` is below 1."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, model: Model, position: int) -> "ClassSummary":
        search = next((spec for spec in model.search.own if spec.cls == position), None)
        space, recalls = model.spaces.get(position), model.findings.recalls
        return cls(
            label=model.classes.labels[position],
            before=model.classes.counts[position],
            added=model.amounts.added.get(position, 0),
            removed=model.removed(position),
            k=search.k if search else None,
            median_std=space.median_std if space else None,
            recall=recalls.get(position, 1.0)
            if search and recalls is not None and model.parameters["min_recall"] < 1
            else None,
            notes=list(class_notes(model, position)),
        )

    @property
    def after(self) -> int:
        return self.before + self.added - self.removed


@dataclass(frozen=True)
class Summary:
    method: str
    classes: list[ClassSummary]
    unlabelled: int
    roles: dict[str, str]
    plan: str | None = None
    cost: SearchCost | None = None
    notes: list[str] = field(default_factory=list)
    engine: str = "spark"

    @classmethod
    def of(cls, title: str, model: Model) -> "Summary":
        return cls(
            method=title,
            classes=[ClassSummary.of(model, position) for position in range(len(model.classes.labels))],
            unlabelled=model.classes.unlabelled,
            roles=dict(model.roles.by_name),
            plan=model.search.plan,
            cost=model.search.cost,
            notes=list(run_notes(model)),
            engine=model.engine,
        )

    def to_dict(self) -> dict[str, Any]:
        classes = [asdict(c) | {"label": _json_label(c.label), "after": c.after} for c in self.classes]
        return {"format_version": FORMAT_VERSION, **asdict(self), "classes": classes}

    def __repr__(self) -> str:
        table = self._table()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in table]
        return "\n".join([self.method, *lines, "", *(f"{name}: {text}" for name, text in self._facts())])

    def _repr_html_(self) -> str:
        rows = "".join(
            "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"
            for number, row in enumerate(self._table())
            for tag in ["td" if number else "th"]
        )
        facts = "".join(f"<li><b>{escape(name)}:</b> {escape(text)}</li>" for name, text in self._facts())
        return f"<table><caption>{escape(self.method)}</caption>{rows}</table><ul>{facts}</ul>"

    def _table(self) -> list[list[str]]:
        def column(attribute: str, style: str) -> list[str]:
            return ["" if (value := getattr(c, attribute)) is None else format(value, style) for c in self.classes]

        columns = {"class": column("label", ""), "before": column("before", ",")}
        columns |= {
            name: column(name, ",") for name in ("added", "removed") if any(getattr(c, name) for c in self.classes)
        }
        columns |= {"after": column("after", ","), "k": column("k", ""), "m": column("median_std", ".4g")}
        columns["recall"] = column("recall", ".3f")
        shown = {name: cells for name, cells in columns.items() if any(cells)}
        return [list(shown), *map(list, zip(*shown.values(), strict=True))]

    def _facts(self) -> list[tuple[str, str]]:
        facts = []
        for role in dict.fromkeys(self.roles.values()):
            names = [name for name, its_role in self.roles.items() if its_role == role]
            more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > 4 * NAMES_SHOWN else ""
            facts.append((role, ", ".join(names[:NAMES_SHOWN] if more else names) + more))
        if self.unlabelled:
            facts.append(("unlabelled", f"{self.unlabelled:,} rows, kept as they are"))
        facts.append(("engine", self.engine))
        if self.plan:
            facts.append(("plan", self.plan))
        if self.cost:
            facts.append(("search", str(self.cost)))
        facts += [(f"class {c.label}", note) for c in self.classes for note in c.notes]
        return facts + [("note", note) for note in self.notes]


def _json_label(label: Label) -> Label:
    plain = isinstance(label, str | int) or (isinstance(label, float) and math.isfinite(label))
    return label if plain else str(label)
