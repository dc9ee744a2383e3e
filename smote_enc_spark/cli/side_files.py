"""Single files that a command writes on request: the summary, the scores and the reports."""

import os
from uuid import uuid4

from smote_enc_spark.cli.jobs import Job
from smote_enc_spark.errors import InvalidParameterError, OutputError
from smote_enc_spark.storage.disk import DiskLocation, local_path, scheme_of
from smote_enc_spark.storage.failures import outside_errors, root_cause
from smote_enc_spark.storage.locations import Location

IN_ANY_STORE = ("--summary",)


def given(**paths: str | None) -> dict[str, str]:
    """The paths that were set, by their flags."""
    return {f"--{name}": path for name, path in paths.items() if path}


def refuse_unwritable(files: dict[str, str]) -> None:
    """Those that are always on this machine. That needs no Spark, so a slip is reported at once."""
    for flag, text in files.items():
        if flag not in IN_ANY_STORE:
            _disk_location(flag, text)


def locations(job: Job, files: dict[str, str]) -> dict[str, Location]:
    found = {}
    for flag, text in files.items():
        location = job.locate(text) if flag in IN_ANY_STORE and job.reaches_stores else None
        found[flag] = _disk_location(flag, text) if location is None or isinstance(location, DiskLocation) else location
    return found


def rehearse(files: dict[str, Location]) -> None:
    """Only a write tells whether another store takes one."""
    for flag, location in files.items():
        if isinstance(location, DiskLocation):
            continue
        trial = location.parent / f".{location.name}.{uuid4().hex}"
        try:
            if location.is_folder():
                raise IsADirectoryError("it is a folder.")
            trial.write_text("")
            trial.delete()
        except outside_errors() as error:
            raise OutputError(f"{flag} cannot write {location}: {root_cause(error)}") from error


def _disk_location(flag: str, text: str) -> Location:
    if scheme_of(text) not in (None, "file"):
        when = " over Spark Connect" if flag in IN_ANY_STORE else ""
        raise InvalidParameterError(f"{flag} takes a local path{when}, not {text}.")
    path = local_path(text)
    existing = next(location for location in (path, *path.parents) if location.exists())
    if existing.is_dir() == (existing == path) or not os.access(existing, os.W_OK):
        raise OutputError(f"{flag} cannot write {path}. Name a file in a folder that you may write to.")
    return DiskLocation(path)
