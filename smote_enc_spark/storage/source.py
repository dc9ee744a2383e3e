"""What a reader returns."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from smote_enc_spark.method.engine import Rows
from smote_enc_spark.storage.listing import Listing
from smote_enc_spark.storage.locations import Location

if TYPE_CHECKING:
    from smote_enc_spark.storage.table_names import TableName


@dataclass(frozen=True)
class Source:
    """An input, and where its rows live, so that no output can harm them."""

    df: Rows
    name: str
    format: str
    locations: tuple[Location, ...] = ()
    pattern: Location | None = None
    tables: tuple["TableName", ...] = ()
    version: int | None = None
    index_cols: tuple[str, ...] = ()
    """Row indexes that pandas or R stored beside the data."""
    nominal_cols: tuple[str, ...] = ()
    """Numbers that pandas stored as categories."""
    notes: tuple[str, ...] = ()
    """What the reader decided that a user might not expect."""
    files: tuple[Location, ...] = ()
    needs_snapshot: bool = False
    """Whether it is a table with versions that cannot be read at one of them."""

    @classmethod
    def of_files(
        cls, df: Rows, columns: Iterable[str], listing: Listing, index_cols: tuple[str, ...] = (), **found: Any
    ) -> "Source":
        where = str(listing.given), listing.format, listing.locations, listing.pattern
        return cls(df, *where, index_cols=index_cols + pandas_index(columns), files=tuple(listing.files), **found)

    @cached_property
    def rows(self) -> Rows:
        """What to work on. Unlike `df`, it may read the input."""
        if not self.needs_snapshot:
            return self.df
        from smote_enc_spark.engines.spark.input import checkpoint_input

        return checkpoint_input(self.df)

    def file_uris(self) -> list[str]:
        return [file.uri for file in self.files] or self.df.inputFiles()


def pandas_index(columns: Iterable[str]) -> tuple[str, ...]:
    return tuple(name for name in columns if re.fullmatch(r"__index_level_\d+__", name))
