"""What the sample step learnt of a sample, and the final calls that follow from it."""

import functools

import numpy as np

from taxobayes.core.arrays import Array
from taxobayes.core.scores import Called, Rule
from taxobayes.methods.minimizer.mixture import Mixture, prior_of
from taxobayes.methods.minimizer.posterior import LEVELS, Prior, resolve
from taxobayes.sample.confidence import confident
from taxobayes.sample.support import Support
from taxobayes.taxonomy.tree import Tree


class Findings:
    def __init__(self, tree: Tree, mixture: Mixture, support: Support) -> None:
        self._tree, self.mixture, self.support = tree, mixture, support

    @functools.cached_property
    def prior(self) -> Prior:
        return prior_of(self.mixture, self._tree)

    def arrays(self) -> dict[str, Array]:
        fields = self.mixture._asdict().items()
        return {f"mixture_{name}": np.ravel(it) for name, it in fields} | self.support._asdict()

    @classmethod
    def from_arrays(cls, tree: Tree, arrays: dict[str, Array]) -> "Findings":
        *columns, ceiling, unmatched = (arrays[f"mixture_{name}"] for name in Mixture._fields)
        mixture = Mixture._make([*columns, ceiling.item(), unmatched.item()])
        mixture = mixture._replace(relatives=mixture.relatives.reshape(-1, LEVELS))
        return cls(tree, mixture, Support._make(arrays[name] for name in Support._fields))


def final_calls(called: Called, tree: Tree, rule: Rule, findings: Findings | None) -> Called:
    """Calls in the light of the whole sample, if there was a sample step, and of the threshold."""
    heads, calls = called
    if findings:
        ladder = rule.details or rule.min_confidence > 0
        calls = resolve(calls, tree, findings.prior, ladder=ladder)
    return Called(heads, confident(calls, tree.parents, rule.min_confidence))
