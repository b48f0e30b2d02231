"""Decides what an agent does after a misprediction that a wrong `encoding` may have caused.

A probe is an action taken to tell layouts apart. `LayoutFit` defines contradictions and misfires.
"""

from collections.abc import Sequence
from typing import NamedTuple

from fogplan.layout.evidence import Evidence, Walk
from fogplan.layout.search import Candidate, best_layouts, encoding_line, fit_of, retested
from fogplan_core.world.actions import COMPASS, DROP, FORWARD, LEFT, RIGHT
from fogplan_core.world.model import World
from fogplan_core.world.rows import Encoding
from fogplan_core.world.tables import ANY, ENDS, MAY_MOVE, MOVES, PLAIN, UNDESCRIBED, USEFUL, WALKABLE
from fogplan_core.world.tiles import UNSEEN

# Probing ends once the best rival layout has explained `_MOVES` moves, or after `_PROBES` probes.
_MOVES, _PROBES = 4, 24
_BOTH_AXES = 0b11
_LEARN = "`fogplan learn` tests the layouts on more steps, and writes the best"
CONTRADICTED = "the observations contradict the world's `encoding`"
UNEXPLAINED = f"{CONTRADICTED}, if no rule is missing; {_LEARN}"


class Doubt(NamedTuple):
    """The state of a layout test, which runs while another layout explains the steps better."""

    walk: Walk
    probes: int  # actions that were taken to tell the layouts apart
    action: int | None  # the next such action; None once the agent abstains
    reason: str
    rivals: Sequence[Encoding] = ()  # that explain every step, the nearest first


# In place of a doubt that probes could not settle. The agent goes on as planned, and probes no more.
UNDECIDED = Doubt((), 0, None, "")


def examine(
    world: World, walk: Walk, probes: int = 0, standing: Sequence[Encoding] = (), own: Candidate | None = None
) -> Doubt | None:
    """The next probe, an abstention or UNDECIDED; None if no rival layout explains every step.

    `standing` has the rivals that explained all but the last step, and `own` the fit of the world's own
    layout, if those are known.
    """
    evidence = Evidence([walk])
    own = own or fit_of(world, evidence)
    fit, encoding, drop = own.fit, own.encoding, own.test.compiled.tables.numbers[DROP]
    if fit.has_lost_object and not fit.has_shown_hand and drop != ANY:
        return Doubt(walk, probes + 1, drop, "drop what was picked up, to test whether the hand shows")
    if not fit.contradictions + fit.misfires:
        return None
    if is_confirmed(own):
        other = encoding._replace(hand=not encoding.hand)
        rivals = [Candidate(other, own.test.fit(other, 0), own.test)]
    elif standing:
        rivals = retested(world, evidence, standing)
    elif fit.contradictions or probes or _has_suspect_misfires(own, walk):
        rivals = best_layouts(world, evidence, 0)
    else:
        return None
    rivals = [each for each in rivals if not each.fit.contradictions + each.fit.misfires]
    if not rivals:
        return None
    is_settled = rivals[0].fit.moves >= _MOVES if fit.contradictions else fit.axes == _BOTH_AXES
    is_open = len(rivals) > 1 and probes < _PROBES and not is_settled
    action = _probe([own, *rivals], walk) if is_open else None
    if action is not None:
        reason = "test the layout, since a step contradicts the `encoding`"
        return Doubt(walk, probes + 1, action, reason, [each.encoding for each in rivals])
    if not fit.contradictions:
        return UNDECIDED  # such as a mirrored map and swapped turns, which the monitor learns
    first = rivals[0].encoding
    others = [each.encoding for each in rivals if each.encoding.axes != first.axes]
    lines = ", or if that fails ".join(encoding_line(world, each) for each in (first, *others[:1]))
    return Doubt(walk, probes, None, f"{CONTRADICTED}; give it {lines}. {_LEARN}")


def is_confirmed(own: Candidate) -> bool:
    """Whether the steps have shown a layout's geometry to be right, whatever else has happened."""
    fit = own.fit
    return fit.moves > 0 and fit.turns > 0 and (fit.turns_with_agent or fit.axes == _BOTH_AXES)


def is_contradicted(own: Candidate) -> bool:
    """Whether the steps contradict a layout, and have not confirmed it."""
    return own.fit.contradictions > 0 and not is_confirmed(own)


def advice_on_refusal(world: World, walk: Walk) -> str:
    """What to add to the error for the last step's image; empty if no other layout reads it."""
    evidence = Evidence([walk])
    if not fit_of(world, evidence).fit.contradictions:
        return ""
    best = best_layouts(world, evidence, 0, moves_agent=False) or best_layouts(world, evidence, 0)
    if not best:
        return ""
    return f". The nearest layout that fits so far is {encoding_line(world, best[0].encoding)}; {_LEARN}"


def _has_suspect_misfires(own: Candidate, walk: Walk) -> bool:
    """Whether a view that does not turn has shown a turn the wrong way, or several moves that failed.

    Wrongly numbered directions cause both. In an egocentric view, they cause a contradiction instead.
    """
    numbers, fit = own.test.compiled.tables.numbers, own.fit
    is_turn = walk[-1].action in (numbers[LEFT], numbers[RIGHT])
    has_turned = len(walk) > 1 and walk[-1].direction != walk[-2].direction
    return not fit.turns_with_agent and (
        fit.misfires > 1 or (is_turn and (has_turned or walk[-1].direction < 0))
    )


def _probe(candidates: list[Candidate], walk: Walk) -> int | None:
    """An action that is safe under every layout: a step if it may move the agent, and else a turn.

    It does not repeat the last action, if another will do.
    """
    numbers, safe = candidates[0].test.compiled.tables.numbers, []
    compass = [COMPASS + (len(walk) + offset) % 4 for offset in range(4)]
    for move in (FORWARD, *compass):
        traits = [_traits_ahead(each, move) for each in candidates]
        if all(map(_is_harmless, traits)) and any(each & PLAIN for each in traits[1:]):
            safe.append(move)
    actions = [numbers[each] for each in (*safe, LEFT, RIGHT) if numbers[each] != ANY]
    is_repeated = len(actions) > 1 and actions[0] == walk[-1].action != numbers[LEFT]
    return actions[is_repeated] if actions else None


def _is_harmless(traits: int) -> bool:
    """Whether a step towards a tile enters plain ground or does nothing."""
    is_eventful = traits & (ENDS | MOVES | MAY_MOVE | UNDESCRIBED | USEFUL)
    return bool(traits and not is_eventful and (traits & PLAIN or not traits & WALKABLE))


def _traits_ahead(candidate: Candidate, move: int) -> int:
    """The traits of the tile that a move would enter; none if it is unseen."""
    fit = candidate.fit
    tile = fit.neighbours[0 if move == FORWARD else (move - COMPASS - fit.heading) % 4]
    return 0 if tile == UNSEEN else candidate.test.compiled.tables.traits[tile]
