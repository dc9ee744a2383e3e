"""`smote-enc resample`: read, resample, write, check, publish."""

import json
import platform
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy
import pyarrow

from smote_enc_spark.cli import side_files
from smote_enc_spark.cli.jobs import Job
from smote_enc_spark.cli.messages import replace_parameters_with_flags
from smote_enc_spark.cli.terminal import show
from smote_enc_spark.errors import InvalidParameterError
from smote_enc_spark.extras import require_extra
from smote_enc_spark.method.engine import Rows
from smote_enc_spark.progress import Phase, log_phase
from smote_enc_spark.samplers import Sampler
from smote_enc_spark.storage.disk import local_path
from smote_enc_spark.storage.locations import Location
from smote_enc_spark.storage.outputs import Output
from smote_enc_spark.storage.overlap import refuse_overlap
from smote_enc_spark.storage.source import Source
from smote_enc_spark.summary import Summary
from smote_enc_spark.version import __version__


def check_flags(args: Namespace) -> None:
    """Refuse what is wrong whatever the data, before Spark starts."""
    if (args.output and args.output_table) or not (args.output or args.output_table or args.dry_run):
        raise InvalidParameterError("Name one output: --output PATH or --output-table NAME. --dry-run needs none.")
    if args.partition_by and args.output and args.output_format != "delta":
        raise InvalidParameterError(
            "--partition-by needs --output-format delta or --output-table: plain Parquet would retype the column."
        )
    if args.report:
        require_extra("report", "--report needs optional packages.")
    side_files.refuse_unwritable(_side_files(args))


def run(job: Job, args: Namespace) -> None:
    source, sampler, timings = job.source, job.sampler, {"read": job.read_seconds}
    files = side_files.locations(job, _side_files(args))
    _refuse_side_overlaps(job, files, args.output)
    empty = job.empty_result()
    output = _checked_output(job, empty, args)
    try:
        if output is None or args.dry_run:
            _print_summary(_summary(sampler.fit(source.rows), source))
            show("\nDry run: nothing was written.")
            return
        side_files.rehearse(files)
        output = output.rehearse(empty)
        with output.claimed():
            with _timed(timings, "fit"):
                balanced = sampler.fit_resample(source.rows)
            with _timed(timings, "write"):
                log_phase(Phase.WRITE, "Making the rows and writing them")
                output.write(balanced)
            with _timed(timings, "check"):
                log_phase(Phase.VERIFY, "Checking what was written")
                sampler.verify_counts(output.read())
            record = _record(job, output, args.method, timings)
            log_phase(Phase.COMMIT, "Publishing %s", output)
            output.publish(record)
    finally:
        sampler.unpersist()

    _print_summary(_summary(sampler, source))
    show(f"\nWrote {output}")
    if args.summary:
        files["--summary"].write_text(record)
    if args.report:
        _save_report(sampler, source, output.read(), local_path(args.report))


def _print_summary(summary: Summary) -> None:
    """Print `summary`, with flags in place of the parameters that its notes name."""
    classes = [replace(item, notes=list(map(replace_parameters_with_flags, item.notes))) for item in summary.classes]
    show(replace(summary, classes=classes, notes=list(map(replace_parameters_with_flags, summary.notes))))


def _summary(sampler: Sampler, source: Source) -> Summary:
    return replace(sampler.summary_, notes=[*source.notes, *sampler.summary_.notes])


def _refuse_side_overlaps(job: Job, files: dict[str, Location], output: str | None) -> None:
    folder = job.locate(output) if output and files else None
    for flag, location in files.items():
        refuse_overlap(flag, location, job.source)
        if folder and (folder.holds(location) or location.holds(folder)):
            raise InvalidParameterError(
                f"{flag} {location} overlaps the output {folder}, which must hold only the table. "
                "Put the file beside it."
            )


def _checked_output(job: Job, empty: Rows, args: Namespace) -> Output | None:
    if not (args.output or args.output_table):
        return None
    output = job.open_output(args, empty)
    output.refuse_overlap(job.source)
    output.refuse_existing()
    output.refuse_columns(empty, job.sampler.id_cols if job.sampler.adds_rows else ())
    job.check_output_size(args)
    return output


def _side_files(args: Namespace) -> dict[str, str]:
    return side_files.given(summary=args.summary, report=args.report)


def _save_report(sampler: Sampler, source: Source, balanced: Rows, path: Path) -> None:
    from smote_enc_spark.evaluation.report import describe

    log_phase(Phase.REPORT, "Drawing the report")
    path.parent.mkdir(parents=True, exist_ok=True)
    describe(sampler, source.rows, balanced).of_input(source.name).save(path)
    show(f"Wrote {path}")


def _record(job: Job, output: Output, method: str, timings: dict[str, float]) -> str:
    source, sampler = job.source, job.sampler
    record: dict[str, Any] = {
        **_summary(sampler, source).to_dict(),
        "method": method,
        "parameters": sampler.get_params(),
        "input": {"name": source.name, "format": source.format, "version": source.version},
        "output": str(output),
        "versions": {
            "smote_enc_spark": __version__,
            "spark": job.spark_version,
            "python": platform.python_version(),
            "numpy": numpy.__version__,
            "pyarrow": pyarrow.__version__,
        },
        "timings": timings,
        "finished": datetime.now(timezone.utc).isoformat(timespec="seconds"),
    }
    return json.dumps(record, indent=2, default=str) + "\n"


@contextmanager
def _timed(timings: dict[str, float], phase: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    timings[phase] = round(time.perf_counter() - start, 2)
