"""`Trace`: recorded episodes, which can be saved, loaded, and shown as the replay page."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from fogplan.trace.episode import Episode
from fogplan.trace.reading import read_episodes
from fogplan.trace.replay.page import notebook_frame, page_of
from fogplan_core.files import atomic_writer, write_file


class Trace:
    """Recorded episodes. In a notebook it shows as the replay page."""

    def __init__(self, episodes: Iterable[Episode] = ()) -> None:
        self.episodes = tuple(episodes)

    @classmethod
    def load(cls, *paths: str | os.PathLike[str]) -> "Trace":
        """The episodes of these files. Raises InvalidInput, naming the line, if one is not a valid trace."""
        return cls(read_episodes(paths))

    def steps(self) -> Iterator[dict[str, Any]]:
        """Every step of every episode, as in the file."""
        return (json.loads(line) for episode in self.episodes for line in episode.lines)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the JSON lines. An existing file is replaced whole or not at all."""
        with atomic_writer(path) as file:
            file.writelines(f"{line}\n".encode() for episode in self.episodes for line in episode.lines)

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Write the replay page. An existing file is replaced whole or not at all."""
        write_file(path, page_of(self.episodes).encode())

    def _repr_html_(self) -> str:
        return notebook_frame(page_of(self.episodes))

    def __repr__(self) -> str:
        steps = sum(len(episode.lines) for episode in self.episodes)
        return f"<Trace: episodes={len(self.episodes)}, steps={steps}>"
