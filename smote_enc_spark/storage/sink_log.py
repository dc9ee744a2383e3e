"""The commit log that a Spark Structured Streaming file sink keeps in its output directory."""

import json
import re
from typing import Protocol, runtime_checkable
from urllib.parse import unquote

from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.storage.locations import Location

SINK_LOG = "_spark_metadata"
MAX_LOG_FILE_BYTES = 2**31 - 1


@runtime_checkable
class SinkLister(Protocol):
    """A location whose file system cannot read the log, but can list a sink through it."""

    def list_committed_paths(self) -> list[str]: ...


def select_committed_files(sink: Location, files: list[Location], is_whole_sink: bool) -> list[Location]:
    """Return those of `files` that the log of the directory `sink` lists.

    The log holds absolute URIs. Paths are compared relative to `sink`, so that a moved or copied sink is read too.
    If `is_whole_sink`, every committed file must be among `files`.
    """
    sink_depth = len(sink.parts)
    paths = sink.list_committed_paths() if isinstance(sink, SinkLister) else _read_committed_paths(sink / SINK_LOG)
    relative_paths = [file.parts[sink_depth:] for file in files]
    depth = max(map(len, relative_paths), default=1)
    committed_paths = {tuple(path.split("/")[-depth:]) for path in paths}
    if is_whole_sink and (missing_paths := committed_paths - set(relative_paths)):
        raise InvalidInputError(
            f"The streaming sink {sink} lacks {len(missing_paths):,} of the files that its log {SINK_LOG} lists, such "
            f"as {'/'.join(min(missing_paths))}. Restore them, or select the remaining files with a glob."
        )
    return [file for file, path in zip(files, relative_paths, strict=True) if path in committed_paths]


def _read_committed_paths(log_directory: Location) -> list[str]:
    """Read the batch files from the latest `N.compact` on, which includes all earlier batches."""
    batch_files = [file for file in log_directory.children() if re.fullmatch(r"[0-9]+(\.compact)?", file.name)]
    paths = []
    for file in sorted(batch_files, key=lambda file: int(file.name.partition(".")[0]), reverse=True):
        paths += _parse_batch_file(file)
        if file.name.endswith(".compact"):
            break
    return paths


def _parse_batch_file(file: Location) -> list[str]:
    try:
        version, *lines = file.tail(MAX_LOG_FILE_BYTES).splitlines()
        if version != b"v1":
            raise ValueError(f"its version is {version[:20]!r}, not v1")
        return [unquote(json.loads(line)["path"]) for line in lines]
    except (ValueError, KeyError) as error:
        raise InvalidInputError(
            f"Cannot read the streaming sink's log file {file}: {error}. Restore it, or save the sink's rows as a "
            "table with Spark and pass that."
        ) from error
