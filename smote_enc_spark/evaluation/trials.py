"""One fold: every method trained on the same rows, with all resampling inside them, and scored on the same rows."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from smote_enc_spark.errors import ResampleError
from smote_enc_spark.evaluation.folds import Parts, Split
from smote_enc_spark.evaluation.methods import BASELINE, THRESHOLD, WEIGHTS
from smote_enc_spark.evaluation.models import Outcome, Trainer
from smote_enc_spark.evaluation.scores import Floats
from smote_enc_spark.method.engine import Rows
from smote_enc_spark.samplers import Sampler

log = logging.getLogger("smote_enc_spark")


@dataclass(frozen=True)
class Trial:
    method: str
    fold: int
    outcome: Outcome
    threshold: float = 0.5


@dataclass(frozen=True)
class Trials:
    parts: Parts
    totals: Floats
    """The weight of each class, in each part of the table."""
    samplers: Mapping[str, Sampler | None]
    trainer: Trainer
    beta: float

    def run(self, splits: list[Split]) -> Iterator[Trial]:
        for fold, split in enumerate(splits, 1):
            train, test, real = self._rows(split)
            for method, sampler in self.samplers.items():
                log.info("Fold %d of %d: %s", fold, len(splits), method)
                if sampler is not None:
                    yield Trial(method, fold, self._resampled(method, sampler, train, test, real))
                elif method == BASELINE:
                    plain = self.trainer(train, test, real)
                    yield Trial(method, fold, plain)
                elif method == THRESHOLD:
                    tuning = self.trainer(*self._rows(split.inner))
                    yield Trial(method, fold, plain, tuning.predictions.best_threshold(self.beta))
                elif method == WEIGHTS:
                    yield Trial(method, fold, self.trainer(train, test, real, balanced=True))

    def _rows(self, split: Split) -> tuple[Rows, Rows, Floats]:
        train, test = self.parts.rows(split.train), self.parts.rows([split.test])
        return train, test, self.totals[list(split.train)].sum(axis=0)

    def _resampled(self, method: str, sampler: Sampler, train: Rows, test: Rows, real: Floats) -> Outcome:
        level = log.level
        log.setLevel(max(level, logging.WARNING))  # the phases of twenty runs would bury the progress by fold
        try:
            return self.trainer(sampler.fit_resample(train), test, real)
        except ResampleError as error:
            raise type(error)(f"{method} rejected a fold's training rows: {error}") from error
        finally:
            log.setLevel(level)
            sampler.unpersist()
