"""Writes the Python stubs: `python proto/generate.py [FOLDER]`."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

PROTO = Path(__file__).resolve().parent
STUBS = PROTO.parent / "services" / "taxobayes" / "rpc" / "v1"


def generate(folder: Path) -> None:
    plugins = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "grpc_tools.protoc", f"--proto_path={PROTO}"]
        command += [f"--plugin={plugins / f'protoc-gen-{it}'}" for it in ("mypy", "mypy_grpc")]
        command += [f"--{it}_out={scratch}" for it in ("python", "grpc_python")]
        command += [f"--{it}_out=quiet:{scratch}" for it in ("mypy", "mypy_grpc")]
        subprocess.run([*command, *sorted(PROTO.rglob("*.proto"))], check=True)
        for stale in folder.glob("*_pb2*"):
            stale.unlink()
        for made in Path(scratch, "taxobayes", "v1").iterdir():
            source = PROTO / "taxobayes" / "v1" / f"{made.name.partition('_pb2')[0]}.proto"
            if "_grpc" in made.name and "\nservice " not in source.read_text():
                continue
            # protoc takes Python's package from the .proto's folder, and has no option for another.
            text = re.sub(r"from taxobayes\.v1 ", "from taxobayes.rpc.v1 ", made.read_text())
            text = re.sub(r"taxobayes\.v1(\.\w+_pb2)", r"taxobayes.rpc.v1\1", text)
            (folder / made.name).write_text(text)


if __name__ == "__main__":
    generate(Path(sys.argv[1]) if sys.argv[1:] else STUBS)
