"""Proposals of what lifting leaves in a hand that the view hides. Only a later drop shows that."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from fogplan_core.belief.examples import NO_EFFECT, Cause, Effect, Event, Example
from fogplan_core.world.tiles import Tile
from fogplan_monitor.learn.step import EMPTY, Step


def with_revealed_hand(step: Step, lifted: Tile, examples: Iterable[Example]) -> list[Example]:
    """The examples of a drop that has shown what a hidden hand held, since it lifted the tile `lifted`."""
    shown = step.after(step.front) or EMPTY
    made = Effect("hand", str(shown))
    lifting = Cause(Event("lift", lifted, EMPTY), "hand", (made,) if shown != lifted else (NO_EFFECT, made))
    # If the hand may have held another tile than was believed, its events' lack of effect shows nothing.
    examples = [each for each in examples if each.is_change or shown in (step.held, EMPTY)]
    for index, each in enumerate(examples):
        if each.is_change and any(cause.aspect == "becomes" and not cause.latest for cause in each.causes):
            # Either lifting has changed the tile, or putting it down has.
            others = [*examples[:index], *examples[index + 1 :]]
            return [
                *others,
                each._replace(causes=(lifting, *each.causes)) if shown != lifted else Example((lifting,)),
            ]
    return [*examples, Example((lifting,))]


def with_possible_held_tiles(examples: Sequence[Example]) -> list[Example]:
    """The examples, with further tiles that a hidden hand may have held before a drop.

    If the drop shows B, and another example shows that "near" turns A into B on that side, A is one.
    """
    sources = defaultdict[tuple[str, object], dict[Tile, None]](dict)
    for each in examples:
        for event, aspect, effects, *_ in each.causes if each.is_change else ():
            if (event.on, aspect, event.put_down) == ("near", "becomes", False):
                sources[event.side, effects[0].value][event.tile] = None

    def widened(example: Example) -> Example:
        lifting, *others = example.causes
        side = next((cause.event.side for cause in others if cause.event.put_down), None)
        if lifting.aspect != "hand" or not side:
            return example
        held = (tile for tile in sources[side, lifting.effects[0].value] if tile != lifting.event.tile)
        effects = (*(Effect("hand", str(tile)) for tile in held), *lifting.effects)
        return example._replace(causes=(lifting._replace(effects=effects), *others))

    return [widened(each) if len(each.causes) > 1 else each for each in examples]
