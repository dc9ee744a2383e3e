"""The `smote-enc` command."""

import sys
from collections.abc import Sequence

from smote_enc_spark.cli.command import execute


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command. It returns on success and raises `SystemExit` on failure, as a Databricks wheel task needs."""
    execute(list(sys.argv[1:] if argv is None else argv))
