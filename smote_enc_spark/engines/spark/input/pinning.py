"""Chooses between pinning an input's sources, which copies no rows, and a checkpoint."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from pyspark.sql import DataFrame

from smote_enc_spark.engines.spark.errors import SPARK_ERRORS
from smote_enc_spark.engines.spark.input import classic_plan
from smote_enc_spark.engines.spark.input.checkpoint import checkpoint_input
from smote_enc_spark.engines.spark.input.determinism import UnpinnablePlanError, mark_deterministic
from smote_enc_spark.engines.spark.input.file_manifest import FileManifest
from smote_enc_spark.engines.spark.runtime import is_connect
from smote_enc_spark.engines.spark.table.columns import by_position

log = logging.getLogger(__name__)
PINNING_ERRORS: tuple[type[Exception], ...] = (UnpinnablePlanError, *SPARK_ERRORS)
_caches_are_trusted = ContextVar("caches_are_trusted", default=False)


@dataclass(frozen=True)
class PinnedInput:
    """A DataFrame whose rows stay the same as long as the files in `manifest` do."""

    frame: DataFrame
    source: DataFrame
    """The DataFrame that was pinned."""
    manifest: FileManifest | None = None
    is_checkpoint: bool = False

    def add_change_assertion(self, result: DataFrame) -> DataFrame:
        """Return `result` as a DataFrame whose actions fail if one of the input's files has changed."""
        return self.manifest.add_assertion(result, self.source) if self.manifest else result


def pin_input(df: DataFrame) -> PinnedInput:
    """Pin `df` to the rows that it returns now.

    A deterministic plan over files, Delta or Iceberg is bound to the current file list or version. Any other plan,
    such as a sample, an RDD or a JDBC table, is computed once and checkpointed.
    """
    try:
        frame, manifest = _pin_sources(by_position(df))
    except PINNING_ERRORS as error:  # If the input itself is at fault, the checkpoint raises too.
        log.debug("Checkpointing the input, since it cannot be pinned: %s", error)
        return PinnedInput(checkpoint_input(df), df, is_checkpoint=True)
    return PinnedInput(mark_deterministic(frame).toDF(*df.columns), df, manifest)


def _pin_sources(df: DataFrame) -> tuple[DataFrame, FileManifest | None]:
    if is_connect(df.sparkSession):
        from smote_enc_spark.engines.spark.input import connect_plan  # Requires grpcio and protobuf.

        frame, manifest = connect_plan.pin_sources(df)
    else:
        frame, manifest = classic_plan.pin_sources(df, _caches_are_trusted.get())
    if frame.dtypes != df.dtypes:
        raise UnpinnablePlanError(f"the pinned plan has the columns {frame.dtypes} instead of {df.dtypes}")
    return frame, manifest


@contextmanager
def trust_caches() -> Iterator[None]:
    """Treat cached plans as pinned. Only for callers that consume their results before the cache can be released."""
    token = _caches_are_trusted.set(True)
    try:
        yield
    finally:
        _caches_are_trusted.reset(token)
