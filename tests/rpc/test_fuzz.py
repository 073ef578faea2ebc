import os
import subprocess
import sys

from taxobayes.methods import METHODS


def test_no_message_reaches_outside_an_array(world, sharded):
    databases = [sharded(2, method) for method in METHODS]
    rounds = os.environ.get("TAXOBAYES_FUZZ_ROUNDS", "150")
    command = [sys.executable, "-m", "tests.rpc.fuzz", world.reads, rounds, *databases]
    subprocess.run(command, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"}, check=True)
