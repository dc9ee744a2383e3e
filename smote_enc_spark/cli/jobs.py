"""An opened input, and what else a subcommand needs of the engine that has opened it."""

from abc import ABC, abstractmethod
from argparse import Namespace
from dataclasses import dataclass

from smote_enc_spark.cli.disk_space import check_free_space
from smote_enc_spark.engines.arrow.memory import Workload
from smote_enc_spark.method.engine import Rows
from smote_enc_spark.samplers import Sampler
from smote_enc_spark.storage.arrow_parquet import ArrowWriter
from smote_enc_spark.storage.disk import DiskLocation, local_path
from smote_enc_spark.storage.folders import StagedFolder
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.outputs import Output
from smote_enc_spark.storage.source import Source


@dataclass(frozen=True)
class Job(ABC):
    source: Source
    sampler: Sampler
    read_seconds: float

    @property
    def spark_version(self) -> str | None:
        return None

    @property
    def reaches_stores(self) -> bool:
        """Whether this process can write a file to wherever `locate` finds."""
        return False

    def check_output_size(self, args: Namespace) -> None:  # noqa: B027
        """Raise `ResourceLimitError` if the output cannot fit. By default the free space is unknown."""

    @abstractmethod
    def locate(self, path: str) -> Location: ...

    @abstractmethod
    def empty_result(self) -> Rows:
        """The result's columns, for an output that has a design of its own."""

    @abstractmethod
    def open_output(self, args: Namespace, empty: Rows) -> Output: ...


@dataclass(frozen=True)
class ArrowJob(Job):
    workload: Workload

    def check_output_size(self, args: Namespace) -> None:
        check_free_space(local_path(args.output), self.source.df, self.sampler, self.workload)

    def locate(self, path: str) -> Location:
        return DiskLocation(local_path(path))

    def empty_result(self) -> None:
        return None

    def open_output(self, args: Namespace, empty: Rows) -> Output:
        return StagedFolder(ArrowWriter(), self.locate(args.output), args.overwrite)
