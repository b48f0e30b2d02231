"""Puts cells into words, relative to the agent."""

from collections.abc import Iterator, Mapping, Set
from itertools import product

from fogplan.unwrapping.symbolic import USUAL_COLOURS
from fogplan_core.world.tiles import KIND_NAMES, Tile

Place = tuple[int, int]  # steps ahead, and steps to the right
Area = tuple[range, range]  # a rectangle of places
Cells = Mapping[Place, Tile]

# Types that are described as rectangles, and not cell by cell.
TERRAIN = "wall", "lava"
_USUAL_COLOURS = {KIND_NAMES[kind]: colour for kind, colour in USUAL_COLOURS.items()}


def name_of(tile: Tile) -> str:
    """A tile with its article. A wall and lava get a colour only if it is not their usual one."""
    if tile.kind in TERRAIN and tile.colour == _USUAL_COLOURS[tile.kind]:
        tile = Tile(tile.kind)
    return str(tile) if tile.kind == "lava" else f"{'an' if str(tile)[0] in 'aeiou' else 'a'} {tile}"


def area_of(place: Place) -> Area:
    return range(place[0], place[0] + 1), range(place[1], place[1] + 1)


def where(area: Area) -> str:
    """For example, "2 steps ahead and 1 step left", or "0 to 4 steps ahead and 1 step right"."""
    parts = _along_axis(area[0], "behind", "ahead"), _along_axis(area[1], "left", "right")
    return " and ".join(filter(None, parts)) or "under you"


def _along_axis(span: range, back: str, forth: str) -> str:
    """The offsets along one axis in words, or "" for 0."""
    low, high = span[0], span[-1]
    if low < 0 < high:
        return f"{_steps(-low)} {back} to {_steps(high)} {forth}"
    near, far, way = (low, high, forth) if high > 0 else (-high, -low, back)
    return f"{near} to " * (near != far) + f"{_steps(far)} {way}" if far else ""


def _steps(count: int) -> str:
    return f"{count} step{'s' * (count > 1)}"


def distance_to(area: Area) -> tuple[int, ...]:
    """A key that sorts areas by their nearest cell."""
    return sum(max(span[0], -span[-1], 0) for span in area), area[0][0], area[1][0]


def features(cells: Cells) -> list[tuple[Tile, Area]]:
    """Each object and each rectangle of terrain, the nearest first."""
    found = [(tile, area_of(at)) for at, tile in cells.items() if tile.kind not in (*TERRAIN, "empty")]
    for tile in {tile for tile in cells.values() if tile.kind in TERRAIN}:
        places = {at for at, each in cells.items() if each == tile}
        found += [(tile, area) for area in cover(places, places)]
    return sorted(found, key=lambda each: (distance_to(each[1]), each[0]))


def cover(wanted: Set[Place], allowed: Set[Place]) -> Iterator[Area]:
    """Rectangles of `allowed` places that together hold all the `wanted` ones. They are chosen greedily."""
    left = set(wanted)
    while left:
        areas = [_grown(area_of(min(left)), axes, allowed) for axes in ((0, 1), (1, 0))]
        area = max(areas, key=lambda each: len(left.intersection(product(*each))))
        left -= {*product(*area)}
        yield area


def _grown(area: Area, axes: tuple[int, int], allowed: Set[Place]) -> Area:
    """The area, extended as far as it can be along one axis and then along the other."""
    spans = list(area)
    for axis, step in product(axes, (-1, 1)):
        while True:
            edge = spans[axis][-1 if step > 0 else 0] + step
            if not all(((other, edge) if axis else (edge, other)) in allowed for other in spans[1 - axis]):
                break
            spans[axis] = range(min(edge, spans[axis].start), max(edge + 1, spans[axis].stop))
    return spans[0], spans[1]


def openings(cells: Cells) -> list[Area]:
    """The empty cells that are a gap in a wall. Those along a corridor are not."""

    def is_between_walls(ahead: int, right: int, along: Place) -> bool:
        ends = ((ahead + sign * along[0], right + sign * along[1]) for sign in (-1, 1))
        return all(end in cells and cells[end].kind == "wall" for end in ends)

    gaps = [
        area_of((ahead, right))
        for (ahead, right), tile in cells.items()
        for along in ((0, 1), (1, 0))
        if tile.kind == "empty"
        and is_between_walls(ahead, right, along)
        and not any(
            is_between_walls(ahead + sign * along[1], right + sign * along[0], along) for sign in (-1, 1)
        )
    ]
    return sorted(set(gaps), key=distance_to)
