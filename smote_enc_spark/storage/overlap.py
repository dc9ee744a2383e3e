"""The guards that keep every output away from the input."""

from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from urllib.parse import unquote

from smote_enc_spark.errors import OutputError
from smote_enc_spark.storage.disk import expand_braces
from smote_enc_spark.storage.failures import outside_errors, root_cause
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.source import Source

# Stores in which a host has one name only, so that different addresses are different places.
UNAMBIGUOUS_SCHEMES = ("file", "s3", "abfs", "gs")


def refuse_overlap(what: str, target: Location, source: Source) -> None:
    """By their addresses."""
    for location in source.locations:
        if target.holds(location) or location.holds(target):
            relation = "lies inside" if not target.holds(location) else "is" if location.holds(target) else "contains"
            raise OutputError(f"{what} {target} {relation} the input {location}. Choose a place outside the input.")
        if target.scheme == location.scheme == "hdfs" and all(map(str.__eq__, target.parts[2:], location.parts[2:])):
            raise OutputError(
                f"Cannot tell {target} from the input {location}: both hosts may serve one file system. "
                "Choose another path."
            )
    if source.pattern and _would_match(source.pattern, target):
        raise OutputError(
            f"{what} {target} would become part of the input {source.pattern}. Choose a place outside the input."
        )


def refuse_shared_files(
    output: object, location: Location | None, files: Callable[[], Iterable[str]], source: Source
) -> None:
    """Before an overwrite. A mount gives a folder a second address, but Spark gives each file a name of its own."""
    schemes = {other.scheme for other in source.locations}
    if location and schemes == {location.scheme} and location.scheme in UNAMBIGUOUS_SCHEMES:
        return
    try:
        shared = _file_names(files()) & _file_names(source.file_uris())
    except outside_errors() as error:
        raise OutputError(
            f"Cannot tell whether the output {output} is apart from the input: {root_cause(error)} Choose a new output."
        ) from error
    if shared:
        raise OutputError(
            f"The output {output} holds the input's file {min(shared)}, so it may be the input under another address. "
            "Choose another output."
        )


def _file_names(uris: Iterable[str]) -> set[str]:
    return {unquote(uri.rpartition("/")[2]) for uri in uris}


def _would_match(pattern: Location, target: Location) -> bool:
    for alternative in expand_braces("/".join(pattern.parts)):
        wanted = alternative.split("/")
        if len(wanted) <= len(target.parts) and all(map(fnmatchcase, target.parts, wanted)):
            return True
    return False
