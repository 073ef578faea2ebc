"""Runs every command under interrupts, a full disk, a closed pipe, read-only folders, odd numbers.

Usage: python -m tests.robustness.mishaps FOLDER SERVER TRIES [COMMAND...]. It prints, as JSON, what
went wrong with each command. Each try is a fork, which saves the start-up, on a copy of one folder.
"""

import contextlib
import ctypes
import functools
import gzip
import io
import itertools
import json
import mmap
import os
import re
import resource
import shutil
import signal
import sys
import tempfile
import traceback
from pathlib import Path
from typing import NamedTuple

import click

from taxobayes import api, cli
from taxobayes.database.manifest import Manifest
from tests.markers import Markers
from tests.trainer.crashing import WRITES
from tests.world import World


class Command(NamedTuple):
    line: str
    updates: bool = False  # a database
    resumes: bool = False  # so it may leave finished work


SOURCES = "--genomes w/genomes1.tsv --taxonomy w/taxonomy"
TRIAL = f"{SOURCES} --kind 150 --reads 5 --out out/s"
COMMANDS = {
    "demo": Command("demo out/demo", resumes=True),
    "build": Command(f"build out/new {SOURCES}", resumes=True),
    "build from one FASTA": Command(
        "build out/new --genomes library.fa.gz --taxonomy w/taxonomy", resumes=True
    ),
    "build --shard": Command(f"build out/new {SOURCES} --shard 1/2", resumes=True),
    "add": Command("add db --genomes w/genomes2.tsv", updates=True, resumes=True),
    "add --out": Command("add db --genomes w/genomes2.tsv --out out/new", resumes=True),
    "add --dry-run": Command("add db --genomes w/genomes2.tsv --dry-run"),
    "remove": Command("remove db s11-1", updates=True),
    "db info": Command("db info db"),
    "db list": Command("db list db"),
    "db log": Command("db log db"),
    "db diff": Command("db diff db"),
    "db verify": Command("db verify db"),
    "db export": Command("db export db --out out/dump"),
    "db tag": Command("db tag db v1", updates=True),
    "db rollback": Command("db rollback db 1", updates=True),
    "db retax": Command("db retax db --label s11-1 12", updates=True),
    "db compact": Command("db compact db", updates=True),
    "db reshard": Command("db reshard db 3", updates=True),
    "db prune": Command("db prune db", updates=True),
    "db finalise": Command("db finalise pieced", updates=True, resumes=True),
    "classify": Command("classify db w/reads.fa --out out/s"),
    "classify --samples": Command("classify db --samples sheet.csv --out out"),
    "report": Command("report old/a --format all --out out/r"),
    "merge": Command("merge old --out out/m"),
    "extract": Command("extract old/a w/reads.fa --keep 10 --out out/kept.fa.gz"),
    "extract --out -": Command("extract old/a w/reads.fa --keep 10 --out -"),
    "score": Command("score db w/reads.fa --shard 1 --out out/scores"),
    "combine": Command("combine db old/1 old/2 --out out/s"),
    "audit impact": Command("audit impact db --probes w/reads.fa --out out/i"),
    "audit labels": Command("audit labels db --out out/l"),
    "audit boundary": Command("audit boundary m/db --pairs 1 --paths 1 --probes m/p --out out/b"),
    "simulate": Command(f"simulate {TRIAL}"),
    "evaluate strains": Command(f"evaluate strains {TRIAL} --mu 0.1"),
    "evaluate folds": Command(f"evaluate folds {TRIAL} --folds 2"),
    "evaluate years": Command(f"evaluate years {TRIAL} --folds 2"),
    "evaluate versions": Command("evaluate versions db w/reads.fa --out out/v"),
    "fetch": Command("fetch refseq/all --server {server} --out out/got", resumes=True),
    "credentials": Command("credentials out/keys"),
}
DATABASES = ("db", "pieced", "m/db")
# Outputs that hold times or random keys.
VARYING = (".json", ".evidence", ".html", ".biom", "years.tsv", ".png", ".pem", ".key", "token")
NUMERIC = ("N", "X", "I", "I/N", "J/M", "SHARE", "SIZE", "LIST")
ODD_NUMBERS = ("9" * 30, "nan", "-1", "0", "1e308", "9" * 9, "9" * 5000, "9999999T", "1/999999999")


def prepare():
    """In the working folder. `out` holds an earlier result, which a failed run must not harm."""
    world = World("w", length=1500, reads=60)
    ids, table = list(world.labels), world.table()
    header, *rows = table.read_text().splitlines()
    dated = (f"{row}\t{2020 + number % 2}-01-01\n" for number, row in enumerate(rows))
    table.write_text(f"{header}\treleased\n{''.join(dated)}")
    world.table(ids[-3:])
    api.build("db", world.table(ids[:-3]), world.taxonomy, shards=2, max_memory=1)
    api.Database("db", max_memory=1).remove(ids[0])
    for shard in (1, 2):
        api.build("pieced", table, world.taxonomy, shards=2, shard=shard)
        api.score("db", world.reads, f"old/{shard}", shard=shard)
    classifier = api.Classifier("db")
    for reads, out in ((world.reads, "old/a"), (world.reads, "old/b"), ("w/s11-0.fa", "out/s")):
        classifier.classify(reads, out)
    Path("sheet.csv").write_text("sample,reads\ns,w/reads.fa\n")
    library = (b">%d|kraken:taxid|%d\n%s\n" % (n, 11 + n, world.dna[ids[n]]) for n in range(3))
    Path("library.fa.gz").write_bytes(gzip.compress(b"".join(library)))
    Path("m").mkdir()
    markers = Markers(Path("m"), length=100)
    markers.build("db", list(markers.sequences)[:24])
    shutil.copy("m/set1.fa", "m/p")
    Path("tmp").mkdir()


def state(template):
    """What a user would find in the working folder. Every database in it must be whole."""
    found, own = {}, set()
    for path in Path().rglob("manifest.json"):
        manifest, folder = Manifest.read(path.parent), path.parent
        api.Database(folder, threads=1).verify()
        log = [(it.version, bool(it.catalogue)) for it in manifest.log]
        found[str(path)] = log, manifest.tags, manifest.shards, len(manifest.segments)
        own |= {path, folder / "lock", *(folder / "objects" / it for it in manifest.objects)}
    for path in set(filter(Path.is_file, Path().rglob("*"))) - own:
        content, old = path.read_bytes(), template / path
        is_old = old.exists() and old.read_bytes() == content
        found[str(path)] = is_old or (path.name.endswith(VARYING) and "new") or hash(content)
    found.pop("pieced/lock", None)
    return found | {str(it): "scratch" for it in Path().rglob("*taxobayes-*")}


def signal_at(point, number, count):
    def watch(frame, event, function):
        if event == "c_call" and function.__name__ in WRITES:
            count.value += 1
            if count.value == point:
                os.kill(os.getpid(), number)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    sys.setprofile(watch)


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))


def close_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    os.dup2(writer, 1)


def forbid_writes(folders):
    for path in (it for folder in folders for it in (Path(folder), *Path(folder).rglob("*"))):
        path.chmod(path.stat().st_mode & ~0o222)
    # Without its capabilities, root is held to the modes of files as anyone else is.
    header, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert os.getuid() or ctypes.CDLL(None).capset(header, nothing) == 0


class Tries:
    """One command, again and again."""

    def __init__(self, template, command, server):
        self.template, self.command, self.faults = template, command, []
        self.arguments = command.line.format(server=server).split()
        self.start_again()
        self.before = state(template)
        with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())) as output:
            assert cli.run(self.arguments) == 0, command
        self.after, self.prints = state(template), output.buffer.tell() > 0

    def start_again(self):
        os.chdir(self.template.parent)
        for path in Path().glob("try/**/"):
            path.chmod(0o755)
        shutil.rmtree("try", ignore_errors=True)
        os.chdir(shutil.copytree(self.template, "try"))
        tempfile.tempdir = str(Path("tmp").resolve())

    def fork(self, mishap, *more):
        reader, writer = os.pipe()
        if not (child := os.fork()):
            try:
                os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
                os.dup2(writer, 2)
                signal.alarm(120)
                sys.argv[1:] = *self.arguments, *more
                mishap()
                cli.main()
            except BaseException:
                traceback.print_exc()
            os._exit(99)
        os.close(writer)
        with os.fdopen(reader) as said:
            return said.read(), os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    def attempt(self, name, mishap, statuses, words, *, may_finish=False):
        """With `may_finish`, the work may be complete although the command failed."""
        self.start_again()
        said, status = self.fork(mishap)
        left, lines = state(self.template), said.splitlines()
        allowed = [self.before, self.after][status == 0 : 1 + (may_finish or status == 0)]
        if status not in statuses or "Traceback" in said:
            self.faults.append(f"{name}: status {status}: {said}")
        elif status and (said.count("taxobayes: ") != 1 or words not in lines[-1]):
            self.faults.append(f"{name}: said {said!r}")
        elif left not in allowed and not (status and self.goes_on(left)):
            odd = [it for it in left | self.before if left.get(it) != self.before.get(it)]
            self.faults.append(f"{name}: status {status}, and changed {odd}")
        return status

    def goes_on(self, left):
        """Whether what was left is finished work, from which the same command gets to the end."""
        if not self.command.resumes or "scratch" in left.values():
            return False
        said, status = self.fork(lambda: None)
        if "already holds a database" in said:  # stopped among the pieces, after the commit
            return self.after.items() <= left.items()
        return status == 0 and state(self.template) == self.after

    def interrupts(self, tries):
        shared = ctypes.c_int.from_buffer(mmap.mmap(-1, 4))
        self.attempt("nothing", functools.partial(signal_at, 0, 0, shared), [0], "")
        points = range(1, shared.value + 1, -(-shared.value // tries))
        statuses = []
        for point, sent in zip(points, itertools.cycle([signal.SIGINT, signal.SIGTERM])):
            shared.value, name = 0, f"{sent.name} at write {point}"
            mishap = functools.partial(signal_at, point, sent, shared)
            statuses += [self.attempt(name, mishap, [0, -sent], "interrupted", may_finish=True)]
        self.expect_failure("an interrupt", statuses)

    def full_disk(self, tries):
        statuses = []
        for size in (int(50_000 ** (step / tries)) - 1 for step in range(tries)):
            mishap = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
            statuses += [self.attempt(f"room for {size} bytes", mishap, [0, 1], "cannot write")]
        if self.before != self.after:
            self.expect_failure("a full disk", statuses)

    def closed_pipe(self):
        words = "standard output: cannot write: Broken pipe"
        self.attempt("closed pipe", close_pipe, [self.prints], words, may_finish=True)

    def read_only(self):
        for folders, fails in (
            (DATABASES, self.command.updates),
            ((*DATABASES, "out"), self.before != self.after),
        ):
            mishap = functools.partial(forbid_writes, folders)
            self.attempt(f"read-only {folders}", mishap, [fails], "cannot write: Permission denied")

    def odd_numbers(self, tried, tries):
        """Each kind of numeric option, in the first command that has it."""
        command = cli.taxobayes
        for word in self.arguments:
            if isinstance(command, click.Group):
                command = command.get_command(None, word)
        for option in command.params:
            flag, numeric = option.opts[0], option.metavar in NUMERIC
            if numeric and (key := (flag, option.help)) not in tried:
                tried.add(key)
                for number in ODD_NUMBERS[:tries]:
                    self.start_again()
                    said, status = self.fork(cap_memory, f"{flag}={number}")
                    if status not in (0, 1, 2) or re.search("Traceback|Warning|of memory", said):
                        self.faults.append(f"{flag} {number[:30]}: status {status}: {said[-900:]}")
                    elif status and state(self.template) != self.before:
                        self.faults.append(f"{flag} {number[:30]}: left files")

    def expect_failure(self, what, statuses):
        if not any(statuses):
            self.faults.append(f"{what} never stopped it")


def main(folder, server, count, *names):
    (template := Path(folder).resolve() / "template").mkdir(parents=True)
    os.chdir(template)
    prepare()
    faults, tried = {}, set()
    for name in names or COMMANDS:
        tries = Tries(template, COMMANDS[name], server)
        tries.interrupts(int(count))
        tries.full_disk(min(int(count), 12))
        tries.closed_pipe()
        tries.read_only()
        tries.odd_numbers(tried, int(count))
        faults[name] = tries.faults
    print(json.dumps(faults, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
