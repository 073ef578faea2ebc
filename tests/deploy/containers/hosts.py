"""Machines of the tests' own, made of namespaces, so that no server listens on a real network."""

import contextlib
import subprocess
from pathlib import Path

REPOSITORY = Path(__file__).parents[3]
CONTAINERS = REPOSITORY / "containers"


def run(*command, check=True, timeout=900, **options):
    words = list(map(str, command))
    done = subprocess.run(words, capture_output=True, text=True, timeout=timeout, **options)
    assert not (check and done.returncode), f"{words}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done


class Host(contextlib.ExitStack):
    """A network of its own. One with a name also has its own mounts and processes."""

    def __init__(self, folder, name=None):
        super().__init__()
        self.folder, self.name = folder, name
        spaces = ["--net", *(["--uts", "--mount", "--pid"] if name else [])]
        forking = ["--mount-proc", "--fork", "--kill-child"] if name else []
        first = ["sh", "-c", "echo; exec catatonit -P"]
        holder = self.enter_context(
            subprocess.Popen(["unshare", *spaces, *forking, *first], stdout=subprocess.PIPE)
        )
        self.callback(holder.kill)
        assert holder.stdout.readline(), "making namespaces needs root"
        children = Path(f"/proc/{holder.pid}/task/{holder.pid}/children")
        self.pid = int(children.read_text()) if name else holder.pid
        self._enter = ["nsenter", f"--target={self.pid}", *spaces]
        self.run("ip", "link", "set", "lo", "up")
        if name:
            self.run("hostname", name)

    def run(self, *command, **options):
        return run(*self._enter, "env", f"--chdir={self.folder}", *command, **options)

    def start(self, *command):
        """A server, which logs to the folder and ends with the host."""
        with (self.folder / f"{Path(command[0]).name}-{self.pid}.log").open("w") as log:
            words = [*self._enter, *map(str, command)]
            server = subprocess.Popen(words, stdout=log, stderr=subprocess.STDOUT)
        self.enter_context(server)
        self.callback(server.kill)

    def logs(self):
        return "\n".join(f"{it}:\n{it.read_text()[-1500:]}" for it in self.folder.glob("*.log"))
