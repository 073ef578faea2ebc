"""`taxobayes serve`, `credentials` and `health`."""

from pathlib import Path
from typing import Any

import click

from taxobayes.cli.options import PATH
from taxobayes.core.process import share_heap

# Each subcommand's function in rpc/serving.py, its class in rpc/settings.py, and its help.
_ROLES = {
    "all": ("everything", "SpoolSettings", "Every service in one process; `all` may be left out."),
    "coordinator": ("coordinator", "CoordinatorSettings", "Classify, with shards elsewhere."),
    "shard": ("shard", "ShardSettings", "Hold one shard in memory, for coordinators."),
    "taxonomy": ("taxonomy", "Settings", "Answer questions about the taxonomy."),
    "trainer": ("trainer", "SpoolSettings", "Take changes to the database."),
}


def _command(name: str) -> click.Command:
    from taxobayes.rpc import settings

    role, kind, about = _ROLES[name]
    model: type[settings.Settings] = getattr(settings, kind)
    parameters: list[click.Parameter] = [click.Argument(["database"], False, metavar="DB")]
    for field, it in model.model_fields.items():
        if field != "database":
            shown = "" if it.is_required() or it.default in (None, False) else f" [{it.default}]"
            flag, text = f"--{field.replace('_', '-')}", f"{it.description}{shown}"
            switch = it.annotation is bool
            parameters.append(
                click.Option([flag], is_flag=switch, default=None, metavar=it.title, help=text)
            )

    def run(**flags: Any) -> None:
        chosen = model.of(**flags)
        share_heap()
        from taxobayes.rpc import serving

        serving.serve(getattr(serving, role), chosen, lambda it: click.echo(f"listening on {it}"))

    epilog = "Each option is also a variable, such as TAXOBAYES_LISTEN; DB is TAXOBAYES_DATABASE."
    return click.Command(name, callback=run, params=parameters, help=about, epilog=epilog)


class _Roles(click.Group):
    """Builds a subcommand only when it is asked for, since that needs pydantic."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_ROLES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in _ROLES else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        named = args and args[0] in (*_ROLES, *ctx.help_option_names)
        return super().parse_args(ctx, args if named else ["all", *args])


@click.group(cls=_Roles, subcommand_metavar="[COMMAND] DB [OPTIONS]")
def serve() -> None:
    """Serve a database over gRPC.

    `taxobayes serve all --help` lists the options.
    """


@click.command()
@click.argument("folder", type=PATH, metavar="DIR")
@click.option("--host", "hosts", multiple=True, metavar="NAME", help="A server's name or address.")
@click.option(
    "--days", type=click.IntRange(1, 36500), default=825, metavar="N", help="Their life [825]."
)
def credentials(folder: Path, hosts: tuple[str, ...], days: int) -> None:
    """Make certificates and tokens for `serve`.

    Give --host for each name by which a server will be reached; localhost is always included.
    """
    from taxobayes.rpc.certificates import write_credentials

    write_credentials(folder, hosts, days)
    click.echo(
        f"Servers: --credentials {folder}\n"
        f"Clients: set TAXOBAYES_CREDENTIALS to a folder with copies of ca.pem and token; add\n"
        "write-token to allow changes, and client.pem and client.key for --mutual-tls."
    )


@click.command()
@click.argument("address", metavar="HOST:PORT")
@click.option(
    "--wait",
    type=click.IntRange(0, 1_000_000),
    default=0,
    metavar="SECONDS",
    help="Keep asking for so long.",
)
def health(address: str, wait: int) -> None:
    """Ask whether a server is ready.

    The exit status is 0 if it is, and 1 if not.
    """
    from taxobayes.rpc.connection import Connection

    with Connection(address) as connection:
        connection.wait_until_ready(wait)
    click.echo("ready")
