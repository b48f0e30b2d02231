"""`World`: what kind of place the agent is in."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from fogplan_core.errors import InvalidInput
from fogplan_core.files import write_file
from fogplan_core.limits import MAX_WORLD_BYTES
from fogplan_core.world.declared import Declared, NameTables, Resolved, with_registered_names
from fogplan_core.world.names import nearest, plain
from fogplan_core.world.presets import PRESET_NAMES, PRESETS
from fogplan_core.world.rows import Row, Rule, Traits


class World(Resolved):
    """An immutable description. The keywords are a world file's keys; `World()` is MiniGrid's.

    Raises InvalidInput, naming the place of a mistake.
    """

    def __init__(
        self,
        base: str = "minigrid",
        *,
        goal: str | None = None,
        words: Mapping[str, str] | None = None,
        actions: Sequence[str] | None = None,
        experiments: Sequence[str] | None = None,
        encoding: Mapping[str, Any] | None = None,
        types: Mapping[str, int | Sequence[int]] | None = None,
        colours: Mapping[str, int] | None = None,
        tiles: Mapping[str, Mapping[str, Any]] | None = None,
        rules: Sequence[Mapping[str, Any]] | None = None,
        risks: Mapping[str, bool | Mapping[str, Any]] | None = None,
        counters: Mapping[str, Mapping[str, int]] | None = None,
        objective: str | None = None,
        max_steps: int | None = None,
        step_reward: float | None = None,
        action_noise: float | None = None,
        noise_action: str | None = None,
        observe: str | None = None,
    ) -> None:
        given = {name: value for name, value in locals().items() if name != "self" and value is not None}
        if len(given) == 1 and base in PRESETS:
            self._become(Declared(base))
        else:
            # Imported here, so that a preset never loads pydantic.
            from fogplan_core.world.reading import read_world

            self._become(read_world(given))

    def _become(self, declared: Declared) -> None:
        self.declared, self._hash = declared, hash(declared)

    @classmethod
    def of(cls, declared: Declared) -> "World":
        """From rows that are known to be valid."""
        world = cls.__new__(cls)
        world._become(declared)
        return world

    @classmethod
    def parse(cls, text: str) -> "World":
        """From the text of a world file."""
        from fogplan_core.world.reading import read_text

        return cls.of(read_text(text))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "World":
        with Path(path).open("rb") as file:
            data = file.read(MAX_WORLD_BYTES + 1)
        if not data:
            raise InvalidInput("world", f"{os.fspath(path)} is empty")
        try:
            return cls.parse(data.decode("utf-8-sig"))
        except UnicodeDecodeError:
            size = f"longer than {MAX_WORLD_BYTES} bytes" if len(data) > MAX_WORLD_BYTES else "not UTF-8 text"
            raise InvalidInput("world", f"{os.fspath(path)} is {size}") from None
        except InvalidInput as error:
            raise InvalidInput(error.field, f"{error.problem} (in {os.fspath(path)})") from None

    @classmethod
    def named(cls, given: "World | str | os.PathLike[str]") -> "World":
        """A world itself, a preset by name, or a file by path."""
        if isinstance(given, World):
            return given
        if not isinstance(given, str | os.PathLike):
            raise InvalidInput("world", f"expected a World, a path or a preset, not {type(given).__name__}")
        if isinstance(given, str) and plain(given) in PRESET_NAMES:
            return cls(plain(given))
        if not os.path.isfile(given):
            hint = nearest(os.fspath(given), PRESET_NAMES)
            raise InvalidInput(
                "world", f"{os.fspath(given)!r} is neither a file nor {' or '.join(PRESET_NAMES)}{hint}"
            )
        return cls.load(given)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the world file. An existing file is replaced whole or not at all."""
        write_file(path, str(self).encode())

    def with_rows(self, rows: Iterable[Row], **changes: Any) -> "World":
        """This world with more rows, which come first."""
        own, rows = self.declared, tuple(rows)
        tiles = tuple(row for row in rows if isinstance(row, Traits))
        rules = tuple(row for row in rows if isinstance(row, Rule) and row not in own.rules)
        return World.of(own._replace(tiles=tiles + own.tiles, rules=rules + own.rules, **changes))

    def with_registered_names(self, tables: NameTables | None = None) -> "World":
        """This world, with the types and colours that the user has added to minigrid's own tables.

        By default the tables are those of this process, if it has imported minigrid.
        """
        declared = with_registered_names(self.declared, tables)
        return self if declared is self.declared else _shared(declared)

    @cached_property
    def _text(self) -> str:
        # Imported here, so that only a caller that wants the text loads tomlkit.
        from fogplan_core.world.writing import write_world

        return write_world(self.declared)

    def __str__(self) -> str:
        """The text of its world file."""
        return self._text

    def __repr__(self) -> str:
        return f"World.parse({self._text!r})"

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, World) and self.declared == other.declared)

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return World.of, (self.declared,)


# One World for each declaration, so that its cached properties are computed once.
_shared = lru_cache(maxsize=64)(World.of)
USUAL_WORLD = World()
