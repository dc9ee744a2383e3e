"""The check that this operating system supports the command's local file handling."""

from argparse import Namespace
from importlib.util import find_spec

from smote_enc_spark.errors import MissingDependencyError
from smote_enc_spark.options import flag_of
from smote_enc_spark.storage.disk import scheme_of


def check_platform(args: Namespace) -> None:
    """Reject local paths on Windows. The overlap checks assume POSIX paths, and publishing requires `fcntl` locks."""
    paths = {flag_of(name): getattr(args, name, None) for name in ("input", "output")}
    local_flags = [flag for flag, path in paths.items() if path and scheme_of(path) in (None, "file")]
    if local_flags and find_spec("fcntl") is None:
        raise MissingDependencyError(
            f"On Windows the command does not support a local path in {' or '.join(local_flags)}. Run it under WSL, "
            "or use the library on a pandas or Polars DataFrame."
        )
