"""Two executor processes give the rows of one local core, also when a task fails and when an executor dies."""

import json
import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.slow


def outcomes(master, folder):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "SPARK_WORKER_DIR": str(folder)}
    command = [sys.executable, "-m", "tests.engines.spark.troubled_run", master, str(folder)]
    finished = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True, timeout=600)
    assert finished.returncode == 0, finished.stderr[-3000:]
    return json.loads(finished.stdout.splitlines()[-1])


def test_a_cluster_in_trouble_gives_the_local_rows(tmp_path):
    (expected,) = outcomes("local[1]", tmp_path).values()
    runs = outcomes("local-cluster[2,1,1024]", tmp_path)
    assert runs == dict.fromkeys(["broadcast", "partitioned"], expected)
    assert {path.name for path in tmp_path.glob("*-happened")} == {
        f"{plan}-{trouble}-happened" for plan in runs for trouble in ("failure", "kill")
    }
