"""Add the expert's advice to a dataset that someone else recorded."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

from fogplan import Agent, Decision, InvalidInput, World
from fogplan.observing import split_rows
from fogplan.unwrapping.pixels import is_picture
from fogplan_lab.datasets.advice import ADVICE_NAMES, LEGENDS, advice_columns, as_infos
from fogplan_lab.datasets.destination import Destination
from fogplan_lab.datasets.jpeg import restore_picture
from fogplan_lab.datasets.layout import Layout
from fogplan_lab.datasets.metadata import about_expert
from fogplan_lab.datasets.writing import write_dataset
from fogplan_lab.episode import AgentSettings, Watcher
from fogplan_lab.origin import origin_of
from fogplan_lab.origin.ranker import with_ranker

# Minari works these out, or refuses to have them set.
_NOT_COPIED = (
    *("observation_space", "action_space", "env_spec", "data_format", "jpeg_encoding"),
    *("total_episodes", "total_steps"),
)


def open_dataset(dataset_id: str) -> Any:
    try:
        return minari.load_dataset(dataset_id)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InvalidInput(dataset_id, str(error)) from error


def label(
    source: Any,
    destination: Destination,
    agent: AgentSettings,
    sentences: bool,
    advance: Callable[[int], None],
) -> None:
    """A dataset of fogplan's own keeps its world and its mission, unless `agent` has others."""
    origin = origin_of((), agent)
    metadata = {name: value for name, value in source.storage.metadata.items() if name not in _NOT_COPIED}
    recorded = metadata.get("fogplan", {})
    about = recorded | about_expert(origin) | {"labels_of": source.id}
    about["done_actions"] |= recorded.get("done_actions", False)
    if not agent.world:
        about["world"] = recorded.get("world", about["world"])
    about["mission"] = agent.mission or _mission_of(recorded)
    options = {name: about[name] for name in ("done_actions", "mission")} | {
        "world": World.parse(about["world"])
    }
    metadata |= {"dataset_id": destination.id, "fogplan": about}
    layout = Layout(source.observation_space, source.action_space, source.env_spec)
    with agent.build(**options) as expert, destination.staged() as folder:
        episodes = _labelled(source, expert, origin["ranker"], sentences, agent.costs, advance)
        write_dataset(folder, layout, "hdf5", episodes, lambda: metadata)


def _mission_of(recorded: dict[str, Any]) -> str | None:
    """What was given in place of the environment's own, to `label` or to `collect`."""
    mission: str | None = recorded.get("mission") or recorded.get("recipe", {}).get("agent", {}).get(
        "mission"
    )
    return mission


def _labelled(
    source: Any, expert: Agent, ranker: str, sentences: bool, costs: bool, advance: Callable[[int], None]
) -> Iterator[EpisodeBuffer]:
    for episode, about in zip(
        source, source.storage.get_episode_metadata(source.episode_indices), strict=True
    ):
        try:
            decisions = with_ranker(ranker, partial(_advise, expert, episode))
        except InvalidInput as error:
            error.add_note(f"in episode {episode.id} of {source.id}")
            raise
        # Earlier advice that is not replaced would contradict the new.
        others = {name: each for name, each in (episode.infos or {}).items() if name not in ADVICE_NAMES}
        advice = as_infos(advice_columns(decisions, expert.belief, sentences, costs))
        seen = episode.observations
        rows = len(split_rows(seen))  # the last may have been left out
        yield EpisodeBuffer(
            seed=about.get("seed"),
            options=about.get("options", {}) | LEGENDS,
            observations=seen,
            actions=episode.actions,
            rewards=episode.rewards,
            terminations=episode.terminations,
            truncations=episode.truncations,
            infos=others | {name: column[:rows] for name, column in advice.items()},
        )
        advance(1)


def _advise(expert: Agent, episode: Any, watch: Watcher) -> list[Decision]:
    seen, decisions = split_rows(episode.observations), []
    expert.reset()
    for step, executed in enumerate([None, *episode.actions][:-1]):
        decisions.append(_decide(expert, seen[step], executed))
        watch(decisions[-1])
    return decisions


def _decide(expert: Agent, obs: Any, executed: Any) -> Decision:
    """As `act`. A picture that is refused is tried again with its JPEG compression undone."""
    try:
        return expert.act(obs, executed)
    except InvalidInput:
        fields = obs if isinstance(obs, dict) else {"image": obs}
        image = np.asarray(fields.get("image"))
        is_stored_picture = image.ndim == 3 and image.dtype == np.uint8 and is_picture(image)
        if not is_stored_picture or (picture := restore_picture(image)) is None:
            raise
    return expert.act(fields | {"image": picture}, executed)
