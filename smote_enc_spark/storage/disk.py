"""The local disk, which is reached directly."""

from __future__ import annotations

import ctypes
import glob
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

from smote_enc_spark.errors import OutputError
from smote_enc_spark.storage.locations import Location

AT_FDCWD, RENAME_EXCHANGE = -100, 2


def scheme_of(text: str) -> str | None:
    found = re.match(r"([A-Za-z][A-Za-z0-9+.-]+):/", text)
    return found[1].lower() if found else None


def local_path(text: str) -> Path:
    """A bare path or a `file:` URI, on this machine."""
    if scheme_of(text) == "file":
        path = re.sub(r"(?i)^file:(//(localhost)?(?=/))?", "", text)
        return Path(path if Path(path).exists() else unquote(path)).resolve()
    return Path(text).expanduser().resolve()


class DiskLocation(Location):
    def __init__(self, path: Path, prefix: str = "file://") -> None:
        self.path, self.prefix, self.uri = path, prefix, f"{prefix}{path}"

    @property
    def parent(self) -> Location:
        return DiskLocation(self.path.parent, self.prefix)

    def __truediv__(self, name: str) -> Location:
        return DiskLocation(self.path / name, self.prefix)

    def exists(self) -> bool:
        return self.path.exists()

    def is_folder(self) -> bool:
        return self.path.is_dir()

    def children(self) -> list[Location]:
        return [self / child.name for child in sorted(self.path.iterdir())] if self.is_folder() else []

    def matches(self) -> list[Location]:
        found = {path for pattern in expand_braces(str(self.path)) for path in glob.glob(pattern)}  # noqa: PTH207
        return [DiskLocation(Path(path), self.prefix) for path in sorted(found)]

    def resolved(self) -> Location:
        return DiskLocation(self.path.resolve(), self.prefix)

    def holds(self, other: Location) -> bool:
        if not isinstance(other, DiskLocation) or super().holds(other):
            return super().holds(other)
        # Bind mounts and disks that ignore letter case give one folder several real paths.
        paths = (other.path, *other.path.parents)
        return self.exists() and any(path.exists() and path.samefile(self.path) for path in paths)

    def head(self, size: int) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(size)

    def tail(self, size: int) -> bytes:
        with self.path.open("rb") as stream:
            stream.seek(max(self.path.stat().st_size - size, 0))
            return stream.read()

    def write_text(self, text: str) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text(text, encoding="utf-8")

    def rename(self, target: Location) -> None:
        self.path.rename(str(target))

    def exchange(self, other: Location) -> bool:
        renameat2 = getattr(ctypes.CDLL(None), "renameat2", None)
        one, two = os.fsencode(self.path), os.fsencode(str(other))
        return renameat2 is not None and renameat2(AT_FDCWD, one, AT_FDCWD, two, RENAME_EXCHANGE) == 0

    def delete(self) -> None:
        if self.is_folder():
            shutil.rmtree(self.path, ignore_errors=True)
        else:
            self.path.unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        import fcntl  # Windows lacks it, and `evaluation` imports this package.

        self.path.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The last holder removes the folder, and a lock on a removed folder keeps nobody out.
                if not os.path.samestat(os.fstat(descriptor), self.path.stat()):
                    raise BlockingIOError
            except (BlockingIOError, FileNotFoundError):
                raise OutputError(
                    f"Another run is writing this output (it holds {self}). Wait for it, or choose another output."
                ) from None
            except OSError:
                pass  # Some network mounts have no locks. Publishing is safe without them too.
            yield
        finally:
            os.close(descriptor)

    def delete_if_empty(self) -> None:
        with suppress(OSError):
            self.path.rmdir()


def expand_braces(pattern: str) -> list[str]:
    """`a{1,2}` as `a1` and `a2`: Spark's globs have alternatives, and Python's do not."""
    group = re.search(r"\{([^{}]*)\}", pattern)
    if not group:
        return [pattern]
    before, after = pattern[: group.start()], pattern[group.end() :]
    return [expanded for choice in group[1].split(",") for expanded in expand_braces(before + choice + after)]
