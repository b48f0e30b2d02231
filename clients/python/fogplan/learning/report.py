"""What has been learned and how far it can be trusted, for people and for programs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fogplan.layout.search import encoding_line
from fogplan.learning.counters import with_counters
from fogplan.learning.evidence import Evidence
from fogplan.learning.fitting import Miss, Model
from fogplan.learning.worlds import is_established
from fogplan_core.belief.examples import Cause
from fogplan_core.belief.ledger import Support
from fogplan_core.world.model import World
from fogplan_core.world.rows import Encoding, Row, Rule
from fogplan_core.world.tiles import KIND_NAMES
from fogplan_monitor.learn.classes import changed_tile
from fogplan_monitor.learn.declared import declared_traits
from fogplan_monitor.learn.rows import goal_of, rows_of

_MOST_LINES = 8  # of one section
_IDLE = " does nothing more"


class Report(NamedTuple):
    """Its `str` is the text that `fogplan learn` prints."""

    rules: dict[Row, Support]  # each learned row, with the examples that confirm it and that contradict it
    settings: tuple[str, ...]  # what else was learned, such as the goal and the actions
    guesses: tuple[str, ...]  # hypotheses with too little evidence to be saved
    meanings: dict[str, str | None]  # of each mission that changes and was not understood; None if not found
    unexplained: dict[str, int]  # what the world fails to predict, and each kind of loss, with their counts
    untested: dict[str, tuple[str, ...]]  # for each type of the world's own, the events that never occurred
    verdicts: tuple[bool | None, ...]  # whether each episode was won; None if that cannot be told
    held_out_steps: int  # in the last fifth of the episodes
    predicted_steps: int  # those whose whole outcome is possible under rules fitted to the others

    @property
    def predicted_share(self) -> float | None:
        """The share of the held-out steps that were predicted. None if there were too few episodes."""
        return self.predicted_steps / self.held_out_steps if self.held_out_steps else None

    def __str__(self) -> str:
        learned = [f"{row} ({_evidence_in_words(support)})" for row, support in self.rules.items()]
        is_clean = not self.unexplained and not self.guesses
        missions = [f"{mission!r}: {meaning or 'not found'}" for mission, meaning in self.meanings.items()]
        if not all(self.meanings.values()):
            missions.append(
                "Play more episodes, or write `words`. If the text never matters, pass --mission ''."
            )
        sections = {
            "Learned": [*learned, *self.settings] or ["nothing" + ": the world went as described" * is_clean],
            "Missions": missions,
            "Too little evidence to save": _shortened(self.guesses),
            "Unexplained": _shortened(
                [f"{what} ({_times(count)})" for what, count in self.unexplained.items()]
            ),
            "Untested": _shortened(
                [f"{kind}: {', '.join(events)}" for kind, events in self.untested.items()]
            ),
        }
        lines = [
            line
            for title, each in sections.items()
            if each
            for line in (f"{title}:", *(f"  {text}" for text in each))
        ]
        if self.held_out_steps:
            percent = 1000 * self.predicted_steps // self.held_out_steps / 10
            lines.append(
                f"With its rules refitted without the last fifth of the episodes, it predicts {percent:g}% "
                f"of their {self.held_out_steps} steps."
            )
        return "\n".join(lines)


class LearnedWorld(World):
    """A world that was learned. It is saved, copied and compared as any other, without its `report`."""

    report: Report

    @classmethod
    def with_report(cls, world: World, report: Report) -> "LearnedWorld":
        learned = cls.__new__(cls)
        learned._become(world.declared)
        learned.report = report
        return learned


def build_report(
    base: World,
    world: World,
    support: dict[Row, Support],
    model: Model,
    evidence: Sequence[Evidence],
    meanings: dict[str, str | None],
    first_held_out: int,
    held_out_misses: Iterable[Miss],
    given_encoding: Encoding,
) -> Report:
    held_out = sum(each.episode.steps for each in evidence[first_held_out:])
    missed = {miss[:2] for miss in held_out_misses if miss.episode >= first_held_out}
    doubtful = tuple(each for each in model.findings if not is_established(each))
    guesses = [
        f"{row} ({_evidence_in_words(each)})"
        for row, each in rows_of(tuple(with_counters(doubtful, base)[0]), base).items()
    ]
    guesses += [f"the goal is to {goal}" for goal in [goal_of(doubtful)] if goal]
    return Report(
        support,
        tuple(_settings(base, world, given_encoding)),
        tuple(guesses),
        meanings,
        dict(_unexplained(model, evidence).most_common()),
        _untested(world, evidence),
        tuple(model.verdicts),
        held_out,
        max(held_out - len(missed), 0),
    )


def _settings(base: World, world: World, given_encoding: Encoding) -> Iterable[str]:
    old, new = base.declared, world.declared
    if new.goal != old.goal:
        yield f"the goal is to {new.goal}"
    if new.objective != old.objective:
        yield "the objective is the return" + f", and each step pays {new.step_reward:g}" * bool(
            new.step_reward
        )
    if new.actions != old.actions:
        yield f"the actions are {', '.join(world.parts.actions)}"
    if new.action_noise != old.action_noise:
        yield f"{new.action_noise:.1%} of the actions are replaced by {new.noise_action or 'a random one'}"
    if world.parts.encoding != given_encoding:
        yield encoding_line(world, world.parts.encoding)


def _unexplained(model: Model, evidence: Sequence[Evidence]) -> Counter[str]:
    """The misses by kind, once for each step, and the lost episodes that no rule foretold."""
    found = {
        (miss.episode, miss.time, _miss_in_words(miss)): None
        for miss in model.misses
        if miss.example.causes[0].aspect != "ends" or not miss.example.is_change
    }
    counts = Counter(text for _, _, text in found)
    missed = {
        miss.episode
        for miss in model.misses
        if miss.example.causes[0].aspect == "ends" and miss.example.is_change
    }
    for index, (each, won) in enumerate(zip(evidence, model.verdicts, strict=True)):
        events = [
            other.event
            for other in each.moments[-1].occurrences
            if other.event.on not in ("near", "leave", "tick")
        ]
        where = f" on {_event_in_words(events[-1].on, str(events[-1].tile))}" if events else ""
        if each.episode.terminated and (index in missed or not won):
            outcome = "was won" if won else "was lost" if won is False else "ended with no verdict"
            counts[f"an episode {outcome}{where}"] += index not in model.explained_endings
        elif each.episode.truncated and not won and not each.episode.is_experiment:
            counts["an episode ran out of steps"] += 1
    return +counts


def _miss_in_words(miss: Miss) -> str:
    cause: Cause = miss.example.causes[0]
    event = _event_in_words(cause.event.on, str(cause.event.tile))
    if not miss.example.is_change:
        return f"{event} lacked its effect"
    if tile := changed_tile(cause):
        return f"a tile of type {tile.kind} changed"
    return {
        "motion": "the agent was moved",
        "reward": "a reward was paid",
        "hand": "the hand changed",
        "opaque": "the view was blocked",
        "moves": f"a {cause.event.tile} moved",
    }.get(
        cause.aspect,
        f"{cause.aspect} changed" if cause.aspect.startswith("counter") else f"{event} had another effect",
    )


def _event_in_words(on: str, tile: str) -> str:
    return str(Rule(on, tile)).removesuffix(_IDLE)


def _untested(world: World, evidence: Sequence[Evidence]) -> dict[str, tuple[str, ...]]:
    """For each type of the world's own, the events that have been caused on none of its colours."""
    events = {
        each.event[:2] for episode in evidence for moment in episode.moments for each in moment.occurrences
    }
    # A step at a tile is one experiment, whether it enters or bumps.
    tested = {("enter" if on == "bump" else on, tile.kind) for on, tile in events}
    actions = {
        "enter": True,
        "lift": "pickup" in world.parts.actions,
        "toggle": "toggle" in world.parts.actions,
    }
    found = {}
    for tile in sorted(
        {tile for each in evidence for tile in each.first_tiles.values() if tile.kind not in KIND_NAMES}
    ):
        traits = declared_traits(tile, world)
        wanted = [
            on
            for on, is_possible in actions.items()
            if is_possible and not (on == "lift" and traits.get("walkable"))
        ]
        if untested := tuple(
            on for on in wanted if (on, tile.kind) not in tested and not traits.get("deadly")
        ):
            found[tile.kind] = untested
    return found


def _evidence_in_words(support: Support) -> str:
    return f"seen {_times(support.confirmed)}" + f", and not {_times(support.contradicted)}" * bool(
        support.contradicted
    )


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def _shortened(lines: Sequence[str]) -> list[str]:
    return [*lines[:_MOST_LINES], *[f"and {len(lines) - _MOST_LINES} more"] * (len(lines) > _MOST_LINES)]
