"""Several samples at once, since no one file or sample step can keep many threads busy."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

from taxobayes.coordinator.coordinator import Job
from taxobayes.coordinator.results import Run, Summary, write_results
from taxobayes.core.errors import InputError
from taxobayes.sequences.samples import Sample
from taxobayes.sequences.streams import is_file

Jobs = Callable[[Sample, int], Iterable[Job]]  # a sample's, for so many threads

LEAST_BYTES = 1 << 20  # a smaller sample's time goes on Python, which threads cannot share
_ROUNDS = 4  # samples for each thread, from which on it matters little who ends last


def _lanes_for(samples: Iterable[Sample], threads: int) -> int:
    """No more than would end together with the largest sample. Pipes keep their turns."""
    runs = [sample.runs for sample in samples]
    if not all(is_file(path) for own in runs for files in own for path in files.paths):
        return 1
    sizes = [sum(files.size for files in own) for own in runs]
    if (largest := max(sizes, default=0)) < LEAST_BYTES:
        return 1
    equals = round(sum(sizes) / largest)
    return threads if equals >= _ROUNDS * threads else max(1, min(threads // 2, equals))


def write_samples(
    run: Run, samples: Mapping[Path, Sample], jobs: Jobs
) -> Iterator[Summary | InputError]:
    """Writes each sample under its prefix. Gives, in order, its summary or what is wrong."""

    def write(run: Run, prefix: Path) -> Summary | InputError:
        try:
            return write_results(run, samples[prefix], jobs(samples[prefix], run.threads), prefix)
        except InputError as error:
            return error

    lanes, stopped = _lanes_for(samples.values(), run.threads), threading.Event()
    if lanes == 1:
        yield from (write(run, prefix) for prefix in samples)
        return

    def go_on(stage: str, done: int, total: int) -> None:
        if stopped.is_set():
            raise CancelledError

    share = run._replace(threads=run.threads // lanes, progress=go_on)
    pool = ThreadPoolExecutor(lanes)
    try:
        for done, future in enumerate([pool.submit(write, share, prefix) for prefix in samples]):
            run.progress("Classifying the samples", done, len(samples))
            yield future.result()
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
