"""Batches of calls as frames, for the spool and the evidence file."""

import os
from collections.abc import Sequence

import numpy as np

from taxobayes.core.batch import Heads
from taxobayes.core.scores import Called, Calls, Rule
from taxobayes.sample.frames import from_frame, to_frame

_PASSING = ("key_starts", "keys", "held")  # only the survey needs these


def pack(called: Called, rule: Rule) -> bytes:
    heads, calls = called
    left_out = _PASSING if rule.details or not calls.held.size else (*_PASSING, "scores")
    arrays = {
        name: array
        for name, array in calls._asdict().items()
        if name not in left_out and (array.size or name not in Calls._field_defaults)
    }
    return to_frame({**arrays, **heads._replace(mates=np.array([heads.mates]))._asdict()})  # type: ignore[arg-type]


def read_batch(descriptor: int, offsets: Sequence[int], index: int) -> Called:
    start, end = offsets[index : index + 2]
    arrays = from_frame(os.pread(descriptor, end - start, start))
    ids, id_starts, lengths, mates = (arrays.pop(name) for name in Heads._fields)
    arrays.setdefault("scores", np.zeros(0))
    return Called(Heads(ids, id_starts, lengths, int(mates[0])), Calls(**arrays))
