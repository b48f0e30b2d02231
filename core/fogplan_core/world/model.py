"""`World`: what kind of place the agent is in."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from fogplan_core.errors import InvalidInput
from fogplan_core.files import write_file
from fogplan_core.limits import MAX_WORLD_BYTES
from fogplan_core.world.names import Names, is_free, named_type, nearest, plain
from fogplan_core.world.presets import PRESETS, Parts
from fogplan_core.world.rows import Encoding, Risk, Row, Rule, Traits

# The (name, number) items of minigrid's OBJECT_TO_IDX, and those of its COLOR_TO_IDX.
NameTables: TypeAlias = tuple[tuple[tuple[str, int], ...], tuple[tuple[str, int], ...]]


class Declared(NamedTuple):
    """What a world says beyond its preset."""

    base: str = "minigrid"
    goal: str = ""
    actions: tuple[str, ...] = ()
    experiments: tuple[str, ...] | None = None
    encoding: Encoding | None = None
    types: tuple[tuple[int, str], ...] = ()
    colours: tuple[tuple[int, str], ...] = ()
    tiles: tuple[Traits, ...] = ()
    rules: tuple[Rule, ...] = ()
    risks: tuple[Risk, ...] = ()
    without_risks: tuple[str, ...] = ()


class World:
    """An immutable description. The keywords are a world file's keys; `World()` is MiniGrid's.

    Raises InvalidInput, naming the place of a mistake.
    """

    def __init__(
        self,
        base: str = "minigrid",
        *,
        goal: str | None = None,
        actions: Sequence[str] | None = None,
        experiments: Sequence[str] | None = None,
        encoding: Mapping[str, Any] | None = None,
        types: Mapping[str, int | Sequence[int]] | None = None,
        colours: Mapping[str, int] | None = None,
        tiles: Mapping[str, Mapping[str, Any]] | None = None,
        rules: Sequence[Mapping[str, Any]] | None = None,
        risks: Mapping[str, bool | Mapping[str, Any]] | None = None,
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
        if isinstance(given, str) and plain(given) in PRESETS:
            return cls(plain(given))
        if not os.path.isfile(given):
            hint = nearest(os.fspath(given), PRESETS)
            raise InvalidInput(
                "world", f"{os.fspath(given)!r} is neither a file nor {' or '.join(PRESETS)}{hint}"
            )
        return cls.load(given)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the world file. An existing file is replaced whole or not at all."""
        write_file(path, str(self).encode())

    @cached_property
    def parts(self) -> Parts:
        """The preset's rows, with the declared ones before or in place of them."""
        own, preset = self.declared, PRESETS[self.declared.base]
        replaced = {*own.without_risks, *(risk.name for risk in own.risks)}
        return Parts(
            own.encoding or preset.encoding,
            own.actions or preset.actions,
            _renumbered(preset.types, own.types),
            _renumbered(preset.colours, own.colours),
            own.tiles + preset.tiles,
            own.rules + preset.rules,
            own.risks + tuple(risk for risk in preset.risks if risk.name not in replaced),
            preset.experiments if own.experiments is None else own.experiments,
            own.goal,
        )

    @cached_property
    def names(self) -> Names:
        return Names((name for _, name in self.parts.types), (name for _, name in self.parts.colours))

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
        if tables is None and (constants := sys.modules.get("minigrid.core.constants")):
            tables = tuple(constants.OBJECT_TO_IDX.items()), tuple(constants.COLOR_TO_IDX.items())
        if tables is None or self.declared.base != "minigrid":
            return self
        return _with_names(self, *tables) or self

    @cached_property
    def _text(self) -> str:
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


def _renumbered(
    preset: Iterable[tuple[int, str]], own: Sequence[tuple[int, str]]
) -> tuple[tuple[int, str], ...]:
    """A name that is given a number loses its old one. "unseen" may share its number with "empty"."""
    kinds = {named_type(name).kind for _, name in own}
    numbers = {number for number, name in own if name != "empty"}
    shared = {number for number, name in own if name == "empty"}
    kept = (
        (number, name)
        for number, name in preset
        if named_type(name).kind not in kinds
        and number not in numbers
        and (number not in shared or name == "unseen")
    )
    return (*kept, *own)


@lru_cache(maxsize=64)
def _with_names(world: World, *tables: tuple[tuple[str, int], ...]) -> World | None:
    """None if the tables add nothing. What the world itself says of a name or a number stands."""
    own, changes = world.declared, {}
    for field, table in zip(("types", "colours"), tables, strict=True):
        declared, usual = getattr(own, field), getattr(PRESETS[own.base], field)
        taken = {part for entry in declared for part in entry}
        entries = {
            int(number): plain(name) for name, number in table if 0 <= number < 256 and is_free(plain(name))
        }
        if new := [entry for entry in entries.items() if entry not in usual and taken.isdisjoint(entry)]:
            changes[field] = tuple(sorted((*declared, *new)))
    return World.of(own._replace(**changes)) if changes else None  # type: ignore[arg-type]


USUAL_WORLD = World()
