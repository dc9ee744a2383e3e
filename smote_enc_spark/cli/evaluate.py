"""`smote-enc evaluate`: whether resampling helps a model on this table."""

import argparse
import json
from typing import Any

from smote_enc_spark.cli import side_files
from smote_enc_spark.cli.jobs import Job
from smote_enc_spark.cli.terminal import show
from smote_enc_spark.errors import InvalidInputError
from smote_enc_spark.extras import require_extra
from smote_enc_spark.options import flag_of
from smote_enc_spark.parameters import EvaluationOptions
from smote_enc_spark.storage.disk import local_path
from smote_enc_spark.storage.outputs import SUMMARY_FILE
from smote_enc_spark.storage.overlap import refuse_overlap
from smote_enc_spark.storage.source import Source

MAX_SUMMARY_BYTES = 2**26


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("evaluation").add_argument
    for name, option in EvaluationOptions.parameters().items():
        default = "" if option.default is None else f" (default: {option.default})"
        if name != "engine":  # Both commands have that flag.
            add(flag_of(name), metavar=option.metavar, help=option.help + default)
    add("--scores", metavar="FILE.csv", help="also write a row per method and fold to this local file")
    add("--report", metavar="FILE.html", help="also write a report with curves and importances to this local file")


def check_flags(args: argparse.Namespace) -> None:
    _options(args)
    require_extra("report", "The evaluate command needs optional packages.")
    side_files.refuse_unwritable(_side_files(args))


def run(job: Job, args: argparse.Namespace) -> None:
    from smote_enc_spark.evaluation import evaluate  # needs the extra [report], which --help must not

    source, sampler = job.source, job.sampler
    for flag, location in side_files.locations(job, _side_files(args)).items():
        refuse_overlap(flag, location, source)
    if args.input:
        _refuse_resampled(source)
    evaluation = evaluate(source.rows, sampler, **_options(args))
    evaluation = evaluation.of_input(source.name)
    show("\n".join([str(evaluation), *(f"input: {note}" for note in source.notes)]))
    if args.scores:
        evaluation.save_scores(local_path(args.scores))
    if args.report:
        evaluation.save(local_path(args.report))


def _options(args: argparse.Namespace) -> dict[str, Any]:
    declared = EvaluationOptions.parameters()
    return {name: option.parse(text) for name, option in declared.items() if (text := getattr(args, name)) is not None}


def _side_files(args: argparse.Namespace) -> dict[str, str]:
    return side_files.given(scores=args.scores, report=args.report)


def _refuse_resampled(source: Source) -> None:
    """Without lineage, only the job's summary tells that some rows are not real."""
    folders = (location if location.is_folder() else location.parent for location in source.locations)
    for summary in {folder.uri: folder / SUMMARY_FILE for folder in folders}.values():
        if not summary.exists():
            continue
        try:
            added = sum(item["added"] for item in json.loads(summary.head(MAX_SUMMARY_BYTES))["classes"])
        except (ValueError, KeyError, TypeError):
            raise InvalidInputError(
                f"Cannot tell from {summary} whether rows were added. Evaluate the original."
            ) from None
        if added:
            raise InvalidInputError(
                f"Resampling added {added:,} rows to the input, says {summary}, and scores on them would be too good. "
                "Evaluate the original table."
            )
