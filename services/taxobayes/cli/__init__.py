"""The command line: argument parsing, progress and messages only."""

import errno
import importlib
import os
import signal
import sys
from typing import NoReturn

import click

from taxobayes import __version__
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


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"{__name__}.{_COMMANDS[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="taxobayes %(version)s")
def taxobayes() -> None:
    """Names the organism behind each sequencing read."""


def _fail(message: object, status: int) -> int:
    click.echo(f"taxobayes: {message}", err=True)
    return status


def run(arguments: list[str]) -> int:
    """The exit status: 0 done, 1 bad data or a failed service, 2 bad usage, 130 interrupted."""
    try:
        status: int | None = taxobayes.main(arguments, "taxobayes", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return _fail("interrupted", 130)
    except TaxobayesError as error:
        return _fail(error, 2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        return _fail("out of memory. Set --max-memory to what this job may use.", 1)
    except UnicodeEncodeError as error:
        return _fail(f"{error.object[max(error.start - 40, 0) : error.end]!r} is not UTF-8 text", 1)
    except OSError as error:
        if error.errno == errno.EMFILE:
            return _fail("too many open files. Raise `ulimit -n`, or use fewer shards.", 1)
        return _fail(f"{error.filename or 'standard output'}: {error.strerror}", 1)
    return status or 0


def _prepare_streams() -> None:
    """A closed stream gets a stand-in, or the next file to be opened would take its number."""
    # Input and output are opened the wrong way round, so that to use them still fails.
    for name, mode, access in (
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))
        if mode == "w":  # a name that the locale cannot spell is no reason to fail
            getattr(sys, name).reconfigure(errors="backslashreplace")


def main() -> NoReturn:
    _prepare_streams()
    tune_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # tidy up, as after Ctrl-C
    status = run(sys.argv[1:])
    sys.stderr.flush()
    os._exit(status)  # all is written; taking LLVM and the index apart would only cost time
