"""Section 6: what the gate saves."""

from collections.abc import Iterator

from fogplan_core.frontier import FrontierRanker
from fogplan_lab.paper.estimates import Estimate, mean, rate, resampled
from fogplan_lab.paper.parts.arms import FOG_THRESHOLD, Arm, fog_gate, stubborn_gate, ungated
from fogplan_lab.paper.rows import Better, Row
from fogplan_lab.paper.trials import Setup, Trials, run_trials
from fogplan_lab.scenario import Scenario


def rows(setup: Setup) -> Iterator[Row]:
    """With the frontier score, as in the paper, and then with the ranker."""
    for size in ("8x8", "16x16"):
        env, fog = Scenario(f"MiniGrid-DoorKey-{size}-v0").make(), f"fog threshold {FOG_THRESHOLD}"
        every_step, cached, wary, stubborn = (
            run_trials(env, Arm(FrontierRanker(), gate=gate), setup.seeds(200))
            for gate in (ungated, None, fog_gate, stubborn_gate)
        )
        for name, trials, nodes in (
            ("ungated", every_step, 5000.4),
            ("cached", cached, 1001.9),
            (fog, wary, 2110.6),
        ):
            yield Row(6, f"{size}: success, {name}", 1, rate(trials.won))
            # The paper does not give its size, so fewer nodes need not be better.
            yield Row(6, f"{size}: nodes, {name}", nodes, mean(trials.nodes))
        yield Row(6, f"{size}: cut in nodes, {fog}", 0.578, cut(wary, every_step), Better.HIGHER)
        yield Row(6, f"{size}: cut in nodes, cached", 0.8, cut(cached, every_step), Better.HIGHER)
        yield Row(
            6, f"{size}: the same cut against the paper's bar", 0.85, cut(cached, every_step), Better.HIGHER
        )
        yield Row(
            6,
            f"{size}: cut with no replan for fog, against the bar",
            0.85,
            cut(stubborn, every_step),
            Better.HIGHER,
        )
        every_step, cached = (
            run_trials(env, Arm(setup.ranker(), gate=gate), setup.seeds(200)) for gate in (ungated, None)
        )
        yield Row(6, f"{size}, ranker: success, ungated", 1, rate(every_step.won))
        yield Row(6, f"{size}, ranker: success, cached", 1, rate(cached.won))
        yield Row(
            6, f"{size}, ranker: cut, cached, against the bar", 0.85, cut(cached, every_step), Better.HIGHER
        )


def cut(gated: Trials, baseline: Trials) -> Estimate:
    return resampled(lambda ours, theirs: 1 - ours.sum(-1) / theirs.sum(-1), gated.nodes, baseline.nodes)
