"""Classified samples whose taxa, names and read ids are awkward for other programs."""

import numpy as np

from taxobayes import api
from taxobayes.taxonomy.taxdump import write_taxdump
from taxobayes.taxonomy.tree import Taxon
from tests.world import TAXA, random_dna, rows_of, write_fasta

MARKUP = '</script><b id="bold">Beta</b> & "co"'
FORMULA = "=1+1"
NAMES = {21: MARKUP, 22: FORMULA, 31: "[Gamma] sp. café #3", 30: "Alpha"}
READ_IDS = ["=2+2", "@at", "lane#0", '"quoted']
SAMPLES = ("gut", "soil", "blank", "void")


def _taxa():
    """Genus 30 has no family, and shares its name with genus 10."""
    parents = {5: 8, 30: 8}
    ranks = [
        (6, 2, "phylum", "Examplota"),
        (7, 6, "class", "Examplia"),
        (8, 7, "order", "Examplales"),
    ]
    return [
        *(
            it._replace(name=NAMES.get(it.taxid, it.name), parent=parents.get(it.taxid, it.parent))
            for it in TAXA
        ),
        *map(Taxon._make, ranks),
    ]


class Study:
    """gut has every species, soil has few, blank has no hits, and void has no reads."""

    def __init__(self, folder, world):
        self.folder, self.taxonomy, self.db = folder, folder / "taxonomy", folder / "db"
        self.taxa = {it.taxid: it for it in _taxa()}
        self.taxonomy.mkdir()
        write_taxdump(list(self.taxa.values()), self.taxonomy)
        api.build(self.db, world.table(), self.taxonomy)
        lines = world.reads.read_bytes().split()
        drawn = {id[1:].decode(): dna for id, dna in zip(lines[::2], lines[1::2], strict=True)}
        rng = np.random.default_rng(5)
        reads = {
            "gut": drawn | dict.fromkeys(READ_IDS, world.dna["s31-0"][-400:]),
            "soil": {id: dna for id, dna in drawn.items() if id.startswith(("s11", "s22"))},
            "blank": {f"r{number}": random_dna(rng, 150) for number in range(20)},
            "void": {},
        }
        self.classifier, self.results = api.Classifier(self.db), folder / "results"
        for name in SAMPLES:
            write_fasta(folder / f"{name}.fa", reads[name])
            self.classifier.classify(folder / f"{name}.fa", self.results / name)
            api.report(self.results / name, folder / "reports" / name, formats="all")
        api.merge([self.results / name for name in SAMPLES], folder / "reports" / "all")

    def file(self, name):
        """Such as "gut.biom", or "all.biom" for the merged one."""
        return self.folder / "reports" / name

    def calls(self, sample):
        return {
            id: int(taxid) for _, id, taxid, *_ in rows_of(self.results / f"{sample}.calls.tsv")
        }

    def abundances(self, sample, column="reads"):
        """A column of the table that classify wrote, by taxid, for the taxa that have reads."""
        rows = table_of(self.results / f"{sample}.abundance.tsv")
        return {int(it["taxid"]): float(it[column]) for it in rows if int(it["reads"])}

    def lineage(self, taxid):
        """Taxids from a taxon up to the root; (0,) for the unclassified."""
        return (taxid,) if taxid in (0, 1) else (taxid, *self.lineage(self.taxa[taxid].parent))


def table_of(path):
    header, *rows = rows_of(path)
    return [dict(zip(header, row, strict=True)) for row in rows]
