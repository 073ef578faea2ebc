"""Times the nbc method at k = 15 beside Kraken 2 on the yardstick, and prints a Markdown table."""

import tempfile
from pathlib import Path

from benchmarks import timing
from benchmarks.versus_kraken2 import READS, Contest


def main() -> None:
    parser = timing.argument_parser(__doc__)
    parser.add_argument("--case", choices=("plain", "gzipped", "pairs", "long"), default="plain")
    parser.add_argument("--db", type=Path, help="a database of the nbc method; default: build one")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory(dir=args.scratch) as scratch:
        kraken2 = args.yardstick / "kraken2"
        contest = Contest(args.yardstick, Path(scratch), kraken2, args.threads, args.repeats)
        db = args.db or contest.built("nbc")
        result = contest.classify(db, [args.yardstick / name for name in READS[args.case]])
        columns = [f"{tool} {c}" for tool in ("Kraken 2", "nbc") for c in timing.COST_COLUMNS]
        timing.print_header("Case", *columns, "Times as fast", "nbc database MB")
        cells = *result.first.cells(), *result.second.cells(), f"{result.ratio:.2f}"
        timing.print_row(args.case, *cells, timing.megabytes(timing.bytes_in(db)))


if __name__ == "__main__":
    main()
