"""Limits of docs/limits.md, at and just past, with memory and CPU time capped.

Those that take gigabytes to reach are tested with a lower constant, beside their own code.
"""

import gzip
import io
import resource
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from taxobayes import api
from taxobayes.core.errors import InputError, OutputError, UsageError
from taxobayes.taxonomy.taxdump import LARGEST_FILE, write_taxdump
from taxobayes.taxonomy.tree import Taxon
from taxobayes.trainer import placement
from tests.world import taxobayes, write_fasta

BUILD = "build db --genomes genomes.csv"
ROW = "a,a.fa,d__Bacteria;s__A b"


def capped(line):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (200, 200))  # it may have kernels to compile

    return taxobayes(*line.split(), preexec_fn=cap)


def table(text=f"id,path,lineage\n{ROW}\n"):
    Path("genomes.csv").write_text(text)
    return BUILD


def dumped(taxa):
    write_taxdump(taxa, Path("dump"))
    return table(f"id,path,taxid\na,a.fa,{taxa[-1].taxid}\n") + " --taxonomy dump"


def chain(levels):
    return dumped([Taxon(it, it - 1, "species", f"t{it}") for it in range(2, levels + 1)])


def largest_taxid(taxid):
    line = dumped([Taxon(min(taxid, 2**31 - 1), 1, "species", "A b")])
    table(f"id,path,taxid\na,a.fa,{taxid}\n")
    return line


def sample_named(size):
    api.build("ready", table() and "genomes.csv")
    Path("sheet.csv").write_text(f"sample,reads\n{'s' * size},a.fa\n")
    return "classify ready --samples sheet.csv --out out"


def marker_of(size):
    dna = Path("a.fa").read_bytes().split()[1]
    write_fasta(Path("set.fa"), {"Bacteria;A;": (dna * (size // len(dna) + 1))[:size]})
    return "build db --method rdp --genomes set.fa"


def marker_read_of(size):
    api.build("ready", marker_of(2000).split()[-1], method="rdp")
    marker_of(size)
    return "classify ready set.fa --out out"


def ranks(count):
    genera = (Taxon(taxid, 1, f"rank{taxid}", f"t{taxid}") for taxid in range(3, count + 1))
    return dumped([*genera, Taxon(2, 1, "species", "A b")])


LIMITS = {
    "line of a table": (
        lambda size: table(f"id,path,lineage\n{ROW.ljust(size - 1, ',')}\n"),
        1 << 20,
        "longer than 1 MB",
    ),
    "cell of a table": (
        lambda size: table(f"id,path,lineage,note\n{ROW},{'x' * size}\n"),
        1 << 17,
        "field limit",
    ),
    "line of the header": (
        lambda line: table("title\n" * (line - 1) + f"id,path,lineage\n{ROW}\n"),
        100,
        "no header",
    ),
    "taxid": (largest_taxid, 2**31 - 1, "is not a taxid"),
    "levels of a taxdump": (chain, 200, "more than 200 levels"),
    "levels of a lineage": (
        lambda levels: table(f"id,path,lineage\na,a.fa,{'x__X;' * (levels - 2)}s__A b\n"),
        200,
        "more than 200 levels",
    ),
    "sample name": (sample_named, 200, "up to 200"),
    "marker gene": (marker_of, 500_000, "500,000"),
    "read for rdp": (marker_read_of, 500_000, "500,000"),
    "ranks": (ranks, 1000, "1,000"),
    "shards": (lambda count: f"{table()} --shards {count}", 4096, "from 1 to 4096"),
    "threads": (lambda count: f"{table()} --threads {count}", 1024, "from 1 to 1,024"),
}


@pytest.fixture(autouse=True)
def folder(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(world.folder / "s11-0.fa", "a.fa")


def assert_refused(line, words):
    done = capped(line)
    assert done.returncode in (1, 2) and len(done.stderr.splitlines()) == 1, done.stderr
    assert words in done.stderr and not Path("db").exists()


@pytest.mark.parametrize("name", LIMITS)
def test_at_and_past_a_limit(name):
    prepare, most, words = LIMITS[name]
    assert_refused(prepare(most + 1), words)
    shutil.rmtree("ready", ignore_errors=True)
    assert (done := capped(prepare(most))).returncode == 0, done.stderr
    if Path("db").exists() and name != "marker gene":
        assert api.Classifier("db").classify("a.fa", "out/s").classified == 1
        api.report("out/s", "out/again", formats="all")


def test_loops_in_a_taxonomy():
    assert_refused(dumped([Taxon(2, 3, "genus", "A"), Taxon(3, 2, "species", "A b")]), "a loop")
    Path("dump/merged.dmp").write_text("7\t|\t8\t|\n8\t|\t7\t|\n")
    table("id,path,taxid\na,a.fa,7\n")
    assert_refused(f"{BUILD} --taxonomy dump", "taxid 7 is not in the taxonomy")


def test_a_line_that_inflates_past_memory():
    Path("huge.gz").write_bytes(gzip.compress(b"x" * (16 << 20), 1) * 256)
    assert_refused("build db --genomes huge.gz", "longer than 1 MB")
    assert_refused("build db --genomes a.fa --method rdp --taxonomy huge.gz", "longer than 1 MB")
    Path("rdp.gz").write_bytes(gzip.compress(b"0*Root*-1*0*root\n") + Path("huge.gz").read_bytes())
    assert_refused("build db --genomes a.fa --method rdp --taxonomy rdp.gz", "limit of 256 MB")


def test_an_archive_is_judged_by_the_sizes_that_it_lists():
    member = tarfile.TarInfo("nodes.dmp")
    member.size = LARGEST_FILE + 1
    Path("dump.tar").write_bytes(member.tobuf() + bytes(1 << 20))
    assert_refused(f"{table()} --taxonomy dump.tar", "over the limit of 2 GB")
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("a.fna", ">a\nACGT\n")
        archive.filelist[0].file_size = 1 << 60
    Path("package.zip").write_bytes(content.getvalue())
    with pytest.raises(OutputError, match="more than TMPDIR has free"):
        api.build("db", "package.zip")


def test_a_full_shard_is_refused_before_any_genome_is_indexed(world, monkeypatch):
    monkeypatch.setattr(placement, "MOST_GENOMES", 9)
    with pytest.raises(UsageError, match="18 genomes, but at most 9 fit"):
        api.build("db", world.table(), world.taxonomy, progress=pytest.fail)
    api.build("db", world.table(), world.taxonomy, shards=2)
    with pytest.raises(UsageError, match="at most 9 fit"):
        api.Database("db").reshard(1)
    Path("more.csv").write_text("id,path,taxid\nnew,a.fa,11\n")
    with pytest.raises(UsageError, match="10 genomes"):
        api.Database("db").add("more.csv")


def test_a_missing_taxonomy_is_said_once(world):
    with pytest.raises(InputError, match=r"^[^\n]*give a taxdump with --taxonomy$"):
        api.build("db", world.table())
