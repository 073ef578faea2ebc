import gzip
import hashlib
import shutil
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from taxobayes.cli import run
from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.tables import line_of
from taxobayes.references.downloads import DownloadError, Mirror
from taxobayes.references.fetch import fetch, plan_fetch
from taxobayes.references.selection import Criteria, choose
from taxobayes.references.sources import open_references
from taxobayes.taxonomy.taxdump import write_taxdump
from tests.taxonomy.examples import TAXA, TAXONOMY

ASSEMBLIES = [
    (1, 83333, "Complete Genome", "reference genome", "latest"),
    (2, 562, "Complete Genome", "na", "latest"),
    (3, 1423, "Contig", "na", "latest"),
    (4, 1423, "Complete Genome", "na", "replaced"),
    (5, 10710, "Complete Genome", "na", "latest"),
    (6, 99, "Complete Genome", "na", "latest"),
]


def accession(number):
    return f"GCF_{number:09}.1"


def remote(number):
    return f"/genomes/all/{accession(number)}_v#1/{accession(number)}_v#1_genomic.fna.gz"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, path = self.server, self.path.replace("%23", "#")
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        site.requests.append((path, start))
        fault = site.faults[path].pop(0) if site.faults[path] else None
        if fault == "busy" or path not in site.files:
            return self.send_error(503 if fault else 404)
        start = 0 if fault == "no ranges" else start
        if not (body := site.files[path][start:]):
            return self.send_error(416)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write({"cut": body[:10], "damaged": body[::-1]}.get(fault, body))
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.url = f"http://127.0.0.1:{site.server_port}"
        site.client = Mirror(site.url, retries=2, pause=0)
        site.files, site.faults, site.requests = {}, defaultdict(list), []
        publish(site, tmp_path)
        thread = threading.Thread(target=site.serve_forever, args=[0.01])
        thread.start()
        yield site
        site.shutdown()
        thread.join()


def publish(site, scratch):
    def add(path, data, listing):
        site.files[path] = data
        site.files[listing] = f"{hashlib.md5(data).hexdigest()}  ./{Path(path).name}\n".encode()

    write_taxdump(TAXA, scratch / "dump")
    archive = Path(shutil.make_archive(scratch / "dump", "gztar", scratch / "dump"))
    add("/pub/taxonomy/taxdump.tar.gz", archive.read_bytes(), "/pub/taxonomy/taxdump.tar.gz.md5")
    summary = (
        "#assembly_accession\ttaxid\tspecies_taxid\tassembly_level\trefseq_category\t"
        "version_status\torganism_name\tseq_rel_date\tftp_path\n"
    )
    for number, taxid, *cells in ASSEMBLIES:
        folder = remote(number).rpartition("/")[0]
        add(remote(number), gzip.compress(b">%d\nACGT\n" % number), f"{folder}/md5checksums.txt")
        row = [
            accession(number),
            taxid,
            taxid,
            *cells,
            '"=odd',
            "2020/01/02",
            f"{site.url}{folder}/",
        ]
        summary += "\t".join(map(str, row)) + "\n"
    site.files["/genomes/refseq/all/assembly_summary.txt"] = summary.encode()


def plan(site, tmp_path, **choice):
    return plan_fetch("refseq/all", tmp_path / "out", Criteria(**choice), site.client)


@pytest.mark.parametrize(
    ("choice", "numbers"),
    [
        ({}, [1, 3, 5]),
        ({"per_species": 0}, [1, 2, 3, 5]),
        ({"level": "chromosome"}, [1, 5]),
        ({"reference_only": True}, [1]),
        ({"clades": ["viruses", "1386"]}, [3, 5]),
    ],
)
def test_choice(site, tmp_path, choice, numbers):
    chosen = plan(site, tmp_path, **choice).assemblies
    assert [assembly.accession for assembly in chosen] == [accession(n) for n in numbers]


@pytest.mark.parametrize(
    ("clade", "message"),
    [
        ("Bacillus", r"1386 \(genus in Bacteria\), 55087"),
        ("Nemo", "no taxon"),
        ("2759", "no genome"),
    ],
)
def test_bad_choice(site, tmp_path, clade, message):
    with pytest.raises((InputError, UsageError), match=message):
        plan(site, tmp_path, clades=[clade])


def test_result_is_ready_to_build_and_is_not_fetched_twice(site, tmp_path):
    planned = plan(site, tmp_path)
    assert "taxid 99 is not in the taxonomy" in planned.skipped[0]
    fetch(planned, site.client)
    with open_references(planned.table, planned.taxonomy) as (genomes, _, problems):
        assert not problems
        assert [genome.label for genome in genomes] == [83333, 1423, 10710]
        assert genomes[0].provenance == ("RefSeq", "2020-01-02", "unknown")
        assert genomes[0].path.read_bytes() == site.files[remote(1)]
    site.requests.clear()
    fetch(plan(site, tmp_path), site.client)
    assert not site.requests


@pytest.mark.parametrize(
    ("faults", "starts"),
    [
        (["busy", "busy"], [0, 0, 0]),
        (["cut", "cut"], [0, 10, 20]),
        (["cut", "no ranges"], [0, 10]),
        (["cut", "damaged"], [0, 10, 0]),
    ],
)
def test_passing_faults(site, tmp_path, faults, starts):
    site.faults[remote(1)] = list(faults)
    fetch(plan(site, tmp_path), site.client)
    assert (tmp_path / f"out/genomes/{accession(1)}.fna.gz").read_bytes() == site.files[remote(1)]
    assert [start for path, start in site.requests if path == remote(1)] == starts


def test_a_later_run_resumes(site, tmp_path):
    site.faults[remote(1)] = ["cut", "busy", "busy"]
    planned = plan(site, tmp_path)
    with pytest.raises(DownloadError, match="again to resume"):
        fetch(planned, site.client)
    assert not planned.table.exists()
    whole = tmp_path / f"out/genomes/{accession(1)}.fna.gz"
    assert not whole.exists()
    fetch(planned, site.client)
    assert (remote(1), 10) == [request for request in site.requests if request[0] == remote(1)][-1]
    whole.rename(whole.with_name(f".{whole.name}.partial"))  # as if killed just before the rename
    fetch(planned, site.client)
    assert whole.read_bytes() == site.files[remote(1)]


def test_a_cut_summary_is_fetched_again(site, tmp_path):
    site.faults["/genomes/refseq/all/assembly_summary.txt"] = ["cut"]
    assert len(plan(site, tmp_path).assemblies) == 3


def test_unavailable_genomes_are_listed_together(site, tmp_path):
    del site.files[remote(1)]
    site.files[remote(3)] += b"!"
    planned = plan(site, tmp_path)
    with pytest.raises(DownloadError, match=r"(?s)2 of 3.*not on the server.*checksum"):
        fetch(planned, site.client)
    assert not planned.table.exists()
    assert len(fetch(planned, site.client, skip_unavailable=True)) == 2
    assert len(planned.table.read_text().splitlines()) == 2


def test_an_interrupt_stops_the_other_downloads(site, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    planned = plan(site, tmp_path)
    site.faults[remote(3)] = ["busy"]
    with pytest.raises(KeyboardInterrupt):
        fetch(planned, Mirror(site.url, pause=60), progress=interrupt)
    assert not (tmp_path / f"out/genomes/{accession(3)}.fna.gz").exists()


def test_a_whole_archive_has_its_summary_under_another_name(site, tmp_path):
    summary = site.files["/genomes/refseq/all/assembly_summary.txt"]
    site.files["/genomes/refseq/assembly_summary_refseq.txt"] = summary
    assert len(plan_fetch("refseq", tmp_path / "out", Criteria(), site.client).assemblies) == 3


def test_doubtful_and_partial_assemblies_are_passed_over(tmp_path):
    rows = [
        (1, 562, "Complete Genome", "Full", "derived from metagenome; contaminated"),
        (2, 562, "Chromosome", "Partial", "partial"),
        (3, 562, "Contig", "Full", "fragmented assembly"),
        (4, 10710, "Contig", "Full", "chimeric"),
        (5, 562, "Complete Genome", "Full", "derived from metagenome"),
    ]
    (summary := tmp_path / "summary.txt").write_text(
        "#assembly_accession\tftp_path\tspecies_taxid\tassembly_level\tgenome_rep\t"
        "excluded_from_refseq\n"
        + "".join(line_of(accession(number), "ftp://host/x", *cells) for number, *cells in rows)
    )
    skipped = []
    [chosen] = choose(summary, TAXONOMY, Criteria(["Bacteria"]), skipped)
    assert chosen.accession == accession(3)
    assert skipped == [f"{summary} row 2: NCBI marks {accession(1)} as contaminated"]


def test_command(site, tmp_path, capsys):
    command = ["fetch", "refseq/all", "--out", str(tmp_path / "out"), "--server", site.url]
    assert run([*command, "--clade", "Viruses", "--dry-run"]) == 0
    assert accession(5) in capsys.readouterr().out
    assert not (tmp_path / "out/genomes").exists()
    assert run(command) == 0
    said = capsys.readouterr()
    assert "3 genomes" in said.out
    assert "taxid 99" in said.err
