"""The label audit: a verdict on each reference, and on the support of each class."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from taxobayes.audit.genome_labels import check_genomes
from taxobayes.audit.holders import keeps_sequences
from taxobayes.audit.judgements import CONFIRMED, OUTLIER, VERDICTS, Judgements
from taxobayes.audit.transitions import common_ancestors, main_rank
from taxobayes.core.progress import Progress
from taxobayes.core.resources import Resources
from taxobayes.database.catalogue import Catalogue
from taxobayes.database.snapshot import Snapshot


class LabelCheck(NamedTuple):
    id: str
    verdict: str  # one of VERDICTS
    taxid: int
    name: str
    label_status: str
    kin: str  # the lowest clade of the label with other references, against which it was checked
    kin_support: float  # containment for genomes, and bootstrap confidence for `rdp`
    rival_taxid: int  # the best class outside that clade, or 0
    rival_name: str
    rival_support: float
    ancestor_rank: str  # the lowest main rank that the label and the rival share


class ClassSupport(NamedTuple):
    taxid: int
    name: str
    support: str  # none, single, weak or good
    references: int
    distinct: int  # sequences among those that are not doubtful
    confirmed: int
    doubtful: int


class LabelAudit(NamedTuple):
    version: str
    references: list[LabelCheck]  # the most doubtful first
    classes: list[ClassSupport]  # the least supported first

    @property
    def doubtful(self) -> list[LabelCheck]:
        return [it for it in self.references if it.verdict in VERDICTS[: OUTLIER + 1]]


def _references(catalogue: Catalogue, found: Judgements) -> list[LabelCheck]:
    tree, checks = catalogue.tree, []
    ancestors = common_ancestors(tree, catalogue.nodes, found.rivals)
    for row in np.lexsort((found.support - found.rival_support, found.verdicts)).tolist():
        genome, label = catalogue.genomes[row], tree.taxa[catalogue.nodes[row]]
        rival = tree.taxa[found.rivals[row]] if found.rivals[row] >= 0 else None
        checks.append(
            LabelCheck(
                genome.id,
                VERDICTS[found.verdicts[row]],
                label.taxid,
                label.name,
                genome.label_status,
                tree.taxa[found.kin[row]].name,
                round(float(found.support[row]), 3),
                rival.taxid if rival else 0,
                rival.name if rival else "",
                round(float(found.rival_support[row]), 3),
                main_rank(tree, ancestors[row]) if rival else "",
            )
        )
    return checks


def _classes(catalogue: Catalogue, found: Judgements, least: int) -> list[ClassSupport]:
    members = defaultdict(list)
    for genome, verdict in zip(catalogue.genomes, found.verdicts.tolist(), strict=True):
        members[catalogue.tree.nodes[genome.species]].append((genome.digest, verdict))
    classes = []
    for node, own in sorted(members.items()):
        distinct = len({digest for digest, verdict in own if verdict > OUTLIER})
        confirmed = sum(verdict == CONFIRMED for _, verdict in own)
        doubtful = sum(verdict <= OUTLIER for _, verdict in own)
        support = "good" if distinct >= least else ("none", "single", "weak")[min(distinct, 2)]
        taxon = catalogue.tree.taxa[node]
        classes.append(
            ClassSupport(taxon.taxid, taxon.name, support, len(own), distinct, confirmed, doubtful)
        )
    return sorted(classes, key=lambda it: it.distinct)


def check_labels(
    snapshot: Snapshot, min_references: int, resources: Resources, progress: Progress
) -> LabelAudit:
    catalogue = snapshot.catalogue
    if not catalogue.genomes:
        return LabelAudit(snapshot.version, [], [])
    if keeps_sequences(snapshot):
        from taxobayes.audit.marker_labels import check_markers

        found = check_markers(snapshot, resources, progress)
    else:
        found = check_genomes(snapshot, resources, progress)
    classes = _classes(catalogue, found, min_references)
    return LabelAudit(snapshot.version, _references(catalogue, found), classes)
