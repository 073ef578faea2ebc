"""What the sample step learnt of a sample, and the final calls that follow from it."""

from typing import NamedTuple

from taxobayes.core.arrays import F64, I32, I64, Array, Bools
from taxobayes.core.scores import Calls, Rule
from taxobayes.methods.minimizer.posterior import Prior, resolve
from taxobayes.sample.confidence import confident
from taxobayes.taxonomy.tree import Tree


class Support(NamedTuple):
    """For each species that some read matched best, the evidence of those reads."""

    species: I32  # rising
    distinct: I64  # minimizers of the species seen
    expected: I64  # had the reads come from all over its genome
    identity: F64  # to its references, with sequencing error taken out
    relative: Bools  # whether the reads are likely from a species that the database lacks


class Findings(NamedTuple):
    prior: Prior
    support: Support

    def arrays(self) -> dict[str, Array]:
        flat = {name: array.ravel() for name, array in self.prior._asdict().items()}
        return flat | self.support._asdict()

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array]) -> "Findings":
        return cls(
            Prior(*(arrays[name] for name in Prior._fields)),
            Support(*(arrays[name] for name in Support._fields)),
        )


def final_calls(calls: Calls, tree: Tree, rule: Rule, findings: Findings | None) -> Calls:
    """Calls in the light of the whole sample, if there was a sample step, and of the threshold."""
    if findings:
        ladder = rule.details or rule.min_confidence > 0
        calls = resolve(calls, tree, findings.prior, ladder=ladder)
    return confident(calls, tree.parents, rule.min_confidence)
