"""Steps to the goal with a learned ranker, with the frontier score, and with the whole grid in view."""

from statistics import fmean, geometric_mean

from minigrid.wrappers import FullyObsWrapper

from fogplan_lab.bench import Row, Settings
from fogplan_lab.episode import AgentSettings, run_episode
from fogplan_lab.scenario import Scenario, match_environments
from fogplan_lab.training.recipe import HELD_OUT, MULTI_ROOM, PATTERNED
from fogplan_lab.workers import in_order, shared_agent


def measure(settings: Settings) -> list[Row]:
    own = {"patterned": PATTERNED, "multi-room": MULTI_ROOM, "held out": match_environments(HELD_OUT)}
    rows = []
    for name, envs in {"all": settings.envs}.items() if settings.envs else own.items():
        group = list(
            in_order(_measure_level, [(env_id, settings) for env_id in envs], None if len(envs) > 1 else 1)
        )
        total = {
            key: (sum if "lost" in key else geometric_mean)([row[key] for row in group])
            for key in list(group[0])[1:]
        }
        rows += [*group, {"env": f"{name}, geometric mean", **total}]
    return rows


def _measure_level(job: tuple[str, Settings]) -> Row:
    env_id, settings = job
    learned, frontier = (shared_agent(AgentSettings(name)) for name in (settings.ranker, "frontier"))
    with Scenario(env_id).make() as env:
        arms = {
            "learned": (env, learned),
            "frontier": (env, frontier),
            "full_sight": (FullyObsWrapper(env), frontier),
        }
        outcomes = {
            name: [run_episode(*arm, seed) for seed in settings.seeds(100)] for name, arm in arms.items()
        }
    # An episode that cannot be won would add its whole step limit.
    steps = {name: fmean(each.steps for each in played if each.solvable) for name, played in outcomes.items()}
    lost = {
        f"{name}_lost": sum(each.solvable and not each.success for each in outcomes[name])
        for name in ("learned", "frontier")
    }
    return {"env": env_id, **steps, "ratio": steps["learned"] / steps["frontier"], **lost}
