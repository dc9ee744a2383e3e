"""Errors for a file that cannot be read, or that changed while it was read."""

import errno
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from smote_enc_spark.errors import InputChangedError, InvalidInputError, ResampleError, ResourceLimitError

# Thrift and the compression libraries report a failed allocation as an OSError without an errno.
ALLOCATION_FAILURE = re.compile(r"std::bad_alloc|Allocation error|out of memory|insufficient memory", re.IGNORECASE)
EMPTY_PAGE_HINT = (
    " Older pyarrow versions also report this for a valid version 2 page that holds only nulls. In that case, upgrade"
    " pyarrow or pass --engine spark."
)


@contextmanager
def convert_read_errors(path: object) -> Iterator[None]:
    """Raise `ResourceLimitError` for a failed allocation, and `InvalidInputError` for other Arrow and I/O errors."""
    try:
        yield
    except (MemoryError, pa.ArrowException, OSError) as error:
        cause = " ".join(str(error).split())
        is_allocation_failure = isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM
        if is_allocation_failure or ALLOCATION_FAILURE.search(cause):
            raise ResourceLimitError(
                f"The process ran out of memory while reading {path}. Give it more memory, use fewer threads with "
                f"OMP_NUM_THREADS, or pass --engine spark, which spills to disk. {cause}".strip()
            ) from error
        if re.match(r"Corrupt \w+ compressed data", cause):
            cause += EMPTY_PAGE_HINT
        raise InvalidInputError(
            f"Cannot read the file {path}. If it is damaged or gone, restore it or leave it out. {cause}"
        ) from error


@dataclass(frozen=True)
class FileVersion:
    """Identifies the content of a local file. The ctime reveals a replacement with the same size and mtime."""

    path: Path
    size: int
    mtime_ns: int
    ctime_ns: int

    @classmethod
    def from_path(cls, path: Path) -> "FileVersion":
        with convert_read_errors(path):
            status = path.stat()
        return cls(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    def check_unchanged(self) -> None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            change = "deleted"
        else:
            if (status.st_size, status.st_mtime_ns, status.st_ctime_ns) == (self.size, self.mtime_ns, self.ctime_ns):
                return
            change = "modified"
        raise InputChangedError(
            f"The input changed during the run: the file {self.path} was {change}. "
            "Run again when its writer has finished, or resample a copy."
        )

    @contextmanager
    def guard_read(self) -> Iterator[None]:
        """Convert the block's read errors. A change of the file takes precedence, since it may have caused them."""
        try:
            with convert_read_errors(self.path):
                yield
        except ResampleError:
            self.check_unchanged()
            raise
        self.check_unchanged()
