"""Learns what each of the environment's action numbers does, from steps that the caller chose."""

from collections import Counter

from fogplan_core.belief.ledger import Confusion
from fogplan_core.limits import MAX_STEP
from fogplan_core.world.actions import DONE, PRIMITIVE_NAMES, PRIMITIVES
from fogplan_monitor.diagnosis import CHANGED_EFFECT, Diagnosis
from fogplan_monitor.placing import MoveHypothesis

_SPARE = ("drop", "done", "nothing")


def identify_action(diagnosis: Diagnosis) -> MoveHypothesis | None:
    """Work out which primitive an action number stands for, and return the move if the view tells.

    Only an action that visibly did something is evidence, since any may have no effect.
    """
    number, model, actions = (
        diagnosis.seen.number,
        diagnosis.ledger.model,
        list(diagnosis.compiled_world.actions),
    )
    if not (diagnosis.experiment and diagnosis.seen.unadvised and 0 <= number < len(actions)):
        return None
    if diagnosis.shows(idle := diagnosis.predict(DONE)):
        return MoveHypothesis(idle.pose, DONE, diagnosis.fit_of(idle), 0, explained=True)
    fitting = [
        each for each in range(PRIMITIVES) if each != DONE and diagnosis.shows(diagnosis.predict(each))
    ]
    counts = Counter({(each.number, each.primitive): each.times for each in model.confusions})
    counts.update((number, each) for each in fitting)
    current = PRIMITIVE_NAMES.index(actions[number]) if actions[number] in PRIMITIVE_NAMES else DONE
    best = max((current, *range(PRIMITIVES)), key=lambda each: counts[number, each])
    if best != current:
        # The number that had this name takes the freed one, unless it has evidence for its own.
        for other, name in enumerate(actions):
            if name == PRIMITIVE_NAMES[best] and not counts[other, best]:
                actions[other] = actions[number]
        actions[number] = PRIMITIVE_NAMES[best]
        _guess_the_rest(actions, {number for number, _ in counts})
        diagnosis.diverge(
            CHANGED_EFFECT, diagnosis.belief.pose[:2], f"learned that action {number} is {actions[number]}"
        )
    confusions = tuple(Confusion(*key, min(times, MAX_STEP)) for key, times in sorted(counts.items()))
    changed = tuple(actions) if tuple(actions) != diagnosis.belief.world.parts.actions else ()
    diagnosis.ledger = diagnosis.ledger._replace(model=model._replace(confusions=confusions, actions=changed))  # type: ignore[arg-type]
    if fitting:
        done = best if best in fitting else fitting[0]
        outcome = diagnosis.predict(done)
        return MoveHypothesis(outcome.pose, done, diagnosis.fit_of(outcome), 0, explained=True)
    return None


def _guess_the_rest(actions: list[str], proven: set[int]) -> None:
    """Assign `toggle` and `pickup` to unproven numbers if they have none, so that plans will try them."""
    for name in ("toggle", "pickup"):
        spare = (each for each, was in enumerate(actions) if each not in proven and was in _SPARE)
        if name not in actions and (number := max(spare, default=None)) is not None:
            actions[number] = name
