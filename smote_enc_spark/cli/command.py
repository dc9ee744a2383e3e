"""From the command line to a subcommand, and from its failure to one message."""

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

from smote_enc_spark.cli import evaluate, resample
from smote_enc_spark.cli.arguments import parse
from smote_enc_spark.cli.engine_choice import open_job
from smote_enc_spark.cli.inputs import build_sampler
from smote_enc_spark.cli.interrupts import Interrupts
from smote_enc_spark.cli.messages import replace_parameters_with_flags
from smote_enc_spark.cli.platform_support import check_platform
from smote_enc_spark.cli.terminal import shown_progress, tell
from smote_enc_spark.errors import InvalidParameterError, ResampleError, ResampleWarning
from smote_enc_spark.storage.failures import convert_external_error, get_convertible_errors

EXIT_FAILURE, EXIT_USAGE = 1, 2


def execute(argv: list[str]) -> None:
    """Run the command. A failure prints one line, and raises `SystemExit` with the error as its `__cause__`."""
    try:
        with Interrupts() as interrupts:
            args = parse(argv)
            with shown_progress(args.quiet), _print_warnings_once(args.command):
                _run(args, interrupts)
    except ResampleError as error:
        _exit_with(error)
    except get_convertible_errors() as error:
        if "--verbose" in argv:
            raise
        _exit_with(convert_external_error(error))


@contextmanager
def _print_warnings_once(command: str) -> Iterator[None]:
    """Print each distinct `ResampleWarning` as one line, except under `resample`, whose summary has them as notes."""
    printed_messages, show_default = set(), warnings.showwarning

    def show_warning(message: Warning | str, category: type[Warning], *location: Any, **options: Any) -> None:
        if not issubclass(category, ResampleWarning):
            show_default(message, category, *location, **options)
        elif str(message) not in printed_messages:
            printed_messages.add(str(message))
            tell(f"smote-enc: warning: {replace_parameters_with_flags(str(message))}", sys.stderr)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if command == "resample" else "always", ResampleWarning)
        warnings.showwarning = show_warning
        yield


def _exit_with(error: ResampleError) -> NoReturn:
    tell(f"smote-enc: {replace_parameters_with_flags(str(error))}", sys.stderr)
    raise SystemExit(EXIT_USAGE if isinstance(error, InvalidParameterError) else EXIT_FAILURE) from error


def _run(args: Namespace, interrupts: Interrupts) -> None:
    check_platform(args)
    sampler = build_sampler(args)
    command = resample if args.command == "resample" else evaluate
    command.check_flags(args)
    with ExitStack() as resources:
        command.run(open_job(args, sampler, interrupts, resources), args)
