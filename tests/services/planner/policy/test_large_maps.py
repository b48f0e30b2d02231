"""Exploration of a large map, one window at a time."""

from statistics import median

import numpy as np

from fogplan import Agent, VectorAgent
from fogplan_core.tuning import TUNING
from fogplan_lab.episode import play
from fogplan_lab.worlds import Maze
from playing import Episode


def test_a_replan_on_a_large_map_takes_fewer_nodes_than_the_map_has_cells():
    agent, shares = Agent(), []

    def watch(decision):
        if decision.ranker and (tiles := agent.belief.chart.tiles).size > 2 * TUNING.large_map_cells:
            shares.append(decision.nodes / np.count_nonzero(tiles))

    assert all(Episode(Maze(121), agent, seed, watch=watch).won for seed in range(2))
    # A field over the whole map takes about two nodes for each known cell.
    assert len(shares) > 100 and median(shares) < 0.6


def test_a_window_is_restored_when_another_slot_has_used_the_workspace():
    agents, steps = VectorAgent(2), list(play(Maze(101), Agent(), 1))
    for step in steps:
        obs = {name: [value] * 2 for name, value in step.observation.items()}
        assert [each.action for each in agents.act(obs)] == [step.action] * 2
    assert agents.beliefs[0].chart.tiles.size > TUNING.large_map_cells
