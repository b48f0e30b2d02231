"""How CPU per step grows with the map."""

from fogplan_lab.bench import Row, Settings
from fogplan_lab.episode import AgentSettings, run_episode
from fogplan_lab.evaluation.summary import outcome_figures
from fogplan_lab.worlds import Maze

_SIZES = 25, 79  # ten times the cells


def measure(settings: Settings) -> list[Row]:
    mazes = [Maze(size) for size in _SIZES]
    seeds = settings.seeds(10)
    with AgentSettings(settings.ranker).build() as agent:
        run_episode(mazes[0], agent, seeds.stop)
        rounds = [[run_episode(maze, agent, seed) for maze in mazes] for seed in seeds]
    figures = [outcome_figures(outcomes) for outcomes in zip(*rounds, strict=True)]
    return [
        {
            "cells": size * size,
            **{name: each[name] for name in ("success", "steps", "cpu_us", "slowest_ms")},
            "ratio_to_smallest": each["cpu_us"] / figures[0]["cpu_us"],
        }
        for size, each in zip(_SIZES, figures, strict=True)
    ]
