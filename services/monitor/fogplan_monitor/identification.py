"""Finds which action ran, when the caller of an experimenting agent has chosen one of its own."""

from collections import Counter

from fogplan_core.belief.examples import ActionCount
from fogplan_core.limits import MAX_EXAMPLES, MAX_STEP
from fogplan_core.world.actions import DONE, PRIMITIVE_NAMES, PRIMITIVES
from fogplan_monitor.diagnosis import CHANGED_EFFECT, Diagnosis
from fogplan_monitor.learn.numbering import fit_numbering
from fogplan_monitor.placing import MoveHypothesis


def identify_action(diagnosis: Diagnosis) -> MoveHypothesis | None:
    """Count which primitives the action number may stand for, and return the move if the view tells.

    Only an action that visibly did something is evidence, since any may have no effect.
    """
    number, model, world = diagnosis.seen.number, diagnosis.ledger.model, diagnosis.belief.world
    current = diagnosis.compiled_world.actions
    if not (diagnosis.experiment and diagnosis.seen.unadvised and 0 <= number < len(current)):
        return None
    if diagnosis.shows(idle := diagnosis.predict(DONE)):
        return MoveHypothesis(idle.pose, DONE, diagnosis.fit_of(idle), 0, explained=True)
    fitting = [
        each for each in range(PRIMITIVES) if each != DONE and diagnosis.shows(diagnosis.predict(each))
    ]
    if not fitting:
        return None
    counts = Counter({each[:3]: each.times for each in model.action_counts})
    counts[number, tuple(PRIMITIVE_NAMES[each] for each in fitting), True] += 1
    counted = tuple(
        ActionCount(*key, min(count, MAX_STEP)) for key, count in counts.most_common(MAX_EXAMPLES)
    )
    numbering = fit_numbering(counted, world.parts.actions, bool(world.declared.actions))
    actions = world.parts.actions if numbering.actions == world.parts.actions else numbering.with_guesses()
    if any(name not in (*PRIMITIVE_NAMES, "nothing") for name in actions):
        actions = current  # the model cannot name an action of the world's own
    elif actions[number] != current[number]:
        diagnosis.diverge(
            CHANGED_EFFECT, diagnosis.belief.pose[:2], f"learned that action {number} is {actions[number]}"
        )
    learned = () if actions == world.parts.actions else actions
    diagnosis.ledger = diagnosis.ledger._replace(model=model._replace(action_counts=counted, actions=learned))  # type: ignore[arg-type]
    executed = next((each for each in fitting if PRIMITIVE_NAMES[each] == actions[number]), fitting[0])
    outcome = diagnosis.predict(executed)
    return MoveHypothesis(outcome.pose, executed, diagnosis.fit_of(outcome), 0, explained=True)
