"""Files that only a Spark Connect server can reach. Its readers can list and read them, and nothing more."""

from __future__ import annotations

import posixpath
import re
from functools import cached_property
from uuid import uuid4

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession

from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.engines.spark.runtime import analyzed
from smote_enc_spark.errors import EngineError, InvalidInputError
from smote_enc_spark.storage.compression import get_codec
from smote_enc_spark.storage.failures import root_cause
from smote_enc_spark.storage.locations import Location

FIRST_LINES = 1024
MAX_LOADED_BYTES = 2**28


def server_uri(spark: SparkSession, path: str) -> str:
    """What the server takes a path for. It tells only in the error for a path that does not exist."""
    absent = f"-{uuid4().hex}"
    cause = "it gave no answer"
    try:
        analyzed(spark.read.load(path + absent, "binaryFile"))
    except SPARK_ERRORS as error:
        if found := re.search(rf"does not exist: (\w+:/.*){absent}", str(error)):
            return found[1]
        cause = root_cause(error)
    raise EngineError(f"Cannot tell where the Spark Connect server has {path}: {cause} Give a full URI or a table.")


class ServerLocation(Location):
    can_rename = False
    can_write = False

    def __init__(self, spark: SparkSession, uri: str, files: list[str] | None = None) -> None:
        self.root, self.path = re.findall(r"((?:[\w+.-]+:(?://[^/]*)?)?)(.*)", uri, re.DOTALL)[0]
        self.path = posixpath.normpath("/" + self.path.lstrip("/"))
        self.spark, self.uri, self._known_files = spark, self.root + self.path, files

    @cached_property
    def _listing(self) -> DataFrame | None:
        return self._list(self.literal)

    @cached_property
    def _files(self) -> list[str]:
        """All at or below this location, except those that Spark passes over, such as `_delta_log`."""
        return self._uris(self._listing) if self._known_files is None else self._known_files

    def _list(self, pattern: str) -> DataFrame | None:
        try:
            return analyzed(self.spark.read.load(pattern, "binaryFile", recursiveFileLookup=True))
        except AnalysisException as error:
            if "PATH_NOT_FOUND" in str(error):
                return None
            raise

    @staticmethod
    def _uris(listing: DataFrame | None) -> list[str]:
        return [] if listing is None else [row.path for row in listing.select("path").collect()]

    def _tops(self, files: list[str], depth: int) -> list[Location]:
        """The locations with `depth` parts that hold the files."""
        below: dict[str, list[str]] = {}
        for uri in sorted(files):
            extra = len(ServerLocation(self.spark, uri).parts) - depth
            if extra >= 0:
                below.setdefault(uri.rsplit("/", extra)[0], []).append(uri)
        return [ServerLocation(self.spark, top, its_files) for top, its_files in below.items()]

    @property
    def parent(self) -> Location:
        return ServerLocation(self.spark, self.root + posixpath.dirname(self.path))

    def __truediv__(self, name: str) -> Location:
        return ServerLocation(self.spark, f"{self.uri}/{name}")

    def exists(self) -> bool:
        return bool(self._known_files) or self._listing is not None

    def is_folder(self) -> bool:
        return self.exists() and [ServerLocation(self.spark, uri).parts for uri in self._files[:1]] != [self.parts]

    def children(self) -> list[Location]:
        return self._tops(self._files, len(self.parts) + 1)

    def matches(self) -> list[Location]:
        return self._tops(self._uris(self._list(self.uri)), len(self.parts))

    def list_committed_paths(self) -> list[str]:
        """List this streaming sink. Spark's readers hide its log, but apply it to a path without glob characters."""
        if self.literal != self.uri:
            raise InvalidInputError(
                f"Spark Connect cannot apply the commit log of the streaming sink {self}, whose path has glob "
                "characters. Register the sink as a table, and pass --input-table."
            )
        return self._uris(self._listing)

    def tail(self, size: int) -> bytes:
        """Empty for a large file, which the server would have to load whole."""
        small = self.spark.read.load(self.literal, "binaryFile").where(f"length <= {MAX_LOADED_BYTES}")
        return b"".join(row[0] for row in small.selectExpr(f"substring(content, -least({size}, length))").collect())

    def head(self, size: int) -> bytes:
        if get_codec(self.name) and self._listing is not None:  # The text reader would unpack it.
            return b"".join(row[0] for row in self._listing.selectExpr(f"substring(content, 1, {size})").collect())
        # By lines, because the reader of bytes loads a file whole.
        lines = self.spark.read.text(self.literal, lineSep="\n").selectExpr("binary(value)")
        wanted = FIRST_LINES
        while True:
            rows = lines.take(wanted)
            start = b"".join(bytes(row[0]) + b"\n" for row in rows)
            if len(start) >= size or len(rows) < wanted:
                return start[:size]
            wanted = 2 * wanted * size // len(start)
