"""Section 7: a shock that removes a requirement, and one that blocks a transition."""

from collections.abc import Iterator
from dataclasses import replace

from fogplan_lab.paper.estimates import mean, rate
from fogplan_lab.paper.parts.arms import Arm
from fogplan_lab.paper.rows import Row
from fogplan_lab.paper.trials import DOOR_KEY, JAMMED_DOOR, Setup, run_trials


def rows(setup: Setup) -> Iterator[Row]:
    arms, seeds = [Arm(setup.ranker(), monitor=on) for on in (False, True)], setup.seeds(50)
    env = replace(DOOR_KEY, shocks=("fragile-key",)).make()
    naive, monitored = (run_trials(env, arm, seeds) for arm in arms)
    yield Row(7, "Fragile Key: success, naive", 1, rate(naive.won))
    yield Row(7, "Fragile Key: success, monitored", 1, rate(monitored.won))
    yield Row(7, "Fragile Key: episodes with a divergence", 1, rate(monitored.diverged))

    env = JAMMED_DOOR.make()
    naive, monitored = (run_trials(env, arm, seeds) for arm in arms)
    yield Row(7, "Jammed Door: success, naive", 0, rate(naive.won))
    yield Row(7, "Jammed Door: steps, naive", 600, mean(naive.steps))
    yield Row(7, "Jammed Door: success, monitored", 1, rate(monitored.won))
    yield Row(7, "Jammed Door: steps, monitored", 59, mean(monitored.steps))
