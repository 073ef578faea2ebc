"""Simulated samples, as FASTQ files whose every read has a known source."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from taxobayes.core.arrays import Bools
from taxobayes.core.errors import InputError, UsageError
from taxobayes.core.parallel import ordered_map
from taxobayes.evaluation.collection import Collection
from taxobayes.sequences.genomes import read_genome
from taxobayes.sequences.simulation import MODELS, Sampler, decoys, fastq_text
from taxobayes.taxonomy.tree import UNCLASSIFIED

MOST_BASES = 500_000_000  # in one genome's reads, which are held in memory


class Origin(NamedTuple):
    """A source of reads."""

    id: str
    path: Path
    spans: tuple[tuple[int, int], ...] = ()
    node: int = UNCLASSIFIED  # in the collection's tree; a negative has none
    decoy: bool = False

    @property
    def name(self) -> str:
        """What its reads' ids begin with. They end at the first space."""
        return "_".join(self.id.split())


def origins_of(collection: Collection, chosen: Bools) -> list[Origin]:
    pairs = zip(collection.some(np.flatnonzero(chosen)), collection.nodes[chosen], strict=True)
    return [Origin(it.id, it.path, it.spans, int(node)) for it, node in pairs]


def negatives_of(paths: Iterable[Path]) -> list[Origin]:
    return [Origin(f"negative{number}", path) for number, path in enumerate(paths, 1)]


def decoys_of(origins: Sequence[Origin]) -> list[Origin]:
    """One for every fifth origin."""
    return [it._replace(id=f"decoy-{it.id}", node=UNCLASSIFIED, decoy=True) for it in origins[::5]]


class Design(NamedTuple):
    """What reads to simulate."""

    kinds: tuple[str, ...]
    reads: int  # of each kind, from each origin
    seed: int

    @classmethod
    def of(cls, kinds: Iterable[str], reads: int, seed: int) -> "Design":
        names = tuple(dict.fromkeys(map(str.lower, kinds)))
        if not names or not set(names) <= set(MODELS):
            raise UsageError(f"--kind is {', '.join(MODELS)}, not {', '.join(names) or 'nothing'}")
        most = MOST_BASES // max(MODELS[name].longest for name in names)
        if not 1 <= reads <= most:
            raise UsageError(f"--reads must be from 1 to {most:,} for each genome, not {reads:,}")
        if seed < 0:
            raise UsageError(f"--seed must be 0 or more, not {seed}")
        return cls(names, reads, seed)

    def texts(self, origin: Origin) -> list[memoryview]:
        """FASTQ of each kind. It depends on this origin and the seed, not on the other origins."""
        samplers = []
        for kind in self.kinds:
            rng = np.random.default_rng([self.seed, zlib.crc32(f"{kind} {origin.id}".encode())])
            samplers.append(Sampler(self.reads, MODELS[kind], rng))
        for records in read_genome(origin.path, origin.spans):
            for sampler in samplers:
                sampler.add(records)
        if not samplers[0].reads.reads:
            raise InputError(f"{origin.path}: holds no sequence")
        batches = (decoys(it.reads) if origin.decoy else it.reads for it in samplers)
        return [fastq_text(batch, f"{origin.name}:") for batch in batches]

    def write(
        self, origins: Sequence[Origin], write: Callable[[str, memoryview], None], threads: int
    ) -> None:
        """Gives `write` each kind's reads, origin after origin."""
        for texts in ordered_map(self.texts, origins, threads):
            for kind, text in zip(self.kinds, texts, strict=True):
                write(kind, text)
