"""What each verb means: the actions that may meet it, and what must then hold."""

from typing import NamedTuple

from fogplan_core.goal import task
from fogplan_core.goal.algebra import Verb
from fogplan_core.goal.purpose import Purpose
from fogplan_core.goal.task import ANY_ACTION
from fogplan_core.world.actions import DONE, DROP, FORWARD, TOGGLE
from fogplan_core.world.tables import BUMP, ENTER, LIFT, SHUT, TOGGLE_IT, WINS


class Meaning(NamedTuple):
    actions: int
    predicate_kind: int
    purpose: Purpose
    loses: int = 0
    gains: int = 0
    flags: int = 0


_INTERACTIONS = ANY_ACTION & ~(1 << DONE)  # a rule may give any of them an effect

MEANINGS = {
    Verb.REACH: Meaning(ANY_ACTION, task.UNDERFOOT, Purpose.REACH),
    Verb.FACE: Meaning(ANY_ACTION, task.IN_FRONT, Purpose.FACE),
    Verb.MATCH: Meaning(ANY_ACTION, task.IN_FRONT, Purpose.FACE, flags=task.MATCHES),
    Verb.NEAR: Meaning(ANY_ACTION, task.AROUND, Purpose.FACE),
    Verb.HOLD: Meaning(_INTERACTIONS, task.TAKEN, Purpose.HOLD),
    Verb.OPEN: Meaning(_INTERACTIONS, task.CHANGED, Purpose.OPEN, loses=SHUT),
    Verb.CLOSE: Meaning(_INTERACTIONS, task.CHANGED, Purpose.CLOSE, gains=SHUT),
    Verb.PLACE: Meaning(_INTERACTIONS, task.PUT, Purpose.PLACE),
    Verb.DROP: Meaning(1 << DROP, task.PUT, Purpose.PLACE),
    Verb.PASS: Meaning(1 << FORWARD, task.PASSED, Purpose.REACH),
    Verb.TOGGLE: Meaning(1 << TOGGLE, task.ACTED_ON, Purpose.USE),
    Verb.WIN: Meaning(_INTERACTIONS, task.FLAGGED, Purpose.USE, gains=WINS),
}

# The events that a clause under `never` rules out.
FORBIDS = {
    **dict.fromkeys((Verb.REACH, Verb.PASS), 1 << ENTER | 1 << BUMP),
    **dict.fromkeys((Verb.OPEN, Verb.CLOSE, Verb.TOGGLE), 1 << TOGGLE_IT),
    Verb.HOLD: 1 << LIFT,
}
