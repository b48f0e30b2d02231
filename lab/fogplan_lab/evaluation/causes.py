"""What went wrong in an evaluation: its losses by cause, its mispredictions, and their likely source."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fogplan.ending import Cause
from fogplan.layout.doubt import CONTRADICTED
from fogplan_lab.colourless import colourless, common_text
from fogplan_lab.episode import Outcome
from fogplan_lab.evaluation.encoding_check import encoding_hint
from fogplan_lab.evaluation.jobs import Evaluation, Record
from fogplan_lab.mispredictions import POSE_SLIP_PREFIX

MAX_MISPREDICTIONS = 10


def losses_by_cause(evaluation: Evaluation, records: Sequence[Record]) -> list[dict[str, Any]]:
    """A row for each cause of an episode that was not won, commonest first, with its first episode."""

    def causes(outcome: Outcome) -> dict[str, int]:
        # A shard of an earlier release has only the ending.
        cause = (outcome.cause or outcome.ending) + " (unsolvable)" * (not outcome.solvable)
        return {} if outcome.success else {cause: 1}

    rows = _grouped(evaluation, records, "cause", causes)
    return [{name: row[name] for name in row if name != "times"} for row in rows]


def commonest_mispredictions(evaluation: Evaluation, records: Sequence[Record]) -> list[dict[str, Any]]:
    """A row for each of the mispredictions that occurred in most episodes, won or not."""
    rows = _grouped(evaluation, records, "misprediction", lambda outcome: outcome.mispredictions)
    return rows[:MAX_MISPREDICTIONS]


def encoding_hints(evaluation: Evaluation, records: Sequence[Record]) -> list[str]:
    """What looks wrong with the encoding, in the first environment in which half the episodes suggest it.

    A shock is meant to cause mispredictions, so an environment with one is left out.
    """
    for index, scenario in enumerate(evaluation.scenarios):
        outcomes = [record.ours for record in records if record.scenario == index]
        suspects = sum(_is_suspect(outcome, bool(evaluation.agent.world)) for outcome in outcomes)
        if not scenario.shocks and 2 * suspects >= len(outcomes) > 0:
            return list(filter(None, [encoding_hint(scenario, evaluation.agent)]))
    return []


def _is_suspect(outcome: Outcome, has_own_world: bool) -> bool:
    """Whether a wrong encoding may explain the episode. Under the default world, it needs a pose slip."""
    is_refused = outcome.ending.startswith(Cause.REFUSED) or CONTRADICTED in outcome.ending
    return is_refused or any(
        has_own_world or text.startswith(POSE_SLIP_PREFIX) for text in outcome.mispredictions
    )


def _grouped(
    evaluation: Evaluation,
    records: Sequence[Record],
    name: str,
    counts_of: Callable[[Outcome], Mapping[str, int]],
) -> list[dict[str, Any]]:
    """Rows for the texts that `counts_of` gives. Texts that differ only in colours share a row."""
    groups: dict[str, list[tuple[int, int, str, int]]] = {}
    for scenario, outcome, _ in records:
        for text, times in counts_of(outcome).items():
            groups.setdefault(colourless(text), []).append((scenario, outcome.seed, text, times))
    rows: list[dict[str, Any]] = []
    for group in groups.values():
        scenario, seed, _, _ = min(group)
        rows.append(
            {
                name: common_text({text for _, _, text, _ in group}),
                "episodes": len({each[:2] for each in group}),
                "times": sum(times for *_, times in group),
                "env": evaluation.scenarios[scenario].env_id,
                "seed": seed,
            }
        )
    return sorted(rows, key=lambda row: (-row["episodes"], -row["times"], row[name]))
