"""A file or folder, whichever store holds it."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

SPELLINGS = (
    (r"^file:", ""),
    (r"^s3[an]:", "s3:"),
    (r"^(?:abfs|wasb)s?://([^/.]+)\.(?:dfs|blob)\.", r"abfs://\1.dfs."),
    (r"^(?:s?web)?hdfs:", "hdfs:"),
    (r"^([^/]+//[^/]+):\d+(?=/|$)", r"\1"),  # A port may be left out.
    (r"^/dbfs(?=/|$)", "dbfs:"),
    (r"^dbfs:/+Volumes/", "/Volumes/"),
)


class Location(ABC):
    """An absolute path."""

    uri: str
    can_rename = True
    can_write = True

    @property
    def name(self) -> str:
        return self.uri.rstrip("/").rpartition("/")[2]

    @property
    def literal(self) -> str:
        """The path for Spark's file readers, which take every path for a glob."""
        return re.sub(r"([\\*?\[\]{}])", r"\\\1", self.uri)

    @property
    def parts(self) -> tuple[str, ...]:
        """The same for all spellings of an address."""
        uri = re.sub(r"^[^/]+//[^/]+", lambda start: start[0].lower(), self.uri)
        for spelling, usual in SPELLINGS:
            uri = re.sub(spelling, usual, uri)
        return tuple(part for part in uri.split("/") if part)

    @property
    def scheme(self) -> str:
        return self.parts[0][:-1] if self.parts and self.parts[0].endswith(":") else "file"

    def ancestors(self) -> Iterator[Location]:
        location = self
        while (parent := location.parent).uri != location.uri:
            yield parent
            location = parent

    def names(self) -> set[str]:
        return {child.name for child in self.children()}

    def holds(self, other: Location) -> bool:
        """Whether the other location is this one or lies inside it."""
        return other.parts[: len(self.parts)] == self.parts

    def resolved(self) -> Location:
        """With links followed, if the storage has any."""
        return self

    def exchange(self, other: Location) -> bool:
        """Swap two folders in one step, if the storage can."""
        return False

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out of this folder, if the storage has locks that end with their process."""
        yield

    def __str__(self) -> str:
        return self.uri.removeprefix("file://")

    @property
    @abstractmethod
    def parent(self) -> Location: ...
    @abstractmethod
    def __truediv__(self, name: str) -> Location: ...
    @abstractmethod
    def exists(self) -> bool: ...
    @abstractmethod
    def is_folder(self) -> bool: ...
    @abstractmethod
    def children(self) -> list[Location]: ...
    @abstractmethod
    def matches(self) -> list[Location]: ...
    @abstractmethod
    def head(self, size: int) -> bytes: ...
    @abstractmethod
    def tail(self, size: int) -> bytes: ...

    # A location that cannot be written has none of these.
    def write_text(self, text: str) -> None:
        raise PermissionError(self.uri)

    def rename(self, target: Location) -> None:
        raise PermissionError(self.uri)

    def delete(self) -> None:
        raise PermissionError(self.uri)

    def delete_if_empty(self) -> None:
        raise PermissionError(self.uri)
