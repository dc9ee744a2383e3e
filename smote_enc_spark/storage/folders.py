"""Outputs that are folders: what all share, Parquet where the storage can rename, and Parquet where it cannot."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol
from uuid import uuid4

from smote_enc_spark.errors import OutputError
from smote_enc_spark.method.engine import Rows
from smote_enc_spark.storage.disk import DiskLocation
from smote_enc_spark.storage.failures import outside_errors, root_cause
from smote_enc_spark.storage.listing import DELTA_LOG, enclosing_delta_table
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.outputs import SUMMARY_FILE, Output, already_exists
from smote_enc_spark.storage.overlap import refuse_overlap, refuse_shared_files
from smote_enc_spark.storage.source import Source

# Databricks marks each write with these, and leaves them behind.
WRITE_MARKER = re.compile(r"_(started|committed)_(vacuum)?\d+")
WRITTEN_PREFIXES = ("part-", ".part-", "_temporary", "_SUCCESS", SUMMARY_FILE)
TRIAL_PREFIX = ".resample-trial-"


class Writer(Protocol):
    """How an engine reaches a folder."""

    def refuse_unshared(self, trial: Location, output: Location) -> None:
        """Refuse a store in which the engine does not see this process's `trial` folder."""

    def write(self, rows: Rows, folder: Location) -> None:
        """As Parquet, beside any files that are there, and without a mark of success."""

    def read(self, folder: Location) -> Rows:
        """What `write` wrote."""


class Folder(Output):
    def __init__(self, writer: Writer, location: Location, overwrite: bool) -> None:
        self.writer, self.location, self.overwrite = writer, location, overwrite

    def __str__(self) -> str:
        return str(self.location)

    def refuse_overlap(self, source: Source) -> None:
        refuse_overlap("The output", self.location, source)
        if self.overwrite and self.location.exists():
            refuse_shared_files(self, self.location, self.data_files, source)

    def data_files(self) -> list[str]:
        return [name for name in self.location.names() if name.startswith("part-")]

    def rehearse(self, empty: Rows) -> Output:
        if not self.location.can_write:
            return self
        with self._trial_folder(self.location):
            return self

    @contextmanager
    def _trial_folder(self, within: Location) -> Iterator[Location]:
        """A folder with one file that Spark can see, and no trace of it afterwards."""
        is_new, trial = not within.exists(), within / f"{TRIAL_PREFIX}{uuid4().hex}"
        try:
            (trial / "file").write_text("")
        except outside_errors() as error:
            raise OutputError(f"Cannot write the output {self}: {root_cause(error)}") from error
        try:
            self.writer.refuse_unshared(trial, self.location)
            yield trial
        finally:
            trial.delete()
            if is_new:
                within.delete_if_empty()

    def entries(self) -> set[str]:
        """The names in the folder, once it is known to be a place for one."""
        if self.location.exists() and not self.location.is_folder():
            raise OutputError(f"The output {self} is a file. The job writes a folder: choose another name.")
        if table := enclosing_delta_table(self.location):
            raise OutputError(f"The output {self} lies inside the Delta table {table}. Choose a place outside it.")
        return {
            name
            for name in self.location.names()
            if not (WRITE_MARKER.fullmatch(name) or name.startswith(TRIAL_PREFIX))
        }

    def foreign(self, entries: set[str]) -> OutputError:
        return OutputError(
            f"The output {self} holds files that this job did not write, such as {min(entries)}, "
            "and is never replaced. Choose a new or empty folder."
        )


class ParquetFolder(Folder):
    """The rows go to `written`, and are marked as finished only after the check."""

    written: Location

    def entries(self) -> set[str]:
        entries = super().entries()
        if DELTA_LOG in entries:
            raise OutputError(f"The output {self} is a Delta table. Add --output-format delta, or choose another.")
        return entries

    def write(self, df: Rows) -> None:
        self.writer.write(df, self.written)

    def read(self) -> Rows:
        return self.writer.read(self.written)

    def mark_finished(self, summary: str) -> None:
        (self.written / SUMMARY_FILE).write_text(summary)
        (self.written / "_SUCCESS").write_text("")


class StagedFolder(ParquetFolder):
    """Written in a hidden folder beside the output, then renamed."""

    def __init__(self, writer: Writer, location: Location, overwrite: bool) -> None:
        super().__init__(writer, location, overwrite)
        self.workspace = location.parent / f".{location.name}.resample"
        self.staged = self.written = self.workspace / f"new-{uuid4().hex}"
        self.previous = self.workspace / "previous"

    def refuse_overlap(self, source: Source) -> None:
        super().refuse_overlap(source)
        if any(self.workspace.holds(location) for location in source.locations):
            raise OutputError(f"The input lies inside {self.workspace}, which the job clears. Move it first.")

    def refuse_existing(self) -> None:
        if isinstance(self.location, DiskLocation) and os.path.ismount(self.location.path):
            raise OutputError(
                f"The output {self} is a mount point, which cannot be replaced. "
                f"Name a subfolder, such as {self.location / 'balanced'}."
            )
        entries = self.entries()
        if entries and SUMMARY_FILE not in entries:
            raise self.foreign(entries)
        if entries and not self.overwrite:
            raise already_exists(self)

    def rehearse(self, empty: Rows) -> Output:
        """An object store that is mounted as a disk may refuse to rename a folder."""
        with self._trial_folder(self.location.parent) as trial:
            renamed = trial.parent / f"{trial.name}-renamed"
            try:
                trial.rename(renamed)
            except outside_errors():
                in_place = WriteOnceFolder(self.writer, self.location, self.overwrite)
                in_place.refuse_existing()
                return in_place
            finally:
                renamed.delete()
        return self

    @contextmanager
    def claimed(self) -> Iterator[None]:
        with self.workspace.locked():
            try:
                self._restore_previous()
                self.refuse_existing()
                for leftover in self.workspace.children():
                    self._discard(leftover)
                yield
            finally:
                self._restore_previous()
                self._discard(self.staged)
                self.workspace.delete_if_empty()

    def write(self, df: Rows) -> None:
        super().write(df)
        self.parts = self.staged.names()

    def publish(self, summary: str) -> None:
        self.mark_finished(summary)
        # Where the storage has no locks, a later run clears this one's files. This run must then give way.
        if not self.parts <= self.staged.names():
            raise OutputError(f"Another run took over the output {self}, so this one published nothing.")
        self.refuse_existing()
        if not self.location.exists():
            self.staged.rename(self.location)
        elif not self.staged.exchange(self.location):
            self.location.rename(self.previous)
            self.staged.rename(self.location)
            self._discard(self.previous)
        self.written = self.location

    def _restore_previous(self) -> None:
        """Undo a run that ended between its two renames."""
        if self.previous.exists() and not self.location.exists():
            self.previous.rename(self.location)

    def _discard(self, folder: Location) -> None:
        """Renamed first, so that a half-deleted folder is never restored or published."""
        if folder.exists():
            trash = self.workspace / f"trash-{uuid4().hex}"
            folder.rename(trash)
            trash.delete()


class WriteOnceFolder(ParquetFolder):
    """An object store cannot rename a folder, so it is written in place and never replaced."""

    def __init__(self, writer: Writer, location: Location, overwrite: bool) -> None:
        super().__init__(writer, location, overwrite)
        self.written = location
        self.claim = location / f"_unfinished-{uuid4().hex}"

    def refuse_existing(self) -> None:
        if entries := self.entries() - {self.claim.name}:
            unfinished = any(name.startswith("_unfinished-") for name in entries)
            raise OutputError(
                f"The output {self} {'holds an unfinished run' if unfinished else 'already exists'}, and this storage "
                "cannot replace a folder safely. Use --output-format delta, --output-table or a new folder."
            )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        # Each run writes its claim before it looks, so of two runs at least one sees the other.
        self.claim.write_text("")
        try:
            self.refuse_existing()
            try:
                yield
            except BaseException:
                for entry in self.location.children():
                    if entry.name.startswith(WRITTEN_PREFIXES) or WRITE_MARKER.fullmatch(entry.name):
                        entry.delete()
                raise
        finally:
            self.claim.delete()

    def publish(self, summary: str) -> None:
        self.mark_finished(summary)
