"""Gives every parser damaged files. Each must give the right result, or one error that names it.

Usage: NUMBA_BOUNDSCHECK=1 python -m tests.robustness.fuzz FOLDER ROUNDS SEED [TARGET...]
It prints, as JSON, how many files each target took and refused, and every other outcome.
"""

import bz2
import contextlib
import faulthandler
import gzip
import io
import json
import lzma
import os
import random
import shutil
import sys
import traceback
import zipfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

from taxobayes import api
from taxobayes.core.errors import InputError, TaxobayesError
from taxobayes.database.manifest import Manifest
from taxobayes.references.sources import open_references
from taxobayes.sequences import compression
from taxobayes.sequences.samples import read_sample_sheet
from taxobayes.taxonomy import dmp
from taxobayes.taxonomy.labels import label_problem, parse_lineage, tree_of
from taxobayes.taxonomy.strings import Strings
from taxobayes.taxonomy.taxdump import read_taxdump
from taxobayes.taxonomy.taxonomy import CONTROL, Taxonomy
from tests.robustness import twins
from tests.robustness.mutations import damaged
from tests.sequences.helpers import fastq, outcome
from tests.sequences.test_alignments import write
from tests.sequences.test_compression import pzstd
from tests.world import TAXA, World, results


class Target(NamedTuple):
    path: str
    seed: bytes
    check: Callable[[Path], None]  # raises the product's error, or asserts the result
    named: str = ""  # what an error must name, if not the file
    cost: int = 1  # a target that does more with a file gets fewer of them


def require_bounds_checks():
    """Numba's own indexing and our intrinsics must both be seen to refuse a bad index."""
    text = np.frombuffer(b"1234", np.uint8)[:2]
    starts, ends = np.zeros(1, np.int64), np.full(1, 3, np.int64)
    block = dmp.Block("", text, starts, starts[None], ends[None])
    for overrun in (lambda: block.taxids(0), lambda: Strings.cut(text, starts, ends)):
        with contextlib.suppress(IndexError):
            overrun()
            sys.exit("the kernels do not check their bounds")


def read_targets(world, rng):
    dna, classifier = world.dna["s31-0"], api.Classifier("db", threads=1)
    reads = [(b"read-%d" % (i // 2), dna[i * 99 :][: i * 13]) for i in range(6)]
    text = fastq(reads)
    fasta = b"".join(b">%s x\r\n%s\r\n%s\r\n" % (id, it[:30], it[30:]) for id, it in reads)

    def parsed(path, **options):
        whole = outcome(path, **options)
        assert whole == outcome(path, block_bytes=rng.randint(1, 60), **options)
        if isinstance(whole, str):
            raise InputError(whole)
        return whole

    def single(twin):
        def check(path):
            found = parsed(path)
            if path.read_bytes().startswith(b"BAM") and any(len(it) == 3 for it in found):
                return paired(twin)(path)  # a flag now says so
            assert found == (twin(path.read_bytes()) if found else [])
            return None

        return check

    def paired(twin):
        def check(path):
            found = [it for _, *mates in parsed(path, interleaved=True) for it in mates if it]
            plain = [bases for _, bases in twin(path.read_bytes()) if bases] if found else []
            assert sorted(found) == sorted(plain)

        return check

    def classified(path):
        count = classifier.classify(path, "out/s").reads
        rows = Path("out/s.calls.tsv").read_bytes().splitlines()
        assert [row.count(b"\t") for row in rows] == [4] * count
        kept = api.extract("out/s", path, "out/kept", keep=[1, 0], threads=1).kept
        assert kept == count

    def unchanged(path):
        found = outcome(path, threads=rng.choice([1, 4]))
        if isinstance(found, str):
            raise InputError(found)
        # Two whole files in one are both read, and pzstd's first 12 bytes are a whole, empty one.
        assert found == reads * (len(found) // len(reads)) and (
            found or path.stat().st_size in (0, 12)
        )

    def bam(flags, order=range(6)):
        chosen = zip([reads[it] for it in order], flags, strict=True)
        records = [(id.decode(), flag, it.decode() + "A") for (id, it), flag in chosen]
        return gzip.decompress(write(Path("seed.bam"), records).read_bytes())

    def members(pack):
        return b"".join(pack(text[at : at + 101]) for at in range(0, len(text), 101))

    def bgzf(part):
        with pysam.BGZFile("member", "wb") as file:
            file.write(part)
        return Path("member").read_bytes()

    compression._STEP_BYTES = 150  # so that small files are shared among threads too
    apart = bam([77, 77, 77, 141, 141, 141], order=[0, 2, 4, 1, 3, 5])
    singles, pairs = bam([4, 16, 0, 256, 4, 16]), bam([77, 141] * 3)
    return {
        "FASTQ": Target("damaged-reads", text, single(twins.fastx)),
        "FASTA": Target("damaged-reads", fasta, single(twins.fastx)),
        "FASTQ pairs": Target("damaged-reads", text, paired(twins.fastx)),
        "FASTA pairs": Target("damaged-reads", fasta, paired(twins.fastx)),
        "BAM": Target("damaged-reads", singles, single(twins.bam)),
        "BAM pairs": Target("damaged-reads", pairs, paired(twins.bam)),
        "BAM in BGZF": Target(
            "damaged-reads", Path("seed.bam").read_bytes(), _as_before(parsed, "seed.bam")
        ),
        "BAM with mates apart": Target("damaged-reads", apart, paired(twins.bam), cost=3),
        "BGZF": Target("damaged-reads", members(bgzf), unchanged),
        "Zstandard": Target("damaged-reads", members(pzstd), unchanged),
        "gzip": Target("damaged-reads", gzip.compress(text, mtime=0), unchanged),
        "bzip2": Target("damaged-reads", bz2.compress(text), unchanged),
        "xz": Target("damaged-reads", lzma.compress(text), unchanged),
        "FASTQ to calls": Target("damaged-reads", text, classified, cost=4),
        "FASTA to calls": Target("damaged-reads", fasta, classified, cost=4),
        "BAM to calls": Target("damaged-reads", singles, classified, cost=4),
    }


def _as_before(read, whole):
    expected = read(Path(whole))

    def check(path):
        assert not path.stat().st_size or read(path) == expected

    return check


def _check_tree(labels, taxonomy, lowest="species"):
    """What can be placed must make a tree that reports can be written from."""
    good = [it for it in labels if label_problem(it, taxonomy, lowest) is None]
    tree, classes = tree_of(good, taxonomy, lowest)
    assert set(classes) <= set(tree.nodes) and len(tree.nodes) == len(tree)
    assert not any(CONTROL.search(it.name + it.rank) for it in tree.taxa)


def taxonomy_targets(world):
    shutil.copytree(world.taxonomy, "dump")
    Path("dump/merged.dmp").write_text("77\t|\t11\t|\n78\t|\t77\t|\n")

    def dump(path):
        taxonomy = read_taxdump(path.parent)
        nodes, names = (
            twins.dmp(Path("dump", it).read_bytes()) for it in ("nodes.dmp", "names.dmp")
        )
        given = {int(it[0]): it[1] for it in names[::-1] if it[3].lower() == b"scientific name"}
        for taxid, (_, _, rank, *_) in {int(it[0]): it for it in nodes[::-1]}.items():
            plain = (
                CONTROL.sub(" ", it.decode(errors="replace"))
                for it in (rank, given.get(taxid, b""))
            )
            found, (rank, name) = taxonomy.taxon(taxid), plain
            assert taxid == 1 or (found.rank, found.name) == (rank.lower(), name)
        _check_tree([77, 78, *(it.taxid for it in TAXA)], Taxonomy.from_bytes(taxonomy.to_bytes()))

    def lineages(path):
        labels = map(parse_lineage, path.read_bytes().decode(errors="replace").split("\n"))
        _check_tree([11, 21, *labels], Taxonomy.of(TAXA))

    def taxa(path):
        return list(map(read_taxdump(path).taxon, range(1, 112)))

    for path in (*Path("dump").iterdir(), "dump"):
        os.utime(path, (10**9, 10**9))  # so that the archives are the same on every run
    archives = {it: Path(shutil.make_archive("seed", it, "dump")) for it in ("tar", "zip")}
    archives["tar"].write_bytes(gzip.compress(archives["tar"].read_bytes(), mtime=0))
    typed = b"d__Bacteria;g__Alpha;s__sp11\nBacteria;P;C;O;F;Beta;Beta x\nk__Bacteria|g__|s__Y z\n"
    return {
        **{
            it.name: Target(str(it), it.read_bytes(), dump, "dump")
            for it in map(Path("dump").joinpath, ("nodes.dmp", "names.dmp", "merged.dmp"))
        },
        **{
            f"taxdump {kind}": Target("archive", it.read_bytes(), _as_before(taxa, it))
            for kind, it in archives.items()
        },
        "lineages": Target("lineages", typed, lineages),
    }


def _rows_survive(name, text, read, named=""):
    """A row that is still there, under a header that is, must give what it gave before."""
    path, seed = Path(name), text.encode()
    path.write_bytes(seed)
    expected, (header, *rows) = read(path), seed.splitlines(keepends=True)
    assert expected

    def check(path):
        found, data = read(path), path.read_bytes()
        if data.startswith(header) and b'"' not in data.replace(b'": ', b""):
            for id, result in expected.items():
                row = next((it for it in rows if id.encode() in it), header)
                assert b"\n" + row not in data or found[id] == result, id

    return Target(name, seed, check, named)


def table_targets(world):
    known, ids = Taxonomy.of(TAXA), ("GCF_000000001.1", "GCF_000000002.1", "GCF_000000003.1")
    for folder in ("genomes", "package"):
        Path(folder).mkdir()
        for id, species in zip(ids, (11, 21, 31), strict=True):
            shutil.copy(f"w/s{species}-0.fa", f"{folder}/{id}.fna")
    Path("set.fa").write_text("".join(f">{id} Root;Bacteria;Alpha\nACGTACGTACGT\n" for id in ids))

    def rows(header, row):
        return header + "".join(row.format(id=id, n=n) for n, id in enumerate(ids, 1))

    def references(*files, by_sequence=False):
        def read(path):
            given = (path if it == "*" else it and Path(it) for it in files)
            with open_references(*given, by_sequence=by_sequence) as (found, _, problems):
                if problems:
                    raise InputError.listing(problems)
            _check_tree([it.label for it in found], known, None if by_sequence else "species")
            return {it.id: (it.label, it.provenance) for it in found}

        return read

    def sheet(path):
        return {f"{it.name}\t{run.reads}": run for it in read_sample_sheet(path) for run in it.runs}

    lineage, labels = "d__Bacteria;g__G{n};s__G{n} x", references("genomes", None, "*")
    label_tables = {
        "taxid map": rows("x\t11\n", "{id}\t{n}1\n"),
        "lineage map": rows("Feature ID\tTaxon\tConfidence\n", f"{{id}}\t{lineage}\t0.9\n"),
        "rank columns": rows("id,domain,family,genus,species\n", "{id},2,5,{n}0,{n}1\n"),
        "GTDB metadata": rows(
            "accession\tgtdb_taxonomy\tncbi_genome_category\n", f"RS_{{id}}\t{lineage}\tnone\n"
        ),
        "assembly summary": rows(
            "#assembly_accession\ttaxid\tspecies_taxid\tisolate\tseq_rel_date\tftp_path\n",
            "{id}\t{n}1\t{n}1\tna\t2020/01/0{n}\tna\n",
        ),
    }
    marker = "\nACGTACGTACGT\n"
    training_sets = {
        "SINTAX": rows("", ">{id};tax=d:Bacteria,g:G{n};" + marker),
        "UNITE": rows("", f">{{id}}|{lineage}".replace(" x", "_x") + marker),
        "DADA2": rows("", ">Bacteria;P;C;O;F;G{n};" + marker),
    }

    def loose(name, text, read, named=""):
        return Target(name, text.encode() if isinstance(text, str) else text, read, named)

    record = '{{"accession": "{id}", "organism": {{"taxId": {n}1}}, "assemblyInfo": {{}}}}\n'
    Path("package/assembly_data_report.jsonl").write_text(rows("", record))
    with zipfile.ZipFile(package := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(Path("package").iterdir()):
            archive.writestr(zipfile.ZipInfo(str(path)), path.read_bytes()[:400], 8)
    return {
        "genome table": _rows_survive(
            "table.csv",
            rows("id,path,taxid,released\n", "{id},w/s{n}1-0.fa,{n}1,2020-01-1{n}\n"),
            references("*"),
        ),
        "sample sheet": _rows_survive(
            "sheet.tsv", rows("sample\tr1\tr2\n", "{id}\tw/s{n}1-0.fa\tw/s{n}1-1.fa\n"), sheet
        ),
        **{kind: _rows_survive("label-table", it, labels) for kind, it in label_tables.items()},
        **{
            kind: loose("marker-set", it, references("*", by_sequence=True))
            for kind, it in training_sets.items()
        },
        "RDP taxonomy": loose(
            "rank-table",
            "0*Root*-1*0*rootrank\n1*Bacteria*0*1*domain\n2*Alpha*1*2*genus\n",
            references("set.fa", "*", by_sequence=True),
            "set.fa",
        ),
        "Kraken library": loose(
            "library", rows("", ">{id}|kraken:taxid|{n}1" + marker), references("*")
        ),
        "Datasets report": loose(
            "package/assembly_data_report.jsonl", rows("", record), references("package")
        ),
        "Datasets zip": loose("package.zip", package.getvalue(), references("*")),
    }


def stored_targets(world, method):
    """What we wrote ourselves is refused if damaged, unless the result is as it was."""
    db, reads = Path(f"{method}-db"), "w/reads.fa"
    api.build(db, world.table(["s11-0", "s21-0"]), world.taxonomy, method=method, threads=1)
    api.score(db, reads, scores := f"{method}.scores", shard=1, threads=1)
    api.Classifier(db, threads=1).classify(reads, method)
    expected, manifest = results(method), Manifest.read(db)

    def database(path):
        with contextlib.suppress(TaxobayesError):
            api.Classifier(db, threads=1).classify(reads, "out/s")
            assert results("out/s") == expected
        api.Database(db, threads=1).verify()
        assert path.suffix == ".json" and Manifest.read(db) == manifest

    def evidence(path):
        api.report(path, "out/again", formats="calls,kreport,abundance", threads=1)
        assert results("out/again") == expected

    def partial(path):
        api.combine(db, [path], "out/s", threads=1)
        assert results("out/s") == expected

    files = {it.suffix[1:]: (it, database) for it in sorted(db.rglob("*.*"))}
    files |= {"evidence": (f"{method}.evidence", evidence), "partial scores": (scores, partial)}
    return {
        f"{method} {kind}": Target(str(path), Path(path).read_bytes(), check, cost=3)
        for kind, (path, check) in files.items()
    }


def journal_target(world):
    """A resumed build must equal one that was never stopped."""
    sources = world.table(["s11-0", "s21-0", "s31-0"]), world.taxonomy

    def build(name, **options):
        version = api.build(name, *sources, max_memory=1, threads=1, **options).version
        api.Classifier(name, threads=1).classify("w/reads.fa", "out/s")
        return version, api.Database(name).genomes(), results("out/s")

    def stop(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    with contextlib.suppress(KeyboardInterrupt):
        build("stopped", progress=stop)
    expected = build("whole")

    def check(path):
        shutil.rmtree("resumed", ignore_errors=True)
        shutil.copytree("stopped", "resumed")
        assert build("resumed") == expected

    return {
        "journal": Target("stopped/journal", Path("stopped/journal").read_bytes(), check, cost=10)
    }


def try_target(target, rng, rounds):
    path, outcomes, faults = Path(target.path), Counter(), {}
    for _ in range(max(rounds // target.cost, 1)):
        path.write_bytes(data := damaged(rng, target.seed))
        faulthandler.dump_traceback_later(120, exit=True)
        try:
            try:
                target.check(path)
                outcomes["taken"] += 1
            except TaxobayesError as error:
                assert path.name in str(error) or (target.named or path.name) in str(error), error
                outcomes["refused"] += 1
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
            faults.setdefault(where, f"{str(error)[:200]} from {data[:700]!r}")
    path.write_bytes(target.seed)
    return {"taken": 0, "refused": 0, **outcomes, "faults": faults}


def main(folder, rounds, seed, *names):
    require_bounds_checks()
    Path(folder).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    world, rng = World("w", length=600, reads=8), random.Random()
    api.build("db", world.table(), world.taxonomy)
    targets = read_targets(world, rng) | taxonomy_targets(world) | table_targets(world)
    targets |= journal_target(world)
    for method in os.environ.get("TAXOBAYES_FUZZ_METHODS", "minimizer").split(","):
        targets |= stored_targets(world, method)
    found = {}
    for name in names or targets:
        rng.seed(f"{seed} {name}")
        found[name] = try_target(targets[name], rng, int(rounds))
    print(json.dumps(found, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
