"""Real `taxobayes serve` processes on loopback, for the benchmarks and the tests."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path
from typing import Any, Self


class Server:
    """Starts at once. Asking for its address waits until it listens."""

    def __init__(self, *arguments: object, listen: str = "127.0.0.1:0", **options: Any) -> None:
        self._log = tempfile.NamedTemporaryFile("a+")  # noqa: SIM115
        command = [sys.executable, "-m", "taxobayes", "serve", *map(str, arguments)]
        command += ["--listen", listen, "--metrics", "127.0.0.1:0"]
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=self._log, **options
        )

    @property
    def log(self) -> str:
        return Path(self._log.name).read_text()

    def events(self, name: str) -> list[dict[str, Any]]:
        lines = (json.loads(line) for line in re.findall(r"(?m)^\{.*\}$", self.log))
        return [line for line in lines if line["event"] == name]

    def wait_for(self, event: str, count: int = 1, **fields: object) -> dict[str, Any]:
        """Allows for kernels that are not compiled yet."""
        deadline = time.monotonic() + 180
        while True:
            ended = self.process.poll() is not None
            found = [it for it in self.events(event) if fields.items() <= it.items()]
            if len(found) >= count:
                return found[count - 1]
            if ended or time.monotonic() > deadline:
                raise RuntimeError(f"the server never logged {event!r}:\n{self.log}")
            time.sleep(0.02)

    @property
    def address(self) -> str:
        return str(self.wait_for("listening")["address"])

    @property
    def url(self) -> str:
        return f"grpc://{self.address}"

    def ready(self) -> Self:
        self.wait_for("ready")
        return self

    def metric(self, name: str, **labels: str) -> float:
        """The sum over the series that have these labels."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.wait_for('listening')['metrics']}/metrics") as response:
            series = re.findall(rf"(?m)^{name}(\{{.*\}})? (\S+)$", response.read().decode())
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(value) for own, value in series if all(it in own for it in wanted))

    def memory(self, field: str = "VmRSS") -> int:
        """Resident bytes; VmHWM is their peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])

    def cpu(self) -> float:
        """The seconds that it has used."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self._log.close()
