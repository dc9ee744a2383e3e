"""The steps that every kind of output goes through."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from smote_enc_spark.errors import OutputError
from smote_enc_spark.method.engine import Rows
from smote_enc_spark.storage.failures import root_cause
from smote_enc_spark.storage.source import Source

SUMMARY_FILE = "_resample.json"


class Output(ABC):
    """Used in this order: the three refusals, which touch nothing; `rehearse`; then within `claimed`: `write`, `read`
    for the check, and `publish`."""

    @abstractmethod
    def refuse_overlap(self, source: Source) -> None: ...

    @abstractmethod
    def refuse_existing(self) -> None: ...

    def refuse_columns(self, empty: Rows, null_in_new_rows: Collection[str]) -> None:  # noqa: B027
        """Refuse a result with the columns of `empty`, if an existing output could not keep its design with them."""

    def rehearse(self, empty: Rows) -> "Output":
        """Try what the run will ask of the store or catalog, and return the output that it can serve."""
        return self

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Clear what a killed run left, and on the way out what this one leaves."""
        yield

    @abstractmethod
    def write(self, df: Rows) -> None: ...

    @abstractmethod
    def read(self) -> Rows:
        """The rows that were written, wherever they are by now."""

    @abstractmethod
    def publish(self, summary: str) -> None: ...


class CommittedOutput(Output):
    """Its write is a commit, which the check can only follow. So a run that fails undoes it."""

    @contextmanager
    def claimed(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            try:
                self.undo()
            except Exception as obstacle:
                raise OutputError(
                    f"{root_cause(error)} This run's changes to {self} could not be rolled back: "
                    f"{root_cause(obstacle)} Check its history, then restore a version or run the command again."
                ) from error
            raise

    @abstractmethod
    def undo(self) -> None:
        """Take back what `write` committed, if anything."""


def already_exists(output: Output) -> OutputError:
    return OutputError(f"The output {output} already exists. Add --overwrite to replace it, or choose another.")
