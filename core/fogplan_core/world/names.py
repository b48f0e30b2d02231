"""A world's words for tiles, and the reading of a class of tiles from text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from fogplan_core.world.actions import PRIMITIVE_NAMES
from fogplan_core.world.tables import EVENT_NAMES, OWN_EVENT
from fogplan_core.world.tiles import COLOUR_NAMES, DOOR_STATES, KIND_NAMES, Tile

SAME, OBJECT = "same", "object"
ANYTHING = Tile()
# A number that has no name is called by its channel, as in "type11".
NUMBERED = re.compile(r"(type|colour|state)(0|[1-9][0-9]{0,2})")
# A class of tiles gives these a meaning of their own.
_RESERVED = {SAME, OBJECT, "anything", "nothing", "a", "the", "any", *DOOR_STATES.values()}
_PARTS = {"type": "kind", "colour": "colour", "state": "state"}
_SPELLINGS = {"gray": "grey", "shut": "closed", "nothing": "empty", "color": "colour"}
_LEAST_SIMILARITY = 0.7  # difflib's ratio. Below it, "timer" would be taken for "tile"


def plain(text: str) -> str:
    """Text in a normal form, in which letter case, spacing, hyphens and underscores make no difference."""
    return " ".join(re.sub("[-_]", " ", text).casefold().split())


def mission_text(text: str) -> str:
    """A mission or a part of one, as a world holds it: in lower case, with single spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def is_free(name: str) -> bool:
    """Whether a type or a colour may be called this."""
    return (
        name not in _RESERVED
        and not NUMBERED.fullmatch(name)
        and name.replace(" ", "").isalnum()
        and len(name) <= 40
    )


def nearest(word: str, valid: Iterable[str]) -> str:
    """ "; did you mean ...?" with the valid word that is most alike, or nothing if none is close."""
    return "".join(
        f"; did you mean {close!r}?" for close in get_close_matches(word, sorted(valid), 1, _LEAST_SIMILARITY)
    )


def named_type(name: str) -> Tile:
    state, _, kind = name.partition(" ")
    return Tile(kind, state=state) if kind and state in DOOR_STATES.values() else Tile(name)


class Names:
    """The names of a world's types, colours, counters and events."""

    def __init__(
        self, types: Iterable[str], colours: Iterable[str], counters: Iterable[str], actions: Sequence[str]
    ) -> None:
        self.counters = {name: index for index, name in enumerate(("", *counters))}  # the first is unnamed
        self.own_actions = {
            name: actions.index(name) for name in actions if name not in (*PRIMITIVE_NAMES, "nothing")
        }
        self.events = {name: OWN_EVENT + number for name, number in self.own_actions.items()}
        self.events |= {name: event for event, name in enumerate(EVENT_NAMES)}
        self.kinds = {named_type(name).kind for name in types} | set(KIND_NAMES)
        self.colours = {*colours, *COLOUR_NAMES}
        self._parts = (
            dict.fromkeys(DOOR_STATES.values(), "state")
            | dict.fromkeys((*self.colours, SAME), "colour")
            | dict.fromkeys((*self.kinds, OBJECT), "kind")
        )
        self._read = {"anything": ANYTHING}

    def read(self, text: str) -> Tile:
        """The class of tiles that a text names. Raises ValueError, naming the word at fault."""
        if (known := self._read.get(text)) is None:
            known = self._parse(text)
            if len(self._read) < 4096:
                self._read[text] = known
        return known

    def _parse(self, text: str) -> Tile:
        spaced = re.sub(
            r"\b(type|colou?r|state) ?(\d+)", lambda m: _SPELLINGS.get(m[1], m[1]) + m[2], plain(text)
        )
        words = [word if word in self._parts else _SPELLINGS.get(word, word) for word in spaced.split()]
        words = [word for word in words if word not in ("a", "the", "any", "anything")]
        found = dict[str, str]()
        while words:
            phrases = (" ".join(words[:length]) for length in range(len(words), 0, -1))
            phrase = next((each for each in phrases if each in self._parts), words[0])
            numbered = NUMBERED.fullmatch(phrase)
            part = _PARTS[numbered[1]] if numbered else self._parts.get(phrase)
            # A word such as "orange" may be both a colour and a type.
            if part == "kind" and phrase in self.colours and len(words) > len(phrase.split()):
                part = "colour"
            if part is None:
                raise ValueError(
                    f"{phrase!r} is not a type, a colour or a state{nearest(phrase, self._parts)}"
                )
            if part in found:
                raise ValueError(f"{text!r} names both {found[part]!r} and {phrase!r}")
            found[part], words = phrase, words[len(phrase.split()) :]
        return Tile(**found)
