"""The command, killed or interrupted with its JVM at a chosen moment: python killed_run.py MOMENT ARGUMENTS...

MOMENT is the name of a `Phase`, "amid the write", "Ctrl-C amid the write" or "between two renames".
"""

import logging
import os
import signal
import sys
import threading
import time
from dataclasses import replace

from smote_enc_spark.cli import main
from smote_enc_spark.engines.arrow.pieces import Piece, Pieces
from smote_enc_spark.progress import Phase
from smote_enc_spark.storage.disk import DiskLocation
from smote_enc_spark.storage.folders import ParquetFolder

moment, *argv = sys.argv[1:]


def kill():
    os.killpg(0, signal.SIGINT if moment.startswith("Ctrl-C") else signal.SIGKILL)


def kill_once_files_appear():
    while not any(name.startswith("part-") for _, _, names in os.walk(".out.resample") for name in names):
        time.sleep(0.05)
    kill()


def write_without_end(folder, df, write=ParquetFolder.write):
    """A last task sleeps, so the write is never committed and the files of the other tasks stay."""
    if isinstance(df, Pieces):
        asleep = Piece(1, lambda _: time.sleep(3 if moment.startswith("Ctrl-C") else 600))
        return write(folder, replace(df, pieces=[*df.pieces, asleep]))
    asleep = folder.writer.spark.range(0, 1, 1, 1).where("reflect('java.lang.Thread', 'sleep', id + 600000) = ''")
    return write(folder, df.unionByName(asleep, allowMissingColumns=True))


def rename_and_kill(location, target, rename=DiskLocation.rename):
    rename(location, target)
    if target.name == "previous":
        kill()


if moment.endswith("amid the write"):
    ParquetFolder.write = write_without_end
    threading.Thread(target=kill_once_files_appear, daemon=True).start()
elif moment == "between two renames":
    DiskLocation.exchange = lambda *_: False
    DiskLocation.rename = rename_and_kill
else:
    logging.getLogger("smote_enc_spark").addFilter(
        lambda record: getattr(record, "phase", None) is not Phase[moment] or kill()
    )
main(argv)
