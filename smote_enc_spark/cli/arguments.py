"""The flags. Those of the samplers derive from their parameters, and a config file may set any of them."""

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace, RawDescriptionHelpFormatter
from typing import Any, NoReturn

from smote_enc_spark.cli import evaluate
from smote_enc_spark.cli.config import as_flags, as_parameter, load
from smote_enc_spark.errors import InvalidParameterError, suggest
from smote_enc_spark.options import Parameter, flag_of, meant_name
from smote_enc_spark.samplers import METHODS, PRESETS
from smote_enc_spark.storage.listing import INPUT_FORMATS
from smote_enc_spark.version import __version__

EXAMPLES = """\
examples:
  smote-enc resample --input loans.csv --output balanced --label-col y --id-cols id
  smote-enc resample --config conf/example.yaml --k-neighbors 7 --dry-run
  smote-enc evaluate --input loans.csv --label-col y --id-cols id

Lists are comma-separated, and mappings are written a=1,b=2."""

# A flag for one of a pair overrides the config's value for the other too.
RIVALS = {"input": "input_table", "input_table": "input", "output": "output_table", "output_table": "output"}
PARAMETERS: dict[str, Parameter] = {
    name: parameter for method in reversed(METHODS.values()) for name, parameter in method.parameters().items()
}


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, epilog=EXAMPLES, formatter_class=RawDescriptionHelpFormatter, **options)

    def error(self, message: str) -> NoReturn:
        raise InvalidParameterError(f"{message}. See `{self.prog} --help`.")


def parse(argv: list[str]) -> Namespace:
    """The command's settings. `.parameters` holds the sampler's parameters that were given."""
    parser, commands = _parsers()
    args, unknown = parser.parse_known_args(argv or ["--help"])
    settings = {name: vars(command.parse_args([])) for name, command in commands.items()}
    own = settings[args.command]
    if unknown:
        meant = meant_name(unknown[0].partition("=")[0].removeprefix("--"), PARAMETERS)
        advice = suggest(flag_of(meant), map(flag_of, [*own, *PARAMETERS]))
        if not unknown[0].startswith("--"):
            advice = "Each value follows its flag, and a list is written with commas and no spaces."
        raise InvalidParameterError(f"Unknown argument {unknown[0]!r}. {advice}")

    config: dict[str, Any] = {}
    if args.config:
        config = load(args.config, PARAMETERS, options=set().union(*settings.values()) - {"config"})
        overridden = {rival for name, rival in RIVALS.items() if getattr(args, name, None)}
        flags = as_flags({key: config[key] for key in config if key in own and key not in overridden}, own)
        args = parser.parse_args([args.command, *flags, *argv[1:]])

    given = {**config, **vars(args)}
    args.parameters = {name: as_parameter(PARAMETERS[name], given[name]) for name in PARAMETERS if name in given}
    return args


def _parsers() -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    parser = _Parser(prog="smote-enc", description="Balance the classes of a table with SMOTE-ENC on Apache Spark.")
    parser.add_argument("--version", action="version", version=f"smote-enc {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands: dict[str, ArgumentParser] = {}
    for name, purpose, target, add_own in [
        ("resample", "write a balanced copy of a table", " --output PATH", _add_output),
        ("evaluate", "measure by cross-validation whether resampling helps a model", "", evaluate.add_arguments),
    ]:
        command = commands[name] = subparsers.add_parser(
            name,
            help=purpose,
            description=f"{purpose.capitalize()}.",
            usage=f"%(prog)s --input PATH{target} --label-col NAME [options]",
        )
        command.add_argument("--config", metavar="FILE.yaml", help="settings under the flags' names; flags override it")
        _add_input(command)
        add_own(command)
        _add_sampler(command)
        _add_engine(command)
    return parser, commands


def _add_input(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("input").add_argument
    add("--input", metavar="PATH", help="a file, folder or quoted glob of Parquet, Delta, ORC, CSV or JSON Lines")
    add("--input-table", metavar="NAME", help="a catalog table, instead of --input")
    add("--input-format", choices=INPUT_FORMATS, help="for files whose names do not tell")
    add("--no-header", action="store_true", help="CSV: the first row is data, and the columns are _c0, _c1, ...")
    add("--delimiter", metavar="CHAR", help="CSV: the separator, or 'tab' (default: detected among , ; | and tab)")
    add("--encoding", metavar="NAME", default="utf-8", help="CSV and JSON Lines: such as cp1252 (default: utf-8)")
    add("--skip-rows", metavar="N", type=int, default=0, help="CSV: lines above the header, empty ones included")
    add("--date-format", metavar="dd/mm/yyyy", help="CSV and JSON Lines: the order, where the dates do not show it")
    add("--decimal-mark", choices=["point", "comma"], help="CSV and JSON Lines: where the numbers do not show it")


def _add_output(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--output", metavar="PATH", help="the folder to write")
    add("--output-table", metavar="NAME", help="a catalog table, instead of --output")
    add("--output-format", choices=["parquet", "delta"], help="default: parquet, or for a table its catalog's format")
    add("--partition-by", metavar="COLS", help="partition columns of a Delta output or a table")
    add("--overwrite", action=BooleanOptionalAction, help="replace the output, which stays whole if the run fails")
    add("--dry-run", action=BooleanOptionalAction, help="print the summary and write nothing")
    add("--summary", metavar="FILE.json", help="save the summary here (an output folder always gets _resample.json)")
    add("--report", metavar="FILE.html", help="save a visual report of the new rows; needs the [report] extra")
    parser.set_defaults(overwrite=False, dry_run=False)


def _add_sampler(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("resampling").add_argument
    add("--method", choices=[*METHODS, *PRESETS], default="smote-enc", help="the sampler (default: smote-enc)")
    for name, parameter in PARAMETERS.items():
        text = _help(parameter).replace("%", "%%")
        if parameter.is_switch:
            add(flag_of(name), action=BooleanOptionalAction, default=SUPPRESS, help=text)
        else:
            action = "append" if parameter.kind.repeats else "store"
            add(flag_of(name), action=action, metavar=parameter.metavar, default=SUPPRESS, help=text)


def _help(parameter: Parameter) -> str:
    notes = ["may be repeated"] if parameter.kind.repeats else []
    if isinstance(parameter.default, str | int | float) and parameter.default != "" and not parameter.is_switch:
        notes.append(f"default: {parameter.default}")
    methods = [name for name, method in METHODS.items() if parameter.name in method.parameters()]
    if len(methods) < len(METHODS):
        notes.append(f"for {', '.join(methods)}")
    return f"{parameter.help} ({'; '.join(notes)})" if notes else parameter.help


def _add_engine(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "engine", "Under spark-submit, give Spark's three flags to it instead."
    ).add_argument
    add(
        "--engine",
        choices=["auto", "spark", "arrow", "sklearn"],
        default="auto",
        help="arrow works in this process, without Java, and auto takes it for local files that fit the memory. "
        "sklearn is auto, except that evaluate always trains with scikit-learn",
    )
    add("--master", metavar="URL", help="a Spark master, or sc://HOST for Spark Connect (default: local[*])")
    add("--driver-memory", metavar="SIZE", help="the Java heap (default: a quarter of the memory, from 1g to 8g)")
    add("--spark-conf", metavar="KEY=VALUE", action="append", default=[], help="a Spark option; may be repeated")
    add("--quiet", action="store_true", help="show no progress")
    add("--verbose", action="store_true", help="show Spark's log, and the traceback of a failure")
