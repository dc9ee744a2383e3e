"""The command on other operating systems, Python versions and platforms, and when memory runs out."""

import errno
import os
import re
import subprocess
import sys

import pytest
from pyspark.errors import PySparkException

from smote_enc_spark import MissingDependencyError, ResourceLimitError
from smote_enc_spark.progress import Phase
from tests.support.commands import BALANCED, counts, get_error_message, job, write_loans
from tests.support.faults import assert_contains, inject_at_phase
from tests.support.services import ROOT

ARGV = job("--engine=arrow", "--input=in.parquet", "--output=out")


@pytest.fixture(autouse=True)
def _enter_directory_with_input(tmp_path, monkeypatch):
    write_loans(tmp_path / "in.parquet")
    monkeypatch.chdir(tmp_path)


def test_command_names_wsl_and_writes_nothing_on_windows(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "sysconf")
    monkeypatch.setitem(sys.modules, "fcntl", None)
    assert_contains(get_error_message(ARGV, MissingDependencyError), "WSL", "--input", "--output")
    assert [path.name for path in tmp_path.iterdir()] == ["in.parquet"]


@pytest.mark.parametrize(
    "statement",
    [
        f"runpy.run_path({str(ROOT / 'jobs' / 'resample.py')!r})",
        "pickle.loads(b'csmote_enc_spark.engines.spark.runtime\\n_run_udf\\n.')",
    ],
    ids=["driver", "executor"],
)
def test_import_names_version_and_pyspark_python_on_python_39(statement):
    version = "collections.namedtuple('Version', 'major minor micro releaselevel serial')(3, 9, 18, 'final', 0)"
    script = f"import collections, pickle, runpy, sys; sys.version_info = {version}; {statement}"
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert process.returncode == 1
    assert_contains(process.stderr.splitlines()[-1], "ImportError", "3.9", "3.10", "PYSPARK_PYTHON")


@pytest.mark.parametrize(
    ("error", "remedy"),
    [
        (MemoryError(), "--engine spark"),
        (OSError(errno.ENOMEM, "Cannot allocate memory"), "--engine spark"),
        (PySparkException("[UDF_PYSPARK_USER_CODE_ERROR.MEMORY_LIMIT_SERVERLESS] Failed."), "--search partitioned"),
        (PySparkException("Job aborted.\nCaused by: java.lang.OutOfMemoryError: Java heap space"), "--driver-memory"),
        (PySparkException("Traceback:\nnumpy._core._exceptions._ArrayMemoryError: 8 GiB"), "memoryOverhead"),
        (PySparkException("Container killed by YARN for exceeding physical memory limits."), "memoryOverhead"),
        (PySparkException("ExecutorLostFailure\n\ttermination reason: OOMKilled"), "memoryOverhead"),
    ],
    ids=["driver", "system-call", "serverless", "java-heap", "worker", "yarn", "kubernetes"],
)
def test_command_raises_resource_limit_error_with_remedy_when_out_of_memory(monkeypatch, error, remedy):
    def raise_error():
        raise error

    inject_at_phase(monkeypatch, Phase.WRITE, raise_error)
    assert remedy in get_error_message(ARGV, ResourceLimitError)


def test_documented_glue_script_ignores_sys_argv(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "deployment.md").read_text(encoding="utf-8")
    (script,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.setattr(sys, "argv", ["script.py", "--JOB_NAME", "balance", "--job-bookmark-option", "disable"])
    (tmp_path / "loans.yaml").write_text("input: in.parquet\noutput: out\nlabel_col: y\nid_cols: [id]\nengine: arrow\n")
    exec(script, {})
    assert counts(tmp_path / "out") == BALANCED
