"""Benchmarks. Each section measures its subject beside a peer, in one run.

A section is a module of this package with `measure(settings: Settings) -> list[Row]`, named in SECTIONS.
"""

from importlib import import_module
from typing import Any, NamedTuple

Row = dict[str, Any]

SECTIONS = {
    "step": "CPU per step, beside BabyAIBot and env.step",
    "pixels": "CPU per step on MiniGrid's pictures, beside rendering them",
    "scale": "CPU per step on mazes of growing size",
    "start": "seconds from process start",
    "vector": "CPU per decision of a VectorAgent of 256, beside env.step",
    "transport": "CPU per remote step over all processes, in empty gRPC calls",
    "ranker": "queries a second through each size of model, by batch size, on one CPU core and any GPU",
    "ways": "CPU per step by each way in, in env.steps, and memory, on each kind of world and observation",
    "exploration": "steps with a learned ranker, the frontier score and full sight",
    "relevance": "path-relevance AUC of a learned ranker, the frontier score and plain distance",
    "batching": "a ranker server under 64 callers, with and without batching",
    "fairness": "a single step's time beside 12 callers that send heavy work without pause",
    "overload": "the share of a planner's CPU time that is still useful at ten times its capacity",
    "collect": "episodes a second of `fogplan collect`, beside a BabyAIBot loop on the same cores",
    "envpool": "episodes a CPU second of a VectorAgent on EnvPool, beside a BabyAIBot loop on minigrid",
    "teach": "success of one learner cloned from our demonstrations, and from BabyAIBot's",
    "peek": "success of one learner cloned from our demonstrations, and from a full-sight expert's",
}
# These take minutes, so they run only when named.
SLOW = (
    "pixels",
    "ways",
    "exploration",
    "relevance",
    "batching",
    "fairness",
    "overload",
    "collect",
    "envpool",
    "teach",
    "peek",
)


class Settings(NamedTuple):
    """What the user set. A section has its own default for each that is left out."""

    envs: tuple[str, ...] = ()
    episodes: int | None = None
    first_seed: int = 0
    ranker: str | None = None

    def seeds(self, episodes: int) -> range:
        return range(self.first_seed, self.first_seed + (self.episodes or episodes))


def run_section(name: str, settings: Settings) -> list[Row]:
    rows: list[Row] = import_module(f"{__name__}.{name}").measure(settings)
    return rows
