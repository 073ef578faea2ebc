"""One sample's profile under successive versions of a database."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from taxobayes.core.arrays import F64
from taxobayes.evaluation.lab import Lab
from taxobayes.evaluation.tables import Row
from taxobayes.reports.matrix import Matrix, bray_curtis
from taxobayes.reports.profile import Profile, chosen_rank, joined_tree
from taxobayes.sequences.reads import ReadFiles
from taxobayes.taxonomy.tree import Tree


class Drift(NamedTuple):
    names: list[str]  # of the versions, oldest first
    rank: str
    tree: Tree
    profiles: list[Profile]
    matrix: Matrix
    distances: F64

    @classmethod
    def of(
        cls, lab: Lab, versions: Mapping[str, str], files: ReadFiles, rank: str | None
    ) -> "Drift":
        """`versions` gives each name's FOLDER@VERSION, oldest first."""
        trees: list[Tree] = []
        profiles: list[Profile] = []
        for done, location in enumerate([*versions.values()][::-1]):  # the latest names the taxa
            lab.progress("Classifying under each version", done, len(versions))
            result = lab.result(location, files, {})
            trees.append(result.tree)
            profiles.insert(0, Profile.of(result, chosen_rank(trees[0], rank)))
        tree, rank = joined_tree(trees), chosen_rank(trees[0], rank)
        matrix = Matrix.of(tree, profiles)
        return cls(list(versions), rank, tree, profiles, matrix, bray_curtis(matrix))

    def rows(self) -> Iterator[Row]:
        for at, (name, profile) in enumerate(zip(self.names, self.profiles, strict=True)):
            yield {
                "name": name,
                "version": profile.version,
                "reads": profile.record["totals"]["reads"],
                "classified": profile.record["totals"]["classified"],
                "taxa": int(self.matrix.starts[at + 1] - self.matrix.starts[at]),
                "distance_to_previous": float(self.distances[at, at - 1]) if at else None,
                "distance_to_latest": float(self.distances[at, -1]),
            }
