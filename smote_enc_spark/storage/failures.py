"""One line from Spark's pages of error text."""

import errno
import re
import sys
from urllib.parse import unquote

from smote_enc_spark.errors import EngineError, InputChangedError, ResampleError, ResourceLimitError

_CAUSE = re.compile(r"^(?:Caused by: |: )?(?:[\w$]+\.)*(\w*(?:Exception|Error))(?:: (.+))?$", re.MULTILINE)
_ERROR_NAMES = [error_class.__name__ for error_class in ResampleError.__subclasses__()]
_PACKAGE_ERROR = re.compile(rf"(?:{'|'.join([ResampleError.__name__, *_ERROR_NAMES])}): (.+)")
_FILE = re.compile(r"Encountered error while reading (?:parquet )?file (\w+:/.*?)\.(?:\s|$)")
# Spark does not always notice that a worker died. Then it is only the broken socket that tells.
_DEAD_WORKER = re.compile(
    r"Python worker exited unexpectedly|(Connection reset|Broken pipe)[^\n]*\n(\s+at (?!org\.apache\.spark)[^\n]*\n)*"
    r"\s+at org\.apache\.spark\.[\w.]*python"
)
_PYTHON_MEMORY_ERROR = re.compile(r"^[\w.]*\b_?(Arrow|Array)?MemoryError\b", re.MULTILINE)
_KILLED_EXECUTOR = re.compile(r"Container killed by YARN for exceeding (\w+ )?memory limits|\bOOMKilled\b")
_OVERHEAD_REMEDY = (
    "Allow each core 1 GB outside the Java heap (spark.executor.memoryOverhead, or on one machine a smaller "
    "--driver-memory), or use fewer cores."
)


def outside_errors() -> tuple[type[Exception], ...]:
    """The failures that are not this package's. Spark's count only once it is in use, since importing it is slow."""
    if not sys.modules.get("pyspark"):
        return (OSError,)
    from smote_enc_spark.engines.spark.errors import SPARK_ERRORS

    return (OSError, *SPARK_ERRORS)


def get_convertible_errors() -> tuple[type[Exception], ...]:
    return (MemoryError, *outside_errors())


def convert_external_error(error: Exception) -> ResampleError:
    """Convert one of `get_convertible_errors()` to the error class of its cause, with a one-line message."""
    if input_changed := InputChangedError.from_engine_error(error):
        return input_changed
    if message := _describe_memory_failure(error):
        return ResourceLimitError(message)
    return EngineError(f"the run failed: {root_cause(error)} (--verbose shows the details)")


def root_cause(error: BaseException) -> str:
    """The innermost cause that the error's text names."""
    text = str(error).strip()
    if isinstance(error, ResampleError):
        return text
    if package_error := _PACKAGE_ERROR.search(text):
        return package_error[1]
    if message := _describe_memory_failure(error):
        return message
    causes = [f"{kind}: {message}" for kind, message in _CAUSE.findall(text) if message]
    cause = (causes[-1] if causes else text.partition("\n")[0] or type(error).__name__)[:600]
    if file := _FILE.search(text):
        return f"Cannot read the file {unquote(file[1])}. If it is damaged or gone, restore it or leave it out. {cause}"
    return cause


def _describe_memory_failure(error: BaseException) -> str | None:
    """Return the cause and the remedy if `error` reports that some process ran out of memory."""
    text = str(error)
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
        return (
            "This process ran out of memory. Use a machine with more memory, or --engine spark, which does not load "
            "the table into this process. On Spark, --search partitioned keeps the minority rows off the driver."
        )
    if "MEMORY_LIMIT_SERVERLESS" in text:
        return (
            "A Python worker exceeded the 1 GB memory limit of serverless compute. Use --search partitioned, which "
            "loads one block of rows per worker, or run on classic compute."
        )
    if "OutOfMemoryError" in text:
        return "Java ran out of memory. Raise --driver-memory, or on a cluster spark.executor.memory."
    if _PYTHON_MEMORY_ERROR.search(text):
        return f"A Python worker ran out of memory. {_OVERHEAD_REMEDY}"
    if _KILLED_EXECUTOR.search(text):
        return f"The cluster manager killed an executor that exceeded its memory limit. {_OVERHEAD_REMEDY}"
    if _DEAD_WORKER.search(text):
        return f"A Python worker was killed, most likely for lack of memory. {_OVERHEAD_REMEDY}"
    return None
