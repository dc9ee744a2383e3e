"""Which files a path names, and of which format."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from smote_enc_spark.errors import InvalidInputError, InvalidParameterError
from smote_enc_spark.storage.disk import DiskLocation
from smote_enc_spark.storage.failures import outside_errors
from smote_enc_spark.storage.file_formats import FORMATS_BY_EXTENSION, check_text_files, detect_format, get_extension
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.partitions import Partitions, fixed_folder
from smote_enc_spark.storage.sink_log import SINK_LOG, select_committed_files

DELTA_LOG = "_delta_log"
ICEBERG_METADATA = re.compile(r"(v\d+|\d+-[0-9a-f-]{36})(\.gz)?\.metadata\.json(\.gz)?")
HUDI_METADATA = ".hoodie"
INPUT_FORMATS = ("parquet", "delta", "orc", "csv", "json", "jsonl")
TEXT_FORMATS = ("csv", "json")


@dataclass(frozen=True)
class Listing:
    given: Location
    pattern: Location | None
    """The same, if it is a glob."""
    roots: list[Location]
    format: str
    files: list[Location]
    """Empty for Delta, whose log tells them."""
    has_sink_log: bool = False
    """Whether `files` were filtered by the commit log of a streaming sink."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, given: Location, format: str | None) -> "Listing":
        pattern = None if given.exists() else given
        roots = [location for location in given.matches() if not _hidden(location)] if pattern else [given]
        if not roots:
            raise InvalidInputError(
                f"The input {given} does not exist{' or matches nothing' if '*' in given.uri else ''}."
            )
        if format == "delta" or any((root / DELTA_LOG).exists() for root in roots):
            _refuse_unless_one_delta_table(given, roots, format)
            return cls(given, pattern, roots, "delta", [])
        _check_outside_tables(roots)
        sinks = {sink.uri: sink for sink in _find_sinks_above(roots)}
        all_files = [file for root in roots for file in _list_data_files(root, sinks)]
        files = _drop_uncommitted_files(all_files, sinks, roots) if sinks else all_files
        if not files:
            condition = f" that the streaming sink's log {SINK_LOG} lists as committed" if all_files else ""
            raise InvalidInputError(f"The input {given} holds no data files{condition}.")
        format = "json" if format == "jsonl" else format or detect_format(files)
        if format in TEXT_FORMATS:
            check_text_files(files)
        skipped_count = len(all_files) - len(files)
        notes = (f"uncommitted files skipped, by the log {SINK_LOG}: {skipped_count:,}",) if skipped_count else ()
        return cls(given, pattern, roots, format, files, bool(sinks), notes)

    @cached_property
    def base(self) -> Location:
        """Below it, `column=value` folders count."""
        return fixed_folder(self.pattern) if self.pattern else self.given

    @property
    def scan_paths(self) -> list[Location]:
        """The paths for which Spark reads exactly `files`. It lists a directory much faster than single files."""
        return self.files if self.has_sink_log else self.roots

    @cached_property
    def partitions(self) -> Partitions:
        return Partitions.from_files(self.base, self.files)

    @property
    def locations(self) -> tuple[Location, ...]:
        """Where its rows really lie. A file inside the input may be a link to somewhere else."""
        on_disk = [file for file in self.files if isinstance(file, DiskLocation)]
        linked = [target for file in on_disk if (target := file.resolved()).uri != file.uri]
        return (*(root.resolved() for root in self.roots), *linked)


def enclosing_delta_table(location: Location) -> Location | None:
    return _find_directory_with(DELTA_LOG, location.ancestors())


def _find_directory_with(entry_name: str, directories: Iterable[Location]) -> Location | None:
    for directory in directories:
        with suppress(*outside_errors()):  # A user may have no right to look above their own prefix of a bucket.
            if (directory / entry_name).exists():
                return directory
    return None


def _refuse_unless_one_delta_table(given: Location, roots: list[Location], format: str | None) -> None:
    if len(roots) > 1 or not (roots[0] / DELTA_LOG).exists():
        raise InvalidInputError(f"{given} is not one Delta table. Pass the directory that holds {DELTA_LOG}.")
    if format not in (None, "delta"):
        raise InvalidParameterError(
            f"{roots[0]} is a Delta table: read as {format}, deleted rows would return. Drop --input-format."
        )


def _check_outside_tables(roots: list[Location]) -> None:
    """Reject paths in a Delta, Hudi or Iceberg table, whose data files also hold deleted and superseded rows."""
    directories: dict[str, Location] = {}
    for root in (root.resolved() for root in roots):
        if root.is_folder():
            directories[root.uri] = root
        for ancestor in root.ancestors():
            if directories.setdefault(ancestor.uri, ancestor) is not ancestor:
                break
    for marker in (DELTA_LOG, HUDI_METADATA):
        if table := _find_directory_with(marker, directories.values()):
            raise _build_table_error(table, marker)
    for directory in directories.values():
        with suppress(*outside_errors()):
            metadata_files = (directory.parent / "metadata").names() if directory.name == "data" else ()
            if any(map(ICEBERG_METADATA.fullmatch, metadata_files)):
                raise _build_table_error(directory.parent, "metadata")


def _build_table_error(table: Location, marker: str) -> InvalidInputError:
    table_format = {DELTA_LOG: "Delta", HUDI_METADATA: "Hudi", "metadata": "Iceberg"}[marker]
    remedy = "Pass that directory as --input." if marker == DELTA_LOG else "Read it from a catalog with --input-table."
    return InvalidInputError(
        f"The input has files from inside the {table_format} table {table}, which also hold deleted and superseded "
        f"rows. {remedy}"
    )


def _find_sinks_above(roots: list[Location]) -> Iterator[Location]:
    """Yield the streaming sinks among `roots` and their ancestors. Only partition directories lie within a sink."""
    visited_uris = set()
    for root in roots:
        directory = root if root.is_folder() else root.parent
        while directory.uri not in visited_uris:
            visited_uris.add(directory.uri)
            if sink := _find_directory_with(SINK_LOG, [directory]):
                yield sink
            elif "=" in directory.name:
                directory = directory.parent


def _drop_uncommitted_files(files: list[Location], sinks: dict[str, Location], roots: list[Location]) -> list[Location]:
    files_by_sink: dict[str | None, list[Location]] = {uri: [] for uri in (None, *sinks)}
    for file in files:
        files_by_sink[next((parent.uri for parent in file.ancestors() if parent.uri in sinks), None)].append(file)
    root_uris = {root.uri for root in roots}
    committed_uris = {file.uri for file in files_by_sink[None]}
    for uri, sink in sinks.items():
        is_whole_sink = any(directory.uri in root_uris for directory in (sink, *sink.ancestors()))
        committed_uris |= {file.uri for file in select_committed_files(sink, files_by_sink[uri], is_whole_sink)}
    return [file for file in files if file.uri in committed_uris]


def _hidden(location: Location) -> bool:
    """Spark's rule for the files that it passes over."""
    name = location.name
    return name.startswith(".") or (name.startswith("_") and "=" not in name) or name.endswith("._COPYING_")


def _list_data_files(location: Location, sinks: dict[str, Location]) -> Iterator[Location]:
    """Yield the data files at or below `location`, and add the streaming sinks on the way to `sinks`."""
    if not location.is_folder():
        if _hidden(location):
            raise InvalidInputError(
                f"Spark does not read files whose names start with _ or a dot, or end in ._COPYING_. Rename {location}."
            )
        yield location
        return
    children = location.children()
    for child in children:
        if child.name in (DELTA_LOG, HUDI_METADATA):
            raise _build_table_error(location, child.name)
        if child.name == SINK_LOG:
            sinks[location.uri] = location
    for child in children:
        if _hidden(child):
            continue
        if "=" in child.name:
            yield from _list_data_files(child, sinks)
        elif not isinstance(child, DiskLocation) and get_extension(child) in FORMATS_BY_EXTENSION:
            yield child  # Spares a request for each file of a remote store.
        elif not child.is_folder():
            yield child
        elif child.children():
            raise InvalidInputError(
                f"The input {location} holds the folder {child.name}, which is no partition (column=value). "
                "Name the files that you mean with a glob, or an Iceberg table with --input-table."
            )
