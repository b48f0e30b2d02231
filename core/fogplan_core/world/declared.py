"""A world's declaration, and how it combines with its preset."""

import sys
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

from fogplan_core.world.names import Names, is_free, named_type, plain
from fogplan_core.world.presets import PRESETS, Parts
from fogplan_core.world.rows import Counter, Encoding, Objective, Risk, Rule, Traits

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
    counters: tuple[Counter, ...] = ()
    objective: Objective = "mission"
    max_steps: int = 0  # 0 if the episode's limit is not known
    step_reward: float = 0
    action_noise: float = 0  # the probability that the environment replaces an action
    noise_action: str = ""  # what it is replaced with; by default any action, each as likely
    words: tuple[tuple[str, str], ...] = ()  # each phrase of its missions, with what it stands for
    observe: str = ""  # the preset whose function converts its observations


class Resolved:
    """A declaration combined with its preset. `World` adds reading and writing."""

    def __init__(self, declared: Declared) -> None:
        self.declared = declared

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
        parts = self.parts
        return Names(
            (name for _, name in parts.types),
            (name for _, name in parts.colours),
            (counter.name for counter in self.declared.counters),
            parts.actions,
        )


def with_registered_names(declared: Declared, tables: NameTables | None) -> Declared:
    """See `World.with_registered_names`. Returns `declared` itself if the tables add nothing."""
    if tables is None and (constants := sys.modules.get("minigrid.core.constants")):
        tables = tuple(constants.OBJECT_TO_IDX.items()), tuple(constants.COLOR_TO_IDX.items())
    if tables is None or declared.base != "minigrid":
        return declared
    return _with_names(declared, *tables) or declared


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
def _with_names(own: Declared, *tables: tuple[tuple[str, int], ...]) -> Declared | None:
    """None if the tables add nothing. What the world itself says of a name or a number stands."""
    changes = {}
    for field, table in zip(("types", "colours"), tables, strict=True):
        declared, usual = getattr(own, field), getattr(PRESETS[own.base], field)
        taken = {part for entry in declared for part in entry}
        entries = {
            int(number): plain(name) for name, number in table if 0 <= number < 256 and is_free(plain(name))
        }
        if new := [entry for entry in entries.items() if entry not in usual and taken.isdisjoint(entry)]:
            changes[field] = tuple(sorted((*declared, *new)))
    return own._replace(**changes) if changes else None  # type: ignore[arg-type]
