"""The benchmarks' instruments: grown genomes and the costs of a process."""

import itertools
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import taxobayes
from benchmarks import grow, timing

DEMO = Path(taxobayes.__file__).parent / "demo_data"
needs_time = pytest.mark.skipif(not shutil.which("time"), reason="needs GNU time")


@pytest.fixture
def yardstick(tmp_path):
    folder = shutil.copytree(DEMO, tmp_path / "yardstick")
    (folder / "genomes.tsv").rename(folder / "references.tsv")
    return folder


def genes(codes):
    return codes[: codes.size // grow.GENE * grow.GENE].reshape(-1, grow.GENE)


def test_species_are_at_least_a_tenth_apart(yardstick):
    grower = grow.Grower(yardstick, shortest=40_000)
    strains = [grower.new_species(1)[0]._replace(number=0) for _ in range(30)]
    founder = strains[0].species.founder
    line = [grower.sequence(s) for s in strains if s.species.founder == founder]
    assert len(line) > 3
    for a, b in itertools.combinations([grow.read_codes(founder.path), *line], 2):
        assert (a != b).mean() >= 0.1


def test_strains_are_close_and_differ_in_genes(yardstick):
    grower = grow.Grower(yardstick, shortest=40_000)
    strains = grower.new_species(2000)[::200]
    unshared = 0
    for a, b in itertools.combinations([genes(grower.sequence(s)) for s in strains], 2):
        nearest = (a[:, None] != b).mean(axis=2).min(axis=1)
        assert 0.001 <= nearest[nearest < 0.1].mean() <= 0.01
        unshared += (nearest >= 0.1).sum()
    assert unshared


def test_a_batch_does_not_depend_on_earlier_ones(yardstick, tmp_path):
    whole, part = (grow.Grower(yardstick, shortest=40_000) for _ in range(2))
    strains = whole.plan(1e6)
    written = whole.write_genomes(strains, tmp_path / "genomes")
    assert np.array_equal(grow.read_codes(written[-1].path), part.sequence(part.plan(1e6)[-1]))
    assert list(itertools.chain(*grow.batches(strains, 2e5))) == strains


@needs_time
def test_peak_memory_is_the_childs_own():
    held = np.ones(200_000_000, np.uint8)
    cost = timing.measure([sys.executable, "-c", "b'x' * 50_000_000"])
    assert 50e6 < cost.memory < held.nbytes


@needs_time
def test_a_failed_run_is_never_a_timing():
    with pytest.raises(SystemExit, match="exit status 3"):
        timing.measure([sys.executable, "-c", "raise SystemExit(3)"])
