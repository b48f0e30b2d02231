"""Converts between a `Belief` and its two parts: packed bytes that kernels copy, and a `Context`.

The bytes are the `State`, the rows of each list, a word for each cell, the tiles, and the plan in reverse.
A cell's word is the step that last showed it plus one, times two, plus one if its object is in `handled`.
"""

import struct

import numpy as np

from fogplan_core.belief.context import Context
from fogplan_core.belief.layout import WORD_BYTES
from fogplan_core.belief.ledger import BlindRun
from fogplan_core.belief.records import BLIND_RUN_LAYOUT, STATE_LAYOUT, BlindRunRecord, State
from fogplan_core.belief.value import Belief

_WORD_COUNT = State.size() // WORD_BYTES
_WORDS = struct.Struct(f"<{_WORD_COUNT}i")
_WIDTH, _HEIGHT, _LEFT, _TOP, _PLAN_LENGTH = (
    State.offset_of(*path) // WORD_BYTES
    for path in (["width"], ["height"], ["left"], ["top"], ["plan_header", "length"])
)


def packed(belief: Belief) -> bytes:
    """The belief's packed bytes. They are not checked until a batch loads them."""
    chart, actions, words, lists = belief.chart, belief.plan.actions, [0] * _WORD_COUNT, list[bytes]()
    STATE_LAYOUT.write(belief, words, lists)
    BLIND_RUN_LAYOUT.write(belief.ledger.blind_run, words, lists)
    (words[_WIDTH], words[_HEIGHT]), words[_PLAN_LENGTH] = chart.tiles.shape, len(actions)
    cells = (chart.seen_at + 1).astype("<u4") << 1
    for x, y in chart.handled:
        cells[x - chart.left, y - chart.top] |= 1
    return b"".join((_WORDS.pack(*words), *lists, cells.tobytes(), chart.tiles.tobytes(), actions[::-1]))


def belief_of(data: bytes, context: Context) -> Belief:
    """The inverse of `packed` and `context_of`, for bytes that are known to be valid."""
    words, at, lists = _WORDS.unpack_from(data), _WORDS.size, {}
    for each in STATE_LAYOUT.lists:
        if size := words[each.count_word] * each.row.size:
            lists[each.name], at = each.unpack(data[at : at + size]), at + size
    shape = words[_WIDTH], words[_HEIGHT]
    cells = np.ndarray(shape, "<u4", data, at)
    custom = context._asdict()
    custom["tiles"] = np.ndarray(shape, np.uint8, data, at + cells.nbytes).copy()
    custom["seen_at"] = (cells >> 1).view(np.int32) - 1
    custom["actions"] = data[at + cells.nbytes + cells.size :][::-1]
    custom["handled"] = ()
    if any(clause.count != 1 for clause in context.goal.clauses):
        places = np.argwhere(cells & 1).tolist()
        custom["handled"] = tuple((i + words[_LEFT], j + words[_TOP]) for i, j in places)
    if run := BLIND_RUN_LAYOUT.read(words, lists, custom):
        custom["ledger"] = context.ledger._replace(blind_run=run)
    belief: Belief = STATE_LAYOUT.read(words, lists, custom)
    return belief


def blind_run_record(run: BlindRun | None) -> BlindRunRecord:
    return BlindRunRecord(**run._asdict()) if run else BlindRunRecord()


def blind_run_of(record: BlindRunRecord) -> BlindRun | None:
    return BlindRun(**{name: getattr(record, name) for name in BlindRun._fields}) if record.length else None
