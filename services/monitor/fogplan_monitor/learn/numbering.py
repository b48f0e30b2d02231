"""Learns what each of the environment's action numbers does, from steps that the caller chose."""

from collections import Counter

from fogplan_core.belief.ledger import Confusion
from fogplan_core.limits import MAX_STEP
from fogplan_core.world.actions import DONE, PRIMITIVE_NAMES, PRIMITIVES
from fogplan_monitor.inquiry import CHANGED_EFFECT, Inquiry
from fogplan_monitor.localise.placing import Move

_SPARE = ("drop", "done", "nothing")


def identify_action(inquiry: Inquiry) -> Move | None:
    """Only an action that visibly did something is evidence: any may have come to nothing."""
    number, lore, actions = inquiry.seen.number, inquiry.ledger.lore, list(inquiry.physics.actions)
    if not (inquiry.experiment and inquiry.seen.unadvised and 0 <= number < len(actions)):
        return None
    if inquiry.shows(idle := inquiry.predict(DONE)):
        return Move(idle.pose, DONE, inquiry.fit_of(idle), 0, explained=True)
    fitting = [each for each in range(PRIMITIVES) if each != DONE and inquiry.shows(inquiry.predict(each))]
    counts = Counter({(each.number, each.primitive): each.times for each in lore.confusions})
    counts.update((number, each) for each in fitting)
    current = PRIMITIVE_NAMES.index(actions[number]) if actions[number] in PRIMITIVE_NAMES else DONE
    best = max((current, *range(PRIMITIVES)), key=lambda each: counts[number, each])
    if best != current:
        # The number that had this name, unless it has earned it, takes the one that is now free.
        for other, name in enumerate(actions):
            if name == PRIMITIVE_NAMES[best] and not counts[other, best]:
                actions[other] = actions[number]
        actions[number] = PRIMITIVE_NAMES[best]
        _guess_the_rest(actions, {number for number, _ in counts})
        inquiry.diverge(
            CHANGED_EFFECT, inquiry.belief.pose[:2], f"learned that action {number} is {actions[number]}"
        )
    confusions = tuple(Confusion(*key, min(times, MAX_STEP)) for key, times in sorted(counts.items()))
    changed = tuple(actions) if tuple(actions) != inquiry.belief.world.parts.actions else ()
    inquiry.ledger = inquiry.ledger._replace(lore=lore._replace(confusions=confusions, actions=changed))  # type: ignore[arg-type]
    if fitting:
        done = best if best in fitting else fitting[0]
        outcome = inquiry.predict(done)
        return Move(outcome.pose, done, inquiry.fit_of(outcome), 0, explained=True)
    return None


def _guess_the_rest(actions: list[str], proven: set[int]) -> None:
    """No plan tries an action that has no number, so the most useful names go to those still in doubt."""
    for name in ("toggle", "pickup"):
        spare = (each for each, was in enumerate(actions) if each not in proven and was in _SPARE)
        if name not in actions and (number := max(spare, default=None)) is not None:
            actions[number] = name
