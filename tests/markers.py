"""Small marker-gene training sets, and the RDP method written plainly."""

import math
from collections import Counter

import numpy as np

from taxobayes import api
from tests import world

f32 = np.float32


def mutated(rng, text, rate):
    return world.mutated(rng, text.encode(), rate).decode()


def reverse_complement(text):
    return world.reverse_complement(text.encode()).decode()


def write_fasta(path, records):
    return world.write_fasta(path, {id: text.encode() for id, text in records.items()})


class Markers:
    """70 genera, so three blocks of classes, in families and phyla that diverge in steps."""

    def __init__(self, folder, seed=1, length=240):
        self.folder, self.sequences, self.lineages = folder, {}, {}
        rng = np.random.default_rng(seed)
        root = "".join(rng.choice(list("ACGT"), length))
        for p in range(2):
            phylum = mutated(rng, root, 0.1)
            for f in range(5):
                family = mutated(rng, phylum, 0.05)
                for g in range(7):
                    genus = mutated(rng, family, 0.015)
                    for s in range(rng.choice([1, 1, 2, 5])):
                        id = f"s{p}{f}{g}{s}"
                        self.sequences[id] = mutated(rng, genus, 0.01)
                        self.lineages[id] = f"Bacteria;P{p};C{p};O{p};F{p}{f};G{p}{f}{g};"
        self._files = 0

    def files(self, ids=None):
        """Some sequences in mothur's two files."""
        self._files += 1
        ids, table = ids or list(self.sequences), self.folder / f"set{self._files}.tax"
        table.write_text("".join(f"{id}\t{self.lineages[id]}\n" for id in ids))
        return write_fasta(table.with_suffix(".fa"), {id: self.sequences[id] for id in ids}), table

    def build(self, name, ids=None, **options):
        api.build(self.folder / name, *self.files(ids), method="rdp", **options)
        return self.folder / name

    def queries(self, count, least=55):
        sources, rng = list(self.sequences.values()), np.random.default_rng(count)
        pieces = [sources[i] for i in rng.integers(len(sources), size=count)]
        pieces = [it[rng.integers(60) :][: rng.integers(least, 181)] for it in pieces]
        return [mutated(rng, piece, 0.02) for piece in pieces]

    def genus(self, id):
        return self.lineages[id].split(";")[-2]

    def plain(self, ids=None):
        return Plain([(self.genus(id), self.sequences[id]) for id in ids or self.sequences])


def words_of(sequence):
    words = (sequence[i : i + 8] for i in range(len(sequence) - 7))
    return [word for word in words if set(word) <= set("ACGT")]


def java_draws(bound):
    state = 1 ^ 0x5DEECE66D
    while True:
        state = (state * 0x5DEECE66D + 11) % 2**48
        bits = state >> 17
        if bound & (bound - 1) == 0:
            yield bound * bits >> 31
        elif bits - bits % bound + bound - 1 < 2**31:
            yield bits % bound


class Plain:
    def __init__(self, labelled):
        self.sizes = Counter(genus for genus, _ in labelled)
        self.held = Counter((genus, w) for genus, it in labelled for w in set(words_of(it)))
        self.holders = Counter(w for _, it in labelled for w in set(words_of(it)))
        self.genera, self._rows = sorted(self.sizes), {}

    def log_likelihood(self, word, genus):
        prior = f32((self.holders[word] + 0.5) / (self.sizes.total() + 1))
        held, size = self.held[genus, word], self.sizes[genus]
        if held:
            return f32(math.log((f32(held) + prior) / f32(size + 1)))
        return f32(math.log(prior)) - f32(math.log(size + 1))

    def best(self, words):
        """The highest score, and the genera that have it."""
        scores = np.zeros(len(self.genera), f32)
        for word in words:
            if word not in self._rows:
                self._rows[word] = np.array([self.log_likelihood(word, g) for g in self.genera])
            scores += self._rows[word]
        return scores.max(), [self.genera[i] for i in np.flatnonzero(scores == scores.max())]

    def rounds(self, sequence, min_words=5):
        words = words_of(sequence)
        draws, size = java_draws(len(words)), max(len(words) // 8, min_words)
        trials = [[words[next(draws)] for _ in range(size)] for _ in range(100)]
        return [self.best(each) for each in [words, *trials]]
