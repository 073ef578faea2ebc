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

    @classmethod
    def from_json(cls, fields: Iterable[Any]) -> "Genome":
        genome = cls(*fields)
        if isinstance(genome.label, int):
            return genome
        return genome._replace(label=tuple(map(tuple, genome.label)))  # type: ignore[arg-type]


class Catalogue:
    def __init__(self, genomes: Iterable[Genome], tree: Tree) -> None:
        self.genomes = sorted(genomes, key=lambda genome: genome.id)
        self.tree = tree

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
        content = {"genomes": self.genomes, "taxa": self.tree.taxa}
        return gzip.compress(json.dumps(content).encode(), compresslevel=1, mtime=0)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Catalogue":
        content = json.loads(gzip.decompress(data))
        tree = Tree(Taxon(*fields) for fields in content["taxa"])
        return cls(map(Genome.from_json, content["genomes"]), tree)
