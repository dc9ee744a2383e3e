"""Self-contained HTML. Every string is escaped unless it is marked as `Html`, so users' text stays text."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from html import escape
from os import PathLike
from pathlib import Path
from typing import ClassVar, TypeVar

from smote_enc_spark.errors import OutputError
from smote_enc_spark.version import __version__

Self = TypeVar("Self", bound="Page")
REAL_COLOR, NEW_COLOR = "#0072b2", "#e69f00"

STYLE = f"""
body {{ font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 1080px;
       margin: 0 auto; padding: 16px 24px 48px; overflow-wrap: anywhere }}
h2 {{ margin-top: 36px; border-bottom: 1px solid #d5dae1 }}
h4 {{ margin: 14px 0 4px }}
img {{ max-width: 100% }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px }}
th, td {{ padding: 3px 10px; text-align: right; border-bottom: 1px solid #e6e9ee; white-space: nowrap }}
th:first-child, td:first-child {{ text-align: left; white-space: pre-wrap; min-width: 90px; max-width: 380px }}
summary {{ cursor: pointer; margin: 8px 0 }}
.scroll {{ overflow-x: auto }}
.note {{ color: #566171; font-size: 13px }}
.callout {{ background: #f1f5fa; border-left: 5px solid {REAL_COLOR}; padding: 12px 16px; font-size: 16px }}
.callout code {{ display: block; margin-top: 8px; font-size: 13px }}
dl {{ display: grid; grid-template-columns: max-content 1fr; gap: 2px 14px; font-size: 13px; color: #566171 }}
dt {{ font-weight: 600 }}
dd, dd summary {{ margin: 0 }}
.warning {{ color: #b3261e; font-weight: 600 }}
.grid {{ display: flex; flex-wrap: wrap; gap: 16px 32px; margin-bottom: 16px; align-items: flex-start }}
.bars {{ display: block; width: 160px }}
.real, .new {{ display: block; height: 7px; margin: 1px 0; background: {REAL_COLOR} }}
.new {{ background: {NEW_COLOR} }}
"""
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Html(str):
    """Markup that is safe as it stands."""


def join(parts: Iterable[object]) -> Html:
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in parts))


def tag(name: str, *content: object, css: str = "") -> Html:
    opening = f'{name} class="{css}"' if css else name
    return Html(f"<{opening}>{join(content)}</{name}>")


def percent(share: float) -> str:
    return "< 0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def note(text: str) -> Html:
    return tag("p", text, css="note")


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    head = tag("tr", *(tag("th", cell) for cell in header))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", head, *body), css="scroll")


def long_table(header: Sequence[object], rows: Sequence[Sequence[object]], shown: int) -> Html:
    """The first rows, with the others a click away."""
    if len(rows) <= shown:
        return table(header, rows)
    rest = tag("details", tag("summary", f"{len(rows) - shown:,} more"), table(header, rows[shown:]))
    return join([table(header, rows[:shown]), rest])


def bars(*lengths: float) -> Html:
    """One bar, or a real and a new one, with lengths from 0 to 1."""
    drawn = (
        Html(f'<span class="{css}" style="width:{length:.1%}"></span>')
        for css, length in zip(("real", "new"), lengths, strict=False)
    )
    return tag("span", *drawn, css="bars")


@dataclass(frozen=True)
class Origin:
    """What a report was made from, and when."""

    input: str
    made: datetime
    parameters: Mapping[str, object]
    changed: str
    """The parameters that are not at their defaults."""

    @classmethod
    def of(cls, columns: int, parameters: Mapping[str, object], flags: Sequence[str]) -> "Origin":
        return cls(f"a DataFrame of {columns:,} columns", datetime.now(timezone.utc), parameters, " ".join(flags))

    def html(self) -> Html:
        every = ", ".join(f"{name}={value!r}" for name, value in self.parameters.items())
        facts = {
            "Input": self.input,
            "Made": f"{self.made:%Y-%m-%d %H:%M} UTC, by smote-enc-spark {__version__}",
            "Parameters": tag("details", tag("summary", f"{self.changed}, and otherwise the defaults"), every),
        }
        return tag("dl", *(join([tag("dt", name), tag("dd", fact)]) for name, fact in facts.items()))


@dataclass(frozen=True, repr=False, eq=False)
class Page(ABC):
    """A report that saves as one file and shows itself in a notebook."""

    title: ClassVar[str]
    origin: Origin

    def of_input(self: Self, name: str) -> Self:
        """The same report, naming its input. A DataFrame does not tell where it came from."""
        return replace(self, origin=replace(self.origin, input=name))

    @abstractmethod
    def _finding(self) -> Html:
        """What the reader must know, in plain words."""

    @abstractmethod
    def _sections(self) -> Iterable[Html]: ...

    def to_html(self) -> str:
        return (
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
            f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f'<link rel="icon" href="data:,">{tag("title", self.title)}<style>{STYLE}</style></head>\n'
            f"<body>{tag('h1', self.title)}{tag('p', self._finding(), css='callout')}{self.origin.html()}"
            f"{join(self._sections())}</body></html>\n"
        )

    def save(self, path: str | PathLike[str]) -> None:
        write_text(path, self.to_html())

    def _repr_html_(self) -> str:
        # A frame keeps the report's style and the notebook's apart.
        return f'<iframe sandbox srcdoc="{escape(self.to_html())}" style="width:100%;height:720px;border:0"></iframe>'


def write_text(path: str | PathLike[str], text: str) -> None:
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8")
    except OSError as error:
        raise OutputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from error
