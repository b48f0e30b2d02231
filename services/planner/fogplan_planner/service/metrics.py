"""What the planner's decisions add up to. Every label comes from an enum, and exists from start-up."""

from collections.abc import Sequence

from prometheus_client import Counter, Histogram

from fogplan_core.belief.ledger import DivergenceKind
from fogplan_core.errors import InvalidInput
from fogplan_core.planning import Abstention, ReplanCause, Request, Response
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


def count(requests: Sequence[Request], answers: Sequence[Response | InvalidInput]) -> None:
    steps = 0
    for request, answer in zip(requests, answers, strict=True):
        if isinstance(answer, InvalidInput):
            continue
        steps += 1
        decision = answer.decision
        if decision.cause is not None:
            _REPLANS[decision.cause].inc()
            _NODES.observe(decision.nodes)
            _BUDGET_SHARE.observe(min(decision.nodes / request.options.node_budget, 1))
            if decision.ranker:
                _RANKED.inc()
            if decision.ranker_fallback:
                _FALLBACKS.inc()
        if decision.abstention is not None:
            _ABSTENTIONS[decision.abstention].inc()
            if decision.abstention == Abstention.BUDGET_SPENT:
                _EXHAUSTIONS.inc()
        for kind, x, y, detail in decision.divergences:
            _DIVERGENCES[kind].inc()
            log.info("divergence", kind=kind.name.lower(), x=x, y=y, detail=detail, step=answer.belief.step)
    _STEPS.inc(steps)
