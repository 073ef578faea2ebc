"""`taxobayes compile`."""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from taxobayes.core.errors import OutputError, TaxobayesError
from taxobayes.core.files import check_writable


def _start_rehearsal(cpu: str, features: str, cache: Path, scratch: str) -> subprocess.Popen[bytes]:
    """Numba settles on a CPU as it loads, so each takes a process."""
    target = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    # A kernel that was found in one of the other caches would not be saved in this one.
    caches = {"TAXOBAYES_CACHE_DIR": str(cache), "XDG_CACHE_HOME": scratch, "TMPDIR": scratch}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "taxobayes.rehearsal"],
        cwd=scratch,
        env=os.environ | target | caches,
    )


@click.command()
@click.option("--portable", is_flag=True, help="For other machines too: x86-64-v3 and generic.")
def compile(portable: bool) -> None:
    """Compile every kernel now, so that no job has to.

    They go to TAXOBAYES_CACHE_DIR, or else ~/.cache/taxobayes. This takes a few minutes.
    """
    from taxobayes.core.cache import cache_folders
    from taxobayes.core.cpus import own_cpu, portable_cpus

    if not cache_folders():
        raise OutputError("there is no folder for the kernels. Set TAXOBAYES_CACHE_DIR.")
    cache = cache_folders()[0].resolve()
    check_writable([cache / "kernel"])
    targets = dict(portable_cpus(own_cpu()) if portable else [own_cpu()])
    click.echo(f"compiling for {' and '.join(targets)}", err=True)
    with contextlib.ExitStack() as stack:
        processes = {}
        for cpu, instructions in targets.items():
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="taxobayes-"))
            processes[cpu] = stack.enter_context(
                _start_rehearsal(cpu, instructions, cache, scratch)
            )
            stack.callback(processes[cpu].kill)
        for cpu, process in processes.items():
            if process.wait():
                raise TaxobayesError(f"compiling for {cpu} ended with status {process.returncode}")
    click.echo(f"the kernels are in {cache}", err=True)
