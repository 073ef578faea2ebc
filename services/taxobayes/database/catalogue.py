"""The logical content of one version: its genomes and the taxonomy that they use."""

import functools
import gzip
import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from taxobayes.core.arrays import F64, I32
from taxobayes.taxonomy.labels import Label
from taxobayes.taxonomy.tree import Taxon, Tree


class Genome(NamedTuple):
    id: str
    digest: str  # of the sequence alone
    species: int  # a taxid, found from the label
    label: Label
    bases: int
    total: int  # T, the denominator of the genome's likelihoods
    serial: int  # names its slots in segments
    source: str
    released: str
    label_status: str


_LABEL = Genome._fields.index("label")


class Catalogue:
    def __init__(self, genomes: Iterable[Genome], tree: Tree) -> None:
        self.genomes = sorted(genomes, key=lambda genome: genome.id)
        self.tree = tree
        self._stored = b""  # what it was read from, since every evidence file holds a copy

    @functools.cached_property
    def nodes(self) -> I32:
        """The species of each genome."""
        return np.array([self.tree.nodes[genome.species] for genome in self.genomes], np.int32)

    def species_means(self, values: Iterable[int]) -> F64:
        """For each node, the mean of a value over its genomes; 0 above the species."""
        sums = np.bincount(self.nodes, list(values), len(self.tree))
        return sums / np.maximum(np.bincount(self.nodes, minlength=len(self.tree)), 1)

    def version(self, method: str, parameters: Mapping[str, int]) -> str:
        """A hash of all that decides the calls, and of nothing else."""
        labelled = [(genome.id, genome.digest, genome.species) for genome in self.genomes]
        content = json.dumps([method, parameters, labelled, self.tree.taxa], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    def to_bytes(self) -> bytes:
        """A lineage is written once, and stands as -1, -2 and so on in its genomes' rows."""
        if self._stored:
            return self._stored
        lineages: dict[Label, int] = {}
        rows = [list(genome) for genome in self.genomes]
        for row, genome in zip(rows, self.genomes, strict=True):
            if not isinstance(genome.label, int):
                row[_LABEL] = lineages.setdefault(genome.label, ~len(lineages))
        content: dict[str, list[Any]] = {"genomes": rows, "taxa": self.tree.taxa}
        if lineages:
            content["lineages"] = list(lineages)
        return gzip.compress(json.dumps(content).encode(), compresslevel=1, mtime=0)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Catalogue":
        content = json.loads(gzip.decompress(data))
        tree = Tree(Taxon(*fields) for fields in content["taxa"])
        lineages = [tuple(map(tuple, lineage)) for lineage in content.get("lineages", ())]
        for row in content["genomes"]:
            if row[_LABEL] < 0:
                row[_LABEL] = lineages[~row[_LABEL]]
        catalogue = cls(map(Genome._make, content["genomes"]), tree)
        catalogue._stored = bytes(data)
        return catalogue
