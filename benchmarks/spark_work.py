"""How many jobs Spark runs and how often it reads the input, from its event log. Neither depends on the machine."""

import io
import shlex
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.dataset as ds

from benchmarks.event_log import logging_to, work_by_group
from benchmarks.session import local_session, resample_and_write
from smote_enc_spark import SMOTEENC, cli
from smote_enc_spark.samplers import command_flags


def count(cases, output):
    """`cases` has a table and some parameters under each name. Jobs are the library's, and reads the command's."""
    rows = {}
    with TemporaryDirectory() as logs:
        with local_session(logging_to(logs)) as spark:
            for name, (source, parameters) in cases.items():
                df, sampler = spark.read.parquet(str(source)), SMOTEENC(label_col="label", id_cols=["id"], **parameters)
                spark.sparkContext.setJobGroup(f"library {name}", name)
                resample_and_write(sampler, df, output / "library")
                spark.sparkContext.setJobGroup(f"command {name}", name)
                files = [f"--input={source}", f"--output={output / 'command'}", "--overwrite", "--quiet"]
                with redirect_stdout(io.StringIO()):
                    cli.main(["resample", *files, *shlex.split(command_flags(sampler))])
                spark.sparkContext.setJobGroup("other", "other")
                rows[name] = [ds.dataset(folder).count_rows() for folder in (source, output / "command")]
        jobs, records = work_by_group(next(Path(logs).glob("local-*")))
    # The command also reads its output, to check it.
    return {
        name: {"jobs": jobs[f"library {name}"], "reads": round((records[f"command {name}"] - written) / given, 2)}
        for name, (given, written) in rows.items()
    }
