"""How CPU per step grows with the map."""

from itertools import islice
from statistics import fmean

from fogplan_lab.bench import Row, Settings
from fogplan_lab.episode import AgentSettings, play
from fogplan_lab.worlds import Maze

_SIZES = 25, 79, 251  # ten times the cells, and ten times again
_MOST_STEPS = 20_000


def measure(settings: Settings) -> list[Row]:
    costs: dict[int, list[tuple[bool, int]]] = {size: [] for size in _SIZES}
    with AgentSettings(settings.ranker).build() as agent:
        for seed in settings.seeds(5):
            for size, found in costs.items():
                steps = islice(play(Maze(size), agent, seed), 1, _MOST_STEPS)
                found += [(step.decision.replanned, step.cpu_ns) for step in steps]
    means = {size: fmean(ns for _, ns in found) for size, found in costs.items()}
    kept = {size: fmean(ns for replanned, ns in found if not replanned) for size, found in costs.items()}
    return [
        {
            "cells": size * size,
            "steps": len(found),
            "cpu_us": means[size] / 1000,
            "kept_plan_us": kept[size] / 1000,
            "ratio_to_smallest": means[size] / means[_SIZES[0]],
        }
        for size, found in costs.items()
    ]
