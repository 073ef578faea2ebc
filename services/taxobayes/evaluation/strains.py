"""The framework of Lu et al. 2024: reads of held-out strains and negatives, over a threshold."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from taxobayes.core.errors import UsageError
from taxobayes.evaluation.collection import Collection
from taxobayes.evaluation.lab import Lab
from taxobayes.evaluation.samples import Design, decoys_of, negatives_of, origins_of
from taxobayes.evaluation.scoring import ratio
from taxobayes.evaluation.tables import Row
from taxobayes.methods.method import Method

# A method's first of these is the threshold that is swept by default.
_SWEEPS = {
    "mu": (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7),
    "min_log_odds": (-0.1, 0.0, 0.05, 0.1, 0.2, 0.3, 0.5),
    "min_confidence": (0.0, 0.3, 0.5, 0.7, 0.8, 0.9),
}


class Sweep(NamedTuple):
    option: str
    values: list[float]
    per_read: bool

    @classmethod
    def of(cls, method: Method, given: Mapping[str, Sequence[float]], *, per_read: bool) -> "Sweep":
        """The one threshold that has values in `given`, or the method's own. Checks the values."""
        named = {option: values for option, values in given.items() if values}
        if len(named) > 1:
            raise UsageError("sweep one threshold at a time")
        option = next(iter(named), None) or next(it for it in _SWEEPS if it in method.options)
        usual = {*_SWEEPS[option], getattr(method.rule, option)} - {None}
        values = sorted(set(named.get(option, usual)))
        for value in values:
            method.rule_with(**{option: value})
        return cls(option, values, per_read)


class Holdout(NamedTuple):
    share: float
    negatives: Sequence[Path]  # FASTA files; with none, decoys stand in


def strain_rows(
    lab: Lab, collection: Collection, method: Method, design: Design, split: Holdout, sweep: Sweep
) -> Iterator[Row]:
    held = collection.held_out_strains(split.share, design.seed)
    positives = origins_of(collection, held)
    negatives = negatives_of(split.negatives) or decoys_of(positives)
    test = lab.simulate("test", positives + negatives, design)
    database = lab.build("db", method, collection.training(~held))
    runs = [(kind, value) for kind in design.kinds for value in sweep.values]
    for done, (kind, value) in enumerate(runs):
        lab.progress("Classifying", done, len(runs))
        options = {sweep.option: value, "per_read": sweep.per_read}
        for rank, tally in lab.score(database, collection, test, kind, options).items():
            yield {
                "kind": kind,
                sweep.option: value,
                "rank": rank,
                "reads": tally.positives,
                "called": tally.called,
                "right": tally.right,
                "precision": tally.precision,
                "recall": tally.recall,
                "f1": tally.f1,
                "negatives": tally.negatives,
                "negatives_called": tally.negatives_called,
                "false_positive_rate": ratio(tally.negatives_called, tally.negatives),
            }
