"""The path, size and modification time of an input's files, and assertions that they have not changed.

The statuses come from Spark's `binaryFile` source, which asks the file system when a task runs and reads no content.
So they are current, use Spark's credentials, and are available over Spark Connect. A scan's own `_metadata` column
would not do: it repeats the driver's listing, which may be stale.
"""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import xor
from urllib.parse import unquote, urlsplit

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from smote_enc_spark.engines.spark.errors import format_input_changed
from smote_enc_spark.engines.spark.input.determinism import UnpinnablePlanError
from smote_enc_spark.engines.spark.runtime import is_connect
from smote_enc_spark.sql import get_file_path_column

FILE_CHANGED = format_input_changed(
    "A file of the input was replaced or deleted after the fit began. Resample the input again, or copy it first if"
    " another job writes to it."
)
MAX_LISTED_FILES = 32  # Spark starts one task per path to list more paths than this.
FILES_PER_TASK = 200


@dataclass(frozen=True)
class FileManifest:
    """Hashes of the files' paths and statuses, and the `roots` under which the files are listed."""

    roots: Sequence[str]
    listing: DataFrame
    path_hashes: Sequence[int]
    status_hashes: Sequence[int]

    @classmethod
    def from_uris(cls, spark: SparkSession, uris: Collection[str]) -> "FileManifest":
        """Record the current status of the files that `DataFrame.inputFiles` returned, with one Spark job."""
        paths = {unquote(uri) for uri in uris}
        roots = sorted(paths if len(paths) <= MAX_LISTED_FILES else {path.rpartition("/")[0] for path in paths})
        listing = _list_files(spark, roots, len(paths))
        rows_by_path = {normalize_uri(row.uri): row for row in listing.collect()}
        # `binaryFile` omits empty files, which have no rows to lose. Listing a missing file by its path raises.
        unlisted = [unquote(uri) for uri in uris if normalize_uri(uri) not in rows_by_path]
        if unlisted and _list_files(spark, unlisted, len(unlisted)).take(1):
            raise UnpinnablePlanError(f"the file {min(unlisted)} is listed under another path")
        if not (rows := [rows_by_path[path] for path in sorted(rows_by_path.keys() & map(normalize_uri, uris))]):
            raise UnpinnablePlanError("all files of the input are empty")
        return cls(roots, listing, [row.path_hash for row in rows], [row.status_hash for row in rows])

    def filter_scan(self, scan: DataFrame, column_names: Iterable[str]) -> DataFrame:
        """Restrict `scan`, a file source with `column_names`, to these files, so that it skips later ones."""
        return scan.where(_is_in(f"xxhash64({get_file_path_column(column_names)})", self.path_hashes))

    def add_assertion(self, result: DataFrame, source: DataFrame) -> DataFrame:
        """Return `result` with two metadata checks, each of which adds no row and fails if a file has changed.

        The first is a broadcast, which Spark computes before any partition, even for `first` or `show`. The second is
        the last partition, which detects a change during the action, and runs again if `collect` reuses the broadcast.

        `source`, the input before pinning, stays in the analyzed plan, so that Spark still rejects a write that would
        overwrite it. The optimizer removes that branch.
        """
        file_count, spark = len(self.path_hashes), result.sparkSession
        # A Connect server may have cached the first listing's plan, and with it a list of files that are gone.
        listing = _list_files(spark, self.roots, file_count) if is_connect(spark) else self.listing
        statuses = listing.where(_is_in("path_hash", self.path_hashes))
        is_unchanged = f"count(*) = {file_count} and bit_xor(status_hash) = {reduce(xor, self.status_hashes)}L"
        error = F.raise_error(FILE_CHANGED)
        before = statuses.agg(F.expr(is_unchanged).alias("ok")).where(F.when(~F.col("ok"), error.cast("boolean")))
        changed = statuses.where(~_is_in("status_hash", self.status_hashes)).select(F.lit(0))
        changed = changed.join(F.broadcast(before), F.lit(True), "left_anti")
        # `inline` gives the branch the result's exact schema, and no filter on the result can prune it.
        after = changed.union(source.where(F.lit(False)).select(F.lit(0))).select(
            F.inline(error.cast(T.ArrayType(result.schema, containsNull=False)))
        )
        return result.union(after)


def _list_files(spark: SparkSession, roots: Sequence[str], file_count: int) -> DataFrame:
    """Return the `uri`, `path_hash` and `status_hash` of each file under `roots`."""
    patterns = [re.sub(r"([\\*?\[\]{}])", r"\\\1", root) for root in roots]
    files = spark.read.options(recursiveFileLookup=True, ignoreMissingFiles=True).load(patterns, "binaryFile")
    return files.selectExpr(
        "_metadata.file_path as uri",
        "xxhash64(_metadata.file_path) as path_hash",
        "xxhash64(_metadata.file_path, length, modificationTime) as status_hash",
    ).coalesce(math.ceil(file_count / FILES_PER_TASK))


def normalize_uri(uri: str) -> str:
    """Return one form for `file:/a%20b` and `file:///a%20b`."""
    parts = urlsplit(uri)
    return f"{parts.scheme}://{parts.netloc}{unquote(parts.path)}"


def _is_in(expression: str, hashes: Sequence[int]) -> Column:
    """As SQL text, since `Column.isin` costs one JVM call per value."""
    return F.expr(f"{expression} in ({', '.join(f'{value}L' for value in hashes)})")
