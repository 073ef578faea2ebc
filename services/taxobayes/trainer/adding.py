"""Brings references into a draft."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from taxobayes.core.errors import InputError
from taxobayes.database.catalogue import Genome
from taxobayes.references.reference import Reference, References
from taxobayes.taxonomy.labels import tree_of
from taxobayes.trainer.draft import Draft
from taxobayes.trainer.indexing import Indexer, digest_of, problem_with
from taxobayes.trainer.loading import map_references, size_of
from taxobayes.trainer.placement import check_room, place


class Admission(NamedTuple):
    """Which references to take."""

    replace: bool = False  # a known id may come with other sequence or another label
    skip_duplicates: bool = False  # leave out sequence that is there under another id
    include_predicted: bool = False  # train on labels that a classifier gave


class Addition:
    """Collects every problem before it raises, so that users can mend them in one go."""

    def __init__(self, draft: Draft, given: References, admission: Admission) -> None:
        self._draft, self._admission, self._problems = draft, admission, list(given.problems)
        if given.taxonomy is not None:
            first = len(draft.taxonomy) == 1
            draft.taxonomy = given.taxonomy if first else draft.taxonomy.overlaid(given.taxonomy)
        self.placed = self._placed(self._labelled(given.references))

    def _labelled(self, references: Sequence[Reference]) -> list[Reference]:
        draft, wanted = self._draft, []
        for reference in references:
            trusted = reference.provenance.label_status != "predicted"
            if trusted or self._admission.include_predicted:
                wanted.append(reference)
            else:
                why = "its label is predicted; --include-predicted trains on it all the same"
                draft.skipped.append((reference.id, why))
        if problems := draft.label_problems((it.origin or it.id, it.label) for it in wanted):
            self._problems += problems
            return [it for it in wanted if not draft.label_problems([(it.id, it.label)])]
        return wanted

    def _placed(self, references: Sequence[Reference]) -> list[tuple[Reference, int]]:
        """The references that must be indexed, with their shards, species by species."""
        draft = self._draft
        old = draft.catalogue().genomes
        labels = [*(genome.label for genome in old), *(it.label for it in references)]
        tree, species = tree_of(labels, draft.taxonomy, draft.shop.method.lowest_rank)
        was = dict(zip((genome.id for genome in old), species, strict=False))
        now = dict(zip((it.id for it in references), species[len(old) :], strict=True))
        relabelled = {id for id in now if was.get(id, now[id]) != now[id]}
        new = [it for it in references if it.id not in was]
        new += self._changed([it for it in references if it.id in was], relabelled)
        held = ((was[g.id], g.bases, draft.shards_held[g.serial]) for g in old)
        homes = place(draft.manifest.shards, held, ((now[it.id], size_of(it)) for it in new))
        check_room(draft.shop.method, (homes[it] for it in (was | now).values() if it in homes))
        new.sort(key=lambda it: (tree.nodes[now[it.id]], it.id))
        return [(it, homes[now[it.id]]) for it in new]

    def _changed(self, known: Sequence[Reference], relabelled: set[str]) -> list[Reference]:
        """Of the references whose id is known, those that bring other sequence."""
        draft, changed = self._draft, []
        digest = functools.partial(digest_of, method=draft.shop.method)
        digests = map_references(digest, known, draft.shop.resources.threads)
        for reference, found in zip(known, digests, strict=True):
            genome = draft.genomes[reference.id]
            if isinstance(found, InputError):
                self._problems.append(problem_with(reference, found))
            elif found == genome.digest and genome.id not in relabelled:
                draft.skipped.append((genome.id, "is already in the database"))
            elif not self._admission.replace:
                other = "another species" if found == genome.digest else "other sequence"
                what = f"{genome.id} is in the database with {other}; --replace replaces it"
                self._problems.append(problem_with(reference, what))
            elif found == genome.digest:
                provenance = reference.provenance._asdict()
                draft.genomes[genome.id] = genome._replace(label=reference.label, **provenance)
            else:
                changed.append(reference)
        return changed

    def index(self, only_shard: int | None = None) -> None:
        draft, indexer = self._draft, Indexer(self._draft.shop, self._problems)
        placed = [(it, shard) for it, shard in self.placed if only_shard in (None, shard)]
        indexer.index(placed)
        if self._problems:
            raise InputError.listing(self._problems)
        draft.segments += indexer.segments
        genomes = []
        for (id, label, _, _, provenance, _), shard in placed:
            digest, bases, total, serial = indexer.contents[id]
            draft.shards_held[serial] = shard
            if bases:
                genomes.append(Genome(id, digest, 0, label, bases, total, serial, *provenance))
            else:
                draft.genomes.pop(id, None)
                draft.skipped.append((id, f"has no record that {draft.shop.method.name} keeps"))
        draft.admit(genomes, skip_duplicates=self._admission.skip_duplicates)
