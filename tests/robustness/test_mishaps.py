import json
import os
import subprocess
import sys

import click

from taxobayes import cli
from tests.references.test_fetch import site  # noqa: F401
from tests.robustness.mishaps import COMMANDS


def commands_in(group, prefix=""):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands_in(command, f"{name} ")
        else:
            yield prefix + name, command


def test_every_command_survives_every_mishap(site, tmp_path):  # noqa: F811
    tries = os.environ.get("TAXOBAYES_MISHAP_TRIES", "2")
    names = filter(None, os.environ.get("TAXOBAYES_MISHAP_COMMANDS", "").split(","))
    command = [sys.executable, "-m", "tests.robustness.mishaps", tmp_path, site.url, tries, *names]
    faults = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    listed = [f"{name}: {fault}" for name, found in faults.items() for fault in found]
    assert faults and not listed, "\n".join(listed)


def test_no_command_is_left_out():
    """Servers have their own tests of faults, and `compile` takes minutes."""
    left_out = {name.split()[0] for name, _ in commands_in(cli.taxobayes) if name not in COMMANDS}
    assert left_out == {"serve", "health", "compile"}


def test_every_option_has_help():
    for name, command in commands_in(cli.taxobayes):
        assert command.help and not command.get_short_help_str(61).endswith("..."), name
        assert all(it.help for it in command.params if isinstance(it, click.Option)), name
