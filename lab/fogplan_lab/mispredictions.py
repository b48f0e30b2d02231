"""Words a step's divergences so that they point to the part of a world file that is wrong."""

import re
from typing import Any

from fogplan.expectation import primitive_of, rules_applied
from fogplan_core.belief import Belief
from fogplan_core.belief.ledger import DivergenceKind, Ledger
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.planning import Decision
from fogplan_core.world.actions import TOGGLE
from fogplan_core.world.tiles import NOTHING

POSE_SLIP_PREFIX = "pose: "
_CELL = re.compile(r"\(-?\d+, -?\d+\)")
_ABOUT_RULES = DivergenceKind.BLOCKED_TRANSITION, DivergenceKind.CHANGED_EFFECT


def mispredictions_in(decision: Decision, expert: Any, action: int) -> list[str]:
    """A text for each of the decision's divergences, which followed `action`.

    The texts have no coordinates, so that one mistake reads the same in every episode.
    """
    texts = []
    for kind, _, _, detail in decision.divergences:
        text = POSE_SLIP_PREFIX * (kind == DivergenceKind.POSE_SLIP) + _CELL.sub("(x, y)", detail)
        if kind in _ABOUT_RULES and (belief := getattr(expert, "belief", None)):
            text += _circumstances(belief, action, kind == DivergenceKind.BLOCKED_TRANSITION)
        texts.append(text)
    return texts


def _circumstances(belief: Belief, action: int, has_failed: bool) -> str:
    """The tool of a toggle and, for an action that did nothing, the declared rule by which it should work."""
    primitive, text = primitive_of(belief, action), ""
    if primitive == TOGGLE:
        held = compiled_world_of(belief).legend.name(belief.hand)
        text = f", with {'nothing' if belief.hand == NOTHING else f'the {held}'} in hand"
    if has_failed and primitive is not None and belief.world.declared.rules:
        # The action changed nothing, so the belief after it serves to predict it.
        rules = rules_applied(belief._replace(ledger=Ledger()), primitive)
        text += "".join(
            f"; the world says: {rule}" for rule, _ in rules if rule in belief.world.declared.rules
        )
    return text
