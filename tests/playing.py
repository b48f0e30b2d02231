"""Shared by the planner's, the monitor's and the ranker's tests."""

from hypothesis import HealthCheck, settings

from fogplan import Agent
from fogplan_lab.episode import play
from fogplan_lab.scenario import Scenario

LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, DONE = range(7)


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
    )


def make(env_id, *shocks, **arguments):
    return Scenario(env_id, tuple(f"{name}={value}" for name, value in arguments.items()), shocks).make()


class Episode:
    """Played until it ends, or until the agent has abstained twice running."""

    def __init__(self, env, agent=None, seed=0, noise=0, watch=None):
        self.agent, self.steps = agent or Agent(), []
        for step in play(env, self.agent, seed, noise, watch):
            self.steps.append(step)
            if [each.decision.action for each in self.steps[-2:]] == [None, None]:
                break
        self.won = step.terminated and step.reward > 0  # MiniGrid's own verdict, not the agent's
        self.last = step.decision
        self.actions = [step.action for step in self.steps]
        self.decisions = [step.decision for step in self.steps]
        self.divergences = [found for decision in self.decisions for found in decision.divergences]


def for_seeds(count):
    """Run a test on seeds from 0. Hypothesis's own would depend on which modules a worker has imported."""

    def decorate(check):
        def test():
            for seed in range(count):
                try:
                    check(seed)
                except Exception as error:
                    error.add_note(f"seed {seed}")
                    raise

        return test

    return decorate
