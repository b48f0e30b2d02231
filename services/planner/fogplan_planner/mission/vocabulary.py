"""The words of the mission language, and the lexer that groups them into the grammar's terminals."""

import re
import unicodedata
from itertools import product
from typing import NamedTuple, TypeAlias

from fogplan_core.errors import InvalidInput
from fogplan_core.goal import Colour, DoorState, Noun, Side

MISSION_FIELD = "observation.mission"

Meaning: TypeAlias = Colour | DoorState | Noun | Side | None


class Phrase(NamedTuple):
    terminal: str
    meaning: Meaning
    text: str


_WALK = "go|goes|going|gone|walk|walking|move|moving|head|run|navigate|travel|proceed|get|getting|come"
_LAVA = "|the|any", "lava|obstacles"

# Terminal, meaning, then the slots of a phrase. A slot lists its alternatives; an empty one is optional.
_LEXICON: tuple[tuple[str, Meaning, tuple[str, ...]], ...] = (
    ("GO_TO", None, (_WALK, "|over|up", "to|toward|towards")),
    ("GO_TO", None, ("goto|reach|reaching|reached|find|finding|found|approach|visit|locate|arrive at",)),
    ("STEP_ON", None, ("step|stand|walk|go|get|move", "on|onto|into")),
    ("FACE", None, ("face|facing|faced|look at|turn to|turn toward|turn towards",)),
    ("TAKE", None, ("pick|picking|picked|lift", "|up")),
    ("TAKE", None, ("pickup|grab|grabbing|grabbed|take|taking|taken|get|getting|fetch|fetching|fetched",)),
    ("TAKE", None, ("collect|collecting|collected|retrieve|obtain|acquire|hold",)),
    ("OPEN", None, ("open|opening|opened", "|up")),
    ("OPEN", DoorState.LOCKED, ("unlock|unlocking|unlocked|unlock and open", "|up")),
    ("PUT", None, ("put|putting|place|placing|placed|drop|dropping|dropped|set|move|bring", "|down")),
    ("USE", None, ("use",)),
    ("WITH", None, ("with|using",)),
    ("TO", None, ("to|in order to",)),
    ("FROM", None, ("from|in",)),
    ("ROOM", None, ("room",)),
    ("UP", None, ("up",)),
    ("DOWN", None, ("down",)),
    ("NEXT_TO", None, ("next to|right next to|beside|besides|adjacent to|alongside|by",)),
    ("NEAR", None, ("near|near to|nearby|close to",)),
    ("ARTICLE", None, ("the|a|an|any|some",)),
    ("IT", None, ("it",)),
    ("MATCHING", None, ("matching object", "|at the end of the hallway|at the end of the corridor")),
    *(("COLOUR", colour, (colour.name.lower(),)) for colour in Colour),
    ("COLOUR", Colour.GREY, ("gray",)),
    ("COLOUR", Colour.PURPLE, ("violet",)),
    *(("NOUN", noun, (noun.name.lower(),)) for noun in Noun),
    ("NOUN", Noun.OBJECT, ("thing|item",)),
    ("NOUN", Noun.GOAL, ("goal", "square|tile|cell")),
    ("NOUN", Noun.FLOOR, ("floor", "square|tile|cell")),
    ("NOUN", Noun.TILE, ("square|cell",)),
    ("STATE", DoorState.LOCKED, ("locked",)),
    ("STATE", DoorState.CLOSED, ("closed",)),
    ("SIDE", Side.LEFT, ("on|to|at", "your|the", "left", "|side|hand side|of you")),
    ("SIDE", Side.RIGHT, ("on|to|at", "your|the", "right", "|side|hand side|of you")),
    ("SIDE", Side.FRONT, ("in front|ahead", "|of you")),
    ("SIDE", Side.BEHIND, ("behind", "|you")),
    ("AND", None, ("and|&|and also",)),
    (
        "THEN",
        None,
        ("then|next|finally|lastly|afterwards|after that|first then|first , then|first and then",),
    ),
    ("PAUSE", None, (",|;|.|!|?",)),
    ("FIRST", None, ("first|firstly",)),
    ("AFTER", None, ("after|once", "|you|you have|you've|having")),
    ("BEFORE", None, ("before", "|you")),
    # The guard sees to these in every mission.
    ("ADVICE", None, ("avoid", *_LAVA)),
    ("FILLER", None, ("avoiding|while avoiding", *_LAVA)),
    ("FILLER", None, ("without touching", "|the|any", "lava")),
    # Getting to a goal square sees to these.
    ("ROUTE", None, ("find", "the|an", "opening|gap")),
    ("ROUTE", None, ("traverse|cross|navigate|explore|go through", "the", "rooms|maze")),
    ("FILLER", None, ("please|now|go|go and|that is|which is|that's|can you|could you|try to",)),
    ("FILLER", None, ("you", "must|should|need to|have to")),
)

_PHRASES = {
    tuple(" ".join(choice).split()): (terminal, meaning)
    for terminal, meaning, slots in _LEXICON
    for choice in product(*(slot.split("|") for slot in slots))
}
_PREFIXES = {words[:length] for words in _PHRASES for length in range(1, len(words) + 1)}
_KNOWN_WORDS = {word for words in _PHRASES for word in words}
TERMINALS = sorted({terminal for terminal, _, _ in _LEXICON} - {"FILLER", "PAUSE"})

_WORD = re.compile(r"\w+(?:'\w+)?|[^\w\s\"'`“”]")
_LINK_STRENGTH = {"PAUSE": 0, "AND": 1, "THEN": 2, "AFTER": 3, "BEFORE": 3, "FIRST": 3}


def read_phrases(text: str) -> list[Phrase]:
    """Split a mission into the longest phrases that the vocabulary has, without fillers."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    words = _WORD.findall(re.sub("[-_]", " ", plain))
    phrases: list[Phrase] = []
    start = 0
    while start < len(words):
        end = _end_of_phrase(words, start)
        phrase = Phrase(*_PHRASES[tuple(words[start:end])], " ".join(words[start:end]))
        if phrase.terminal != "FILLER":
            _append(phrases, phrase)
        start = end
    if phrases and phrases[-1].terminal == "PAUSE":
        phrases.pop()
    # Clauses that only punctuation joins are done in order, which meets either reading.
    return [phrase._replace(terminal="THEN") if phrase.terminal == "PAUSE" else phrase for phrase in phrases]


def _end_of_phrase(words: list[str], start: int) -> int:
    end = reach = start
    while reach < len(words) and tuple(words[start : reach + 1]) in _PREFIXES:
        reach += 1
        if tuple(words[start:reach]) in _PHRASES:
            end = reach
    if end > start:
        return end
    if reach == len(words):
        raise InvalidInput(MISSION_FIELD, f"the mission stops short after {words[-1]!r}")
    # A known word that breaks a phrase off is not to blame: "close" begins only "close to".
    if reach > start and words[reach] in _KNOWN_WORDS:
        raise InvalidInput(MISSION_FIELD, f"cannot understand the word {words[start]!r} as it is used here")
    raise InvalidInput(MISSION_FIELD, f"cannot understand the word {words[reach]!r}")


def _append(phrases: list[Phrase], phrase: Phrase) -> None:
    """Add a phrase. Of a run of links such as ", and then", the strongest stands for all."""
    if not phrases:
        if phrase.terminal != "PAUSE":
            phrases.append(phrase)
        return
    strengths = _LINK_STRENGTH.get(phrases[-1].terminal), _LINK_STRENGTH.get(phrase.terminal)
    if strengths[0] is None or strengths[1] is None or (0 not in strengths and strengths != (1, 2)):
        phrases.append(phrase)
    elif strengths[1] > strengths[0]:
        phrases[-1] = phrase
