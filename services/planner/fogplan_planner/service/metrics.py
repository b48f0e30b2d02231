"""The planner's Prometheus metrics. Every label comes from an enum, and exists from start-up."""

from collections.abc import Sequence

from prometheus_client import Counter, Histogram

from fogplan_core.belief import Purpose
from fogplan_core.belief.ledger import DivergenceKind
from fogplan_core.belief.parts import Boundary
from fogplan_core.belief.records import State
from fogplan_core.engine.compiled_context import CompiledContext
from fogplan_core.inputs import CUT_SHORT, ENDED, INPUT, LAST, LOST, MAYBE_ENDED, OUTCOME, PREVIEW, WON
from fogplan_core.planning import Abstention, ReplanCause
from fogplan_core.world.rows import Row, Rule
from fogplan_core.world.tables import EVENT_NAMES
from fogplan_planner.decisions import RESULT_BYTES, Decisions
from fogplan_planner.results import Result
from fogplan_serving.logs import log


def _counters_by(
    name: str, meaning: str, label: str, members: type[ReplanCause | DivergenceKind | Abstention]
) -> dict[int, Counter]:
    counter = Counter(name, meaning, [label])
    return {member: counter.labels(member.name.lower()) for member in members}


_STEPS = Counter("fogplan_steps_total", "Decisions made, abstentions included")
_REPLANS = _counters_by("fogplan_replans_total", "Steps that searched again", "cause", ReplanCause)
_DIVERGENCES = _counters_by("fogplan_divergences_total", "Predictions that failed", "kind", DivergenceKind)
_ABSTENTIONS = _counters_by("fogplan_abstentions_total", "Steps without an action", "reason", Abstention)
_OUTCOMES = Counter("fogplan_episodes_total", "Episodes whose end a client reported", ["outcome"])
_EPISODES = {
    outcome: _OUTCOMES.labels(label)
    for outcome, label in {WON: "won", LOST: "lost", CUT_SHORT: "cut_short", MAYBE_ENDED: "unknown"}.items()
}
_NODES = Histogram(
    "fogplan_search_nodes",
    "States taken off a queue in one replan",
    buckets=(10, 30, 100, 300, 1e3, 3e3, 1e4, 3e4, 1e5, 3e5, 1e6, 1e7),
)
_BUDGET_SHARE = Histogram(
    "fogplan_search_budget_ratio",
    "Share of its node budget that one replan used",
    buckets=(1e-4, 1e-3, 0.01, 0.1, 0.25, 0.5, 0.9, 1),
)
_EXHAUSTIONS = Counter("fogplan_budget_exhaustions_total", "Replans that ran out of nodes without a plan")
_RANKED = Counter("fogplan_ranked_steps_total", "Steps that needed candidates scored")
_FALLBACKS = Counter("fogplan_ranker_fallbacks_total", "Steps on which the frontier score stood in")
_EXPERIMENTS = Counter("fogplan_experiments_total", "Replans that set out to try something of unknown effect")
_ABOUT = (*EVENT_NAMES, "traits")
_LEARNED, _WITHDRAWN = (
    {about: counter.labels(about) for about in _ABOUT}
    for counter in (
        Counter("fogplan_rules_learned_total", "Rows added to a ledger", ["about"]),
        Counter("fogplan_rules_withdrawn_total", "Learned rows given up, or replaced by others", ["about"]),
    )
)


def count(decisions: Decisions, states: Sequence[bytes], inputs: bytes) -> None:
    """Count one step's decisions. A refused slot, which has no state, and a last observation make none."""
    steps = 0
    for index, (state, row) in enumerate(zip(states, INPUT.iter_unpack(inputs), strict=False)):
        if not state or row[OUTCOME] in LAST:
            continue
        steps += 1
        result = Result.from_buffer(decisions.results, index * RESULT_BYTES)
        if result.cause:
            _REPLANS[result.cause].inc()
            _NODES.observe(result.nodes)
            _BUDGET_SHARE.observe(
                min(result.nodes / decisions.compiled_contexts[index].options.node_budget, 1)
            )
            if result.ranked:
                _RANKED.inc()
            if result.purpose == Purpose.EXPERIMENT:
                _EXPERIMENTS.inc()
        if result.abstention:
            _ABSTENTIONS[result.abstention].inc()
            if result.abstention == Abstention.BUDGET_SPENT:
                _EXHAUSTIONS.inc()
        if extras := decisions.extras.get(index):
            _FALLBACKS.inc(extras.fell_back)
            for kind, x, y, detail in extras.divergences:
                _DIVERGENCES[kind].inc()
                step = State.from_buffer_copy(state).step
                log.info("divergence", kind=kind.name.lower(), x=x, y=y, detail=detail, step=step)
    _STEPS.inc(steps)


def count_outcomes(before: Sequence[bytes], after: Sequence[bytes], inputs: bytes) -> None:
    """Count the endings that one step reports. `before` and `after` are each slot's packed states.

    A client may report one ending twice, with `end_episode` and then with the environment's reset. The second
    time, the slot is empty or has ended already.
    """
    for old, new, row in zip(before, after, INPUT.iter_unpack(inputs), strict=False):
        outcome = MAYBE_ENDED if row[ENDED] and row[OUTCOME] not in LAST else row[OUTCOME]
        if outcome in _EPISODES and row[ENDED] != PREVIEW and old and new:
            _EPISODES[outcome].inc(State.from_buffer_copy(old).boundary != Boundary.SURELY)


def count_learning(before: CompiledContext | None, now: CompiledContext) -> None:
    """Count the rules learned and withdrawn in one step. Those added or dropped by a reset do not count."""
    rows, lessons = now.context.ledger.rules, now.options.lessons.ledger
    if before is None or rows == before.context.ledger.rules or now.context.ledger is lessons:
        return
    old, new = set(before.context.ledger.rules), set(rows)
    for counters, changed in ((_LEARNED, new - old), (_WITHDRAWN, old - new)):
        for row in changed:
            counters[_about(row)].inc()


def _about(row: Row) -> str:
    return row.on if isinstance(row, Rule) else "traits"
