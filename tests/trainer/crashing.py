"""Runs an update again and again, each time killed, or out of disk, at a later point.

Usage: python -m tests.trainer.crashing kill|full FOLDER COMMAND...  Each try is on a copy of
FOLDER/db (if there is one) named FOLDER/try-N, for which {db} in the command stands. The last try
is the first to succeed.
"""

import itertools
import os
import resource
import shutil
import signal
import sys
from pathlib import Path

from taxobayes.cli import run
from taxobayes.trainer import indexing

WRITES = {"write", "close", "fsync", "replace", "rename", "unlink", "link", "mkdir", "rmdir"}


def kill_at(point):
    count = itertools.count()

    def watch(frame, event, function):
        if event == "c_call" and function.__name__ in WRITES and next(count) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)


def fill_at(point):
    limit = int(1.5**point) - 1
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))


def main(fault, folder, *command):
    def arguments(name):
        if Path(folder, "db").exists():
            shutil.copytree(Path(folder, "db"), Path(folder, name))
        return [part.format(db=Path(folder, name)) for part in command]

    indexing.MOST_BATCH_BYTES = 30_000
    assert run(arguments("whole")) == 0
    for point in itertools.count():
        ready = arguments(f"try-{point}")
        if not (child := os.fork()):
            {"kill": kill_at, "full": fill_at}[fault](point)
            os._exit(run(ready))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL if fault == "kill" else 1)
        if status == 0:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
