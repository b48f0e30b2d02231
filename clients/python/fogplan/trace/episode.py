"""One recorded episode."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Episode:
    won: bool | None  # None if it cannot be told
    summary: str  # how it ended, such as "killed by lava"
    lines: tuple[str, ...] = field(repr=False)  # each step as JSON, which takes less memory than objects
