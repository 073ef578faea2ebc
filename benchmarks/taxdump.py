"""A taxdump of the size of NCBI's, and the time that it takes to read, store and load."""

import argparse
import itertools
import random
import shutil
import tempfile
import time
from pathlib import Path

from taxobayes.taxonomy.taxdump import read_taxdump
from taxobayes.taxonomy.taxonomy import Taxonomy

NODES = 2_600_000
MERGED = 85_000
# Each rank's share of the nodes, roughly as in NCBI's taxonomy. A rank hangs from the one before.
_SHARES = {
    "phylum": 0.0002,
    "class": 0.0003,
    "order": 0.001,
    "family": 0.0045,
    "genus": 0.044,
    "species": 0.83,
    "strain": 0.12,
}
# The ten further fields of nodes.dmp, so that its lines are as long as the real ones.
_REST = "\t|\t".join(["XX", "1", "1", "1", "1", "5", "1", "1", "0", "code compliant"]) + "\t|\n"


def write_large_taxdump(small: Path, out: Path, nodes: int = NODES) -> None:
    """Writes the taxdump in the folder `small`, with seeded taxa added up to `nodes` in all."""
    known = read_taxdump(small)
    rng = random.Random(0)
    free = (taxid for taxid in itertools.count(2) if known.current(taxid) is None)
    count = nodes - len(known)
    taxids = list(itertools.islice(free, count + count * MERGED // NODES))
    rng.shuffle(taxids)
    live, retired = taxids[:count], taxids[count:]
    placed: list[tuple[int, int, str]] = []
    above = [1]
    for rank, share in _SHARES.items():
        size = count if rank == "strain" else max(1, int(share * count))
        level = live[len(placed) : len(placed) + size]
        placed += [(taxid, rng.choice(above), rank) for taxid in level]
        above = level
    placed.sort()
    out.mkdir(parents=True, exist_ok=True)
    (out / "merged.dmp").write_bytes(b"")
    for file in small.glob("*.dmp"):
        shutil.copyfile(file, out / file.name)
    with (out / "nodes.dmp").open("a") as file:
        file.writelines(f"{t}\t|\t{parent}\t|\t{rank}\t|\t{_REST}" for t, parent, rank in placed)
    with (out / "names.dmp").open("a") as file:
        for taxid, parent, _ in placed:
            name = f"Exemplum{parent} sp. {rng.getrandbits(24):X}"
            file.write(f"{taxid}\t|\t{name}\t|\t\t|\tscientific name\t|\n")
            if rng.random() < 0.65:
                file.write(f"{taxid}\t|\t{name} (Auctor et al., 1998)\t|\t\t|\tauthority\t|\n")
    with (out / "merged.dmp").open("a") as file:
        file.writelines(f"{taxid}\t|\t{rng.choice(live)}\t|\n" for taxid in sorted(retired))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=Path, help="a taxdump folder to grow")
    with tempfile.TemporaryDirectory() as scratch:
        large, stored = Path(scratch, "taxdump"), Path(scratch, "stored")
        write_large_taxdump(parser.parse_args().small, large)
        start = time.perf_counter()
        size = stored.write_bytes(read_taxdump(large).to_bytes())
        print(f"read and store: {time.perf_counter() - start:.2f} s, {size / 1e6:.0f} MB")
        data = stored.read_bytes()
        start = time.perf_counter()
        count = len(Taxonomy.from_bytes(data))
        print(f"load {count} taxa: {1000 * (time.perf_counter() - start):.2f} ms")


if __name__ == "__main__":
    main()
