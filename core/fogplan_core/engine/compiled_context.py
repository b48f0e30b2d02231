"""A belief's context and a caller's options, compiled into the `Setting` that kernels read."""

from itertools import count

import numpy as np

from fogplan_core.belief.context import Context, compiled_world_in
from fogplan_core.belief.evidence import is_falsified, is_tentative, support_of
from fogplan_core.belief.ledger import Ledger
from fogplan_core.engine.slot import Setting, TrialRecord
from fogplan_core.goal.algebra import Verb
from fogplan_core.goal.compiling import compile_goal
from fogplan_core.options import Options
from fogplan_core.record import array_of
from fogplan_core.world.actions import FORWARD, NO_ACTION
from fogplan_core.world.rows import Rule, Traits

_DEFAULT_OPTIONS = Options()
_SERIALS = count()
# Goals with these verbs end the episode without a `done`.
_ENDS_BY_ITSELF = (Verb.REACH, Verb.MATCH, Verb.WIN)


class CompiledContext:
    """Immutable, so slots and decisions share it. It keeps alive all that its `setting` points to."""

    __slots__ = (
        "_tentative",
        "_trials",
        "compiled_world",
        "context",
        "encoded",
        "goal",
        "options",
        "setting",
    )

    def __init__(self, context: Context, options: Options = _DEFAULT_OPTIONS) -> None:
        """Raises InvalidInput if the palette or the rules pass their limits."""
        self.compiled_world = compiled_world = compiled_world_in(context, options.experiment)
        if len(compiled_world.legend.palette) > len(context.palette):
            context = context._replace(palette=compiled_world.legend.palette)
        self.context, self.options = context, options
        self.encoded: tuple[bytes, bytes] | None = None  # a cache for `wire.packed.encoded`
        self.goal = goal = compile_goal(compiled_world, context.goal, options.done_actions)
        self.setting = setting = Setting(serial=next(_SERIALS), budget=options.node_budget)
        setting.world, setting.task = compiled_world.tables, goal.task
        setting.done_actions = options.done_actions
        setting.experiment, setting.costs = options.experiment, options.costs
        setting.explain = options.explain
        if context.mission and goal.can_say_done and not options.done_actions:
            setting.may_want_done = goal.verbs.isdisjoint(_ENDS_BY_ITSELF)
        setting.has_further_goal = has_further_goal(context, options)
        if context.ledger != Ledger() or context.shelved:
            self._compile_evidence()

    def _compile_evidence(self) -> None:
        """Copy to the setting what kernels need to know of the ledger."""
        setting, context = self.setting, self.context
        ledger, shelved, world = context.ledger, context.shelved, context.world
        trials = [
            TrialRecord(**trial._asdict(), falsified=is_falsified(ledger, world, trial))
            for trial in ledger.trials
        ]
        trials += [TrialRecord(x=x, y=y, action=NO_ACTION, relocks=True) for x, y in ledger.relocking]
        self._trials = setting.trials = array_of(TrialRecord, trials)
        setting.shelved_cells = max(int(np.count_nonzero(shelved.tiles)), 1) if shelved else 0
        learned = [
            support
            for row, support in zip(ledger.rules, support_of(ledger), strict=True)
            if not isinstance(row, Traits)
        ]
        self._tentative = setting.tentative = np.array(list(map(is_tentative, learned[::-1])), np.uint8)
        setting.noisy, setting.has_learned = bool(ledger.slips), bool(ledger.rules)
        setting.always_diagnose = bool(shelved or ledger.watched_moves)
        setting.doors_need_several_toggles = any(
            isinstance(row, Traits) and row.tries for row in ledger.rules
        )
        setting.steps_fail = any(trial.action == FORWARD and trial.failures > 1 for trial in ledger.trials)
        setting.unsettled_movers = any(
            isinstance(row, Traits) and row.moves and support.contradicted
            for row, support in zip(ledger.rules, support_of(ledger), strict=True)
        )


def has_further_goal(context: Context, options: Options) -> bool:
    """Whether the world may say what to do once the observation's mission is met and the episode goes on."""
    rows = (*context.ledger.rules, *context.world.declared.rules)
    has_own = context.world.declared.goal or any(isinstance(row, Rule) and row.ends == "won" for row in rows)
    return bool(has_own and context.mission and options.goal is None)
