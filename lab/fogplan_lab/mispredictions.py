"""Words a step's divergences so that they point to the part of a world file that is wrong."""

import re
from typing import Any

from fogplan.expectation import primitive_of, rules_applied
from fogplan_core.belief import Belief
from fogplan_core.belief.ledger import DivergenceKind, Ledger
from fogplan_core.belief.value import compiled_world_of
from fogplan_core.planning import Decision
from fogplan_core.world.actions import TOGGLE
from fogplan_core.world.rows import Rule
from fogplan_core.world.tiles import NOTHING

POSE_SLIP_PREFIX = "pose: "
_MAX_QUOTED = 3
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
            text += "" if "holding" in detail else _tool_used(belief, action)
            has_failed = kind == DivergenceKind.BLOCKED_TRANSITION
            rules = _rules_relied_on(belief, action) if has_failed else _rules_corrected(belief, detail)
            text += "".join(f"; the world says: {rule}" for rule in rules[:_MAX_QUOTED])
        texts.append(text)
    return texts


def _tool_used(belief: Belief, action: int) -> str:
    if primitive_of(belief, action) != TOGGLE:
        return ""
    held = compiled_world_of(belief).legend.name(belief.hand)
    return f", with {'nothing' if belief.hand == NOTHING else f'the {held}'} in hand"


def _rules_relied_on(belief: Belief, action: int) -> list[Rule]:
    """The declared rules by which an action that did nothing should have worked."""
    primitive, declared = primitive_of(belief, action), belief.world.declared.rules
    if primitive is None or not declared:
        return []
    # The action changed nothing, so the belief after it serves to predict it.
    applied = rules_applied(belief._replace(ledger=Ledger()), primitive)
    return [rule for rule, _ in applied if rule in declared]


def _rules_corrected(belief: Belief, detail: str) -> list[Rule]:
    """The declared rules with the same event and type of tile as a learned rule that `detail` announces."""

    def trigger(rule: Rule) -> tuple[str, str]:
        return rule.on, belief.world.names.read(rule.tile).kind

    learned = {trigger(row) for row in belief.ledger.rules if isinstance(row, Rule) and str(row) in detail}
    return [rule for rule in belief.world.declared.rules if trigger(rule) in learned]
