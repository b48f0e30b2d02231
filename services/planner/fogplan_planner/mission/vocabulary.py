"""The words of the mission language: the stock ones, and a world's own names."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import product
from typing import Any, NamedTuple, TypeAlias

from fogplan_core.goal import ALL, Colour, DoorState, Noun, Side, Verb
from fogplan_core.world.model import World
from fogplan_core.world.names import named_type
from fogplan_core.world.tiles import COLOUR_NAMES, KIND_NAMES
from fogplan_core.world.wording import plural


class Phrase(NamedTuple):
    """A run of words that is one terminal of the grammar."""

    terminal: str
    meaning: Any  # depends on the terminal: a verb, a noun, a colour, a count, or None
    text: str


# Each phrase by its words. Words that only begin a longer phrase map to None.
Vocabulary: TypeAlias = dict[str, Phrase | None]
# Terminal, meaning, then the slots of a phrase. A slot lists its alternatives; an empty one is optional.
_Entry: TypeAlias = tuple[str, Any, tuple[str, ...]]

_WALK = "go|goes|going|gone|walk|walking|move|moving|head|run|navigate|travel|proceed|get|getting|come"
_STEP = "step|stepping|stepped|stand|standing|walk|walking|go|going|get|move|moving"
_BESIDE = "next to|right next to|beside|besides|adjacent to|alongside|by"
_NUMBERS = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_STOCK_NOUNS = {noun.name.lower(): noun for noun in Noun if noun.name.lower() in KIND_NAMES}
_STOCK_COLOURS = dict(zip(COLOUR_NAMES, Colour, strict=True))
_NOT_THINGS = ("unseen", "empty", "wall", "agent")


def plurals_of(name: str) -> tuple[str, ...]:
    """The spellings that are accepted as a name's plural."""
    return plural(name), f"{name}s", f"{name[:-1]}ies" if name[-1] == "y" else f"{name}s"


def _nouns(meaning: Noun | str, names: str, grounds: str = "") -> Iterator[_Entry]:
    """The singular and plural entries of some names. `grounds` may follow one, as in "goal square"."""
    for name in names.split("|"):
        yield "NOUN", meaning, (name, f"|{grounds}")
        yield "NOUNS", meaning, ("|".join(plurals_of(name)),)
        if grounds:
            yield "NOUNS", meaning, (name, "|".join(map(plural, grounds.split("|"))))


_LEXICON: tuple[_Entry, ...] = (
    ("GO_TO", None, (_WALK, "|over|up", "to|toward|towards")),
    ("GO_TO", None, ("goto|reach|reaching|reached|find|finding|found|approach|visit|locate|arrive at",)),
    ("VERB", Verb.REACH, (_STEP, "on|onto|into|over")),
    ("VERB", Verb.REACH, ("enter|entering|entered",)),
    ("VERB", Verb.FACE, ("face|facing|faced|look at|turn to|turn toward|turn towards",)),
    ("VERB", Verb.NEAR, (_STEP, _BESIDE.removesuffix("|by"))),
    ("VERB", Verb.PASS, (f"{_WALK}|step|pass|passing|passed", "through")),
    ("VERB", Verb.CLOSE, ("close|closing|shut|shutting",)),
    ("VERB", Verb.TOGGLE, ("toggle|toggling|toggled|press|pressing|pressed|pull|pulling|pulled",)),
    ("VERB", Verb.TOGGLE, ("flip|flipping|flipped|activate|activating|activated",)),
    ("TAKE", None, ("pick|picking|picked|lift|lifting", "|up")),
    (
        "TAKE",
        None,
        ("pickup|grab|grabbing|grabbed|take|taking|taken|get|getting|got|fetch|fetching|fetched",),
    ),
    ("TAKE", None, ("collect|collecting|collected|gather|retrieve|obtain|acquire|hold",)),
    ("TAKE", None, ("fetch|get|bring|grab", "me")),
    ("OPEN", None, ("open|opening|opened", "|up")),
    ("OPEN", DoorState.LOCKED, ("unlock|unlocking|unlocked|unlock and open", "|up")),
    ("PUT", None, ("put|putting|place|placing|placed|set",)),
    ("DROP", None, ("put|putting|place|placing|placed|set", "down")),
    ("DROP", None, ("drop|dropping|dropped", "|down|off")),
    ("BRING", None, ("bring|bringing|brought|carry|carrying|carried|deliver|move|push|pushing|pushed",)),
    ("USE", None, ("use",)),
    ("AVOID", None, ("|while", "avoid|avoiding")),
    ("AVOID", None, ("stay|staying|keep|keeping", "off")),
    ("TOUCH", None, ("touch|touching",)),
    ("NOT", None, ("don't|dont|do not|never|without",)),
    ("NOT", None, ("|you", "must not|mustn't|must never|should not|shouldn't|may not")),
    ("UNLIKE", None, ("not|non|isn't|that isn't|which isn't",)),
    ("WITH", None, ("with|using",)),
    ("TO", None, ("to|in order to",)),
    ("FROM", None, ("from|in",)),
    ("ROOM", None, ("room",)),
    ("UP", None, ("up",)),
    ("DOWN", None, ("down",)),
    ("NEXT_TO", None, (_BESIDE,)),
    ("NEAR", None, ("near|near to|nearby|close to",)),
    ("ARTICLE", None, ("the|a|an|any|some",)),
    ("COUNT", ALL, ("all|both", "|the|of the")),
    ("COUNT", ALL, ("every|each|each of the",)),
    *(("COUNT", count, (word, "|of the")) for count, word in enumerate(_NUMBERS.split("|"), 1)),
    ("COUNT", 1, ("any|any one|either|either one", "of", "|the")),
    ("NEAREST", None, ("nearest|closest",)),
    ("IT", None, ("it",)),
    ("MATCHING", None, ("matching object", "|at the end of the hallway|at the end of the corridor")),
    ("COLOUR", Colour.GREY, ("gray",)),
    ("COLOUR", Colour.PURPLE, ("violet",)),
    *_nouns(Noun.OBJECT, "object|thing|item"),
    *_nouns(Noun.TILE, "tile|square|cell"),
    *_nouns(Noun.GOAL, "goal|exit", "position|location"),
    ("STATE", DoorState.LOCKED, ("locked",)),
    ("STATE", DoorState.CLOSED, ("closed",)),
    ("SIDE", Side.LEFT, ("on|to|at", "your|the", "left", "|side|hand side|of you")),
    ("SIDE", Side.RIGHT, ("on|to|at", "your|the", "right", "|side|hand side|of you")),
    ("SIDE", Side.FRONT, ("in front|ahead", "|of you")),
    ("SIDE", Side.BEHIND, ("behind", "|you")),
    ("AND", None, ("and|&|and also|but",)),
    ("OR", None, ("or|nor",)),
    (
        "THEN",
        None,
        ("then|next|finally|lastly|afterwards|after that|first then|first , then|first and then",),
    ),
    ("PAUSE", None, (",|;|.|!|?",)),
    ("FIRST", None, ("first|firstly",)),
    ("AFTER", None, ("after|once", "|you|you've|having")),
    ("AFTER", Verb.HOLD, ("after|once", "you have")),
    ("BEFORE", None, ("before", "|you")),
    # These only describe the way to a goal square, and add no clause.
    ("ROUTE", None, ("find", "the|an", "opening|gap")),
    ("ROUTE", None, ("traverse|cross|navigate|explore|go through", "the", "room|rooms|maze")),
    ("FILLER", None, ("please|now|go|go and|either|that is|which is|that's|that are|which are",)),
    ("FILLER", None, ("can you|could you|try to|i want you to|i need you to|i would like you to",)),
    ("FILLER", None, ("you", "must|should|need to|have to")),
)
TERMINALS = sorted({terminal for terminal, _, _ in _LEXICON} - {"FILLER", "PAUSE"})


def _spelled_out(entries: Iterable[_Entry], known: Vocabulary) -> Vocabulary:
    """Add every phrase that the entries spell to `known`. Later entries replace earlier ones."""
    for terminal, meaning, slots in entries:
        for choice in product(*(slot.split("|") for slot in slots)):
            words = " ".join(choice).split()
            for length in range(1, len(words)):
                known.setdefault(" ".join(words[:length]), None)
            known[" ".join(words)] = Phrase(terminal, meaning, " ".join(words))
    return known


def _numerals() -> Iterator[_Entry]:
    for number in range(256):
        yield "COLOUR", f"colour{number}", (f"colour{number}|color{number}",)
        yield "STATE", f"state{number}", (f"state{number}|state {number}",)
        yield from _nouns(f"type{number}", f"type{number}", "tile")
        yield "COUNT", number + 1, (str(number + 1), "|of the")


@cache
def _stock(with_digits: bool) -> Vocabulary:
    """The vocabulary that every world has. The many words with digits are listed only on request."""
    return _spelled_out([*_LEXICON, *(_numerals() if with_digits else ())], {})


@lru_cache(maxsize=64)
def vocabulary_of(world: World, with_digits: bool) -> Vocabulary:
    """The stock vocabulary with the world's names. A name that is a type and a colour is the colour."""
    kinds = {name: _STOCK_NOUNS.get(name, name) for name in sorted(world.names.kinds - set(_NOT_THINGS))}
    colours: dict[str, Colour | str] = {name: _STOCK_COLOURS.get(name, name) for name in world.names.colours}
    for number, name in world.parts.types:
        if (kind := named_type(name).kind) in kinds:
            kinds[f"type{number}"] = kinds[kind]
    colours |= {f"colour{number}": colours[name] for number, name in world.parts.colours}
    grounds = dict.fromkeys((Noun.KEY, Noun.BALL, Noun.BOX, Noun.DOOR), "")
    nouns = [
        entry
        for name, noun in kinds.items()
        for entry in _nouns(noun, name, grounds.get(noun, "tile|square|cell"))  # type: ignore[arg-type]
    ]
    # Plurals first, so that a name which looks like one keeps its own meaning.
    nouns.sort(key=lambda entry: entry[0] == "NOUN")
    return _spelled_out(
        [*nouns, *(("COLOUR", colour, (name,)) for name, colour in colours.items())],
        dict(_stock(with_digits)),
    )
