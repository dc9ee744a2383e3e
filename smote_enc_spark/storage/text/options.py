"""What is asked of the text reader."""

import codecs
import re
from dataclasses import dataclass

from smote_enc_spark.errors import InvalidParameterError


@dataclass(frozen=True)
class TextOptions:
    header: bool = True
    delimiter: str | None = None
    encoding: str = "utf-8"
    skip_rows: int = 0
    date_format: str | None = None
    decimal_mark: str | None = None
    label: str | None = None
    """Case-folded, like the names below."""
    verbatim: frozenset[str] = frozenset()
    """The columns whose declared role needs no numbers, and whose values must keep their spelling."""
    only_features: frozenset[str] | None = None
    """If given, any other column is passthrough, and so verbatim."""

    def is_verbatim(self, column: str) -> bool:
        name = column.casefold()
        return name in self.verbatim or (self.only_features is not None and name not in self.only_features)

    def is_label(self, column: str) -> bool:
        return column.casefold() == self.label

    @property
    def separator(self) -> str | None:
        return "\t" if self.delimiter in ("tab", r"\t") else self.delimiter

    @property
    def date_order(self) -> str | None:
        """`dmy` for both `dd/mm/yyyy` and `%d %b %Y`."""
        letters = re.findall("[dmy]", (self.date_format or "").lower().replace("%b", "m"))
        return "".join(dict.fromkeys(letters)) or None

    def __post_init__(self) -> None:
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            raise InvalidParameterError(f"Unknown --encoding {self.encoding!r}. Try utf-8, cp1252 or utf-16.") from None
        if self.skip_rows < 0:
            raise InvalidParameterError(f"--skip-rows must be 0 or more, not {self.skip_rows}.")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InvalidParameterError(f"--delimiter takes one character or 'tab', not {self.delimiter!r}.")
        if self.date_format is not None and self.date_order not in ("dmy", "mdy", "ymd"):
            raise InvalidParameterError(
                f"--date-format takes dd/mm/yyyy, mm/dd/yyyy or yy/mm/dd, not {self.date_format!r}."
            )
