"""Section 8: Omega-TD on colours that it was never trained on, by raw tiles and by spectral codes."""

from collections.abc import Iterator
from itertools import count, islice

from fogplan_lab.episode import run_episode
from fogplan_lab.paper.estimates import rate
from fogplan_lab.paper.parts.reactive import Encoder, OmegaTd, raw
from fogplan_lab.paper.parts.spectral import SpectralEncoder, probe_tiles
from fogplan_lab.paper.rows import Better, Row
from fogplan_lab.paper.trials import FIRST_TRAINING_SEED, GO_TO_OBJ, Setup
from fogplan_lab.shocks.base import Env

_TRAINING_COLOURS = {"red", "green", "blue"}


def rows(setup: Setup) -> Iterator[Row]:
    env = GO_TO_OBJ.make()
    probed = range(FIRST_TRAINING_SEED, FIRST_TRAINING_SEED + setup.size(400))
    for name, encode, paper, better in (
        ("raw", raw, 0.0, Better.NEITHER),
        ("spectral", SpectralEncoder(probe_tiles(env, probed)), 0.703, Better.HIGHER),
    ):
        won = transfer(env, encode, setup.size(1500), setup.size(200))
        yield Row(8, f"success on new colours, Omega-TD with the {name} encoder", paper, rate(won), better)


def transfer(env: Env, encode: Encoder, training_episodes: int, episodes: int) -> list[bool]:
    learner = OmegaTd(encode)
    learner.train(env, islice(_seeds(env, FIRST_TRAINING_SEED, trained_colour=True), training_episodes))
    held_out = islice(_seeds(env, 0, trained_colour=False), episodes)
    return [run_episode(env, learner, seed).success for seed in held_out]


def _seeds(env: Env, first: int, trained_colour: bool) -> Iterator[int]:
    for seed in count(first):
        if bool(_TRAINING_COLOURS.intersection(env.reset(seed=seed)[0]["mission"].split())) == trained_colour:
            yield seed
