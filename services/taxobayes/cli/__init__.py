"""The command line: argument parsing, progress and messages only."""

import atexit
import errno
import importlib
import os
import sys
from typing import NoReturn

import click

from taxobayes import __version__
from taxobayes.cli.signals import Signals
from taxobayes.cli.streams import prepare_streams
from taxobayes.core.errors import TaxobayesError, UsageError
from taxobayes.core.process import tune_process

# The module of each command, which is imported only when it is asked for.
_COMMANDS = {
    "demo": "demo",
    "build": "updating",
    "classify": "classify",
    "report": "report",
    "merge": "report",
    "extract": "extract",
    "add": "updating",
    "remove": "updating",
    "db": "db",
    "audit": "audit",
    "score": "scatter",
    "combine": "scatter",
    "serve": "serve",
    "credentials": "serve",
    "health": "serve",
    "fetch": "fetch",
    "simulate": "evaluate",
    "evaluate": "evaluate",
    "compile": "compile",
}
_ADVICE: dict[int | None, str] = {
    errno.ENOMEM: "out of memory. Set --max-memory to what this job may use.",
    errno.EMFILE: "too many open files. Raise `ulimit -n`, or use fewer shards.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command


_FIRST_STEPS = """\b
To begin:
  taxobayes demo
  taxobayes build DB --genomes genomes.tsv --taxonomy taxdump/
  taxobayes classify DB reads.fq.gz --out sample1

`taxobayes COMMAND --help` tells more. The exit status is 0 when done, 1 for bad data or a failed
service, and 2 for bad usage.
"""


@click.group(
    cls=_Commands, epilog=_FIRST_STEPS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, message="taxobayes %(version)s")
def taxobayes() -> None:
    """Names the organism behind each sequencing read."""


def _fail(message: object, status: int) -> int:
    click.echo(f"taxobayes: {message}", err=True)
    return status


def run(arguments: list[str]) -> int:
    """The exit status: 0 done, 1 bad data or a failed service, 2 bad usage."""
    try:
        status: int | None = taxobayes.main(arguments, "taxobayes", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except TaxobayesError as error:
        return _fail(error, 2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        return _fail(_ADVICE[errno.ENOMEM], 1)
    except UnicodeEncodeError as error:
        return _fail(f"{error.object[max(error.start - 40, 0) : error.end]!r} is not UTF-8 text", 1)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return _fail(_ADVICE.get(error.errno) or f"{where}{error.strerror or error}", 1)
    return status or 0


def main() -> NoReturn:
    prepare_streams()
    tune_process()
    signals = Signals()
    try:
        status = run(sys.argv[1:])
        signals.disarm()
    except BaseException:  # libraries turn an interrupt into errors of many kinds
        signals.disarm()
        if not signals.received:
            raise
        status = _fail("interrupted", 128 + signals.received)
    atexit._run_exitfuncs()  # which remove the temporary folders of libraries and stalled threads
    sys.stderr.flush()
    if signals.received and status:
        signals.die()
    os._exit(status)  # all is written; taking the index apart would only cost time
