"""Compiles a world, with what has been learned of it, to the tables that kernels read."""

from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from fogplan_core.world import tables as t
from fogplan_core.world import tiles as stock
from fogplan_core.world.actions import (
    OWN,
    PRIMITIVE_NAMES,
)
from fogplan_core.world.decoding import fill_decoder
from fogplan_core.world.dynamic_tables import cued_counters, write_dynamics
from fogplan_core.world.grounding import Ground, ground_rules
from fogplan_core.world.hierarchical import is_hierarchical
from fogplan_core.world.legend import Legend
from fogplan_core.world.model import World
from fogplan_core.world.names import ANYTHING
from fogplan_core.world.presets import PRESETS
from fogplan_core.world.rows import Row, Rule, Traits
from fogplan_core.world.rule_tables import summarise_rules, write_actions, write_rules
from fogplan_core.world.tables import ANY, Tables
from fogplan_core.world.tiles import COLOUR_NAMES, NOTHING, STOCK, Tile
from fogplan_core.world.traits import derived_traits, events_to_try, most_like, own_traits, underfoot

PERMITS = {"lift": t.LIFTING, "toggle": t.TOGGLING, "open": t.OPENING, "gamble": t.MAY_RISK_DEATH}


class WorldAdditions(NamedTuple):
    """What an episode adds to its declared world: tiles seen, rules learned, and the goal's prohibitions."""

    palette: tuple[Tile, ...] = ()
    rows: tuple[Row, ...] = ()  # learned; the latest comes last, and takes precedence

    actions: tuple[str, ...] = ()
    forbidden: tuple[tuple[Tile, int], ...] = ()  # a class, and a bit for each event
    experiment: bool = False


class CompiledWorld:
    """A world's tables, with the names and ground rules that they were made from."""

    def __init__(self, world: World, additions: WorldAdditions) -> None:
        self.world, self.additions, self.tables = world, additions, Tables()
        learned = additions.rows[::-1]
        self.rules = (*(row for row in learned if isinstance(row, Rule)), *world.parts.rules)
        traits = (*(row for row in learned if isinstance(row, Traits)), *world.parts.tiles)
        self.legend = Legend(world, traits, additions.palette)
        self.tables.is_hierarchical = is_hierarchical(world.declared)
        if self.tables.is_hierarchical:
            self.legend.add_declared_types()  # it plans for tiles that it has not seen yet
        self.ground = ground_rules(self.legend, self.rules)
        self.traits = {tile: own_traits(self.legend, tile) for tile in self.legend.tiles}
        self.actions = additions.actions or world.parts.actions
        self.tables.has_recipes = any(row.is_recipe for row in self.ground)
        self._mark_rules()
        self._mark_risks()
        self._write_rules()
        self._write_tiles()
        write_actions(self.tables, self.actions, self.ground)
        write_dynamics(self.tables, self.legend, self.ground)
        self.numbering = bytes(number & 0xFF for number in self.tables.numbers).ljust(256)  # for `translate`
        fill_decoder(self.tables.decoder, self.legend)

    def action_name(self, primitive: int) -> str:
        return PRIMITIVE_NAMES[primitive] if primitive < OWN else self.actions[primitive - OWN]

    def is_from_preset(self, row: Ground) -> bool:
        """Whether a ground rule is the preset's own or follows from a trait, and so is not the user's or
        learned.
        """
        return row.source == ANY or row.source >= len(self.rules) - len(
            PRESETS[self.world.declared.base].rules
        )

    def _mark_rules(self) -> None:
        """Give each tile the traits that follow from the rules about it."""
        traits = self.traits
        free = {
            row.tile
            for row in self.ground
            if row.event == t.TOGGLE_IT and row.holding == ANY and row.relaxed.becomes != ANY
        }
        for row in self.ground:
            traits[row.tile] |= row.event_bit | t.CONTAINER * bool(row.flags & t.REVEALS)
            traits[row.tile] |= t.WINNING * bool(row.flags & t.WINS and row.event == t.ENTER)
            if row.event == t.TOGGLE_IT and row.relaxed.becomes != ANY and not traits[row.tile] & t.WALKABLE:
                traits[row.tile] |= t.SHUT | t.LOCK * (row.tile not in free)
            traits[row.tile] |= t.INGREDIENT * row.is_recipe
            if row.holding > NOTHING:
                traits[row.holding] |= t.TOOL
            if not self.is_from_preset(row):
                for tile in chain(*row.conversions, (row.tile, NOTHING) if row.flags & t.PUSHES else ()):
                    traits[tile] |= t.TRANSIENT * (not traits[tile] & t.DOORWAY) | t.THING * (tile != NOTHING)
                if row.event < t.STEP or (row.event > t.TICK and self.rules[row.source].tile != "anything"):
                    for tile in (row.tile, row.beside):
                        if tile > NOTHING:
                            traits[tile] = traits[tile] & ~t.UNDESCRIBED | t.THING | t.USEFUL

    def _mark_risks(self) -> None:
        """Mark the tiles on which a risk withholds an action, or the goal forbids one."""
        read = self.world.names.read
        # What a rule of the world's own asks to be carried is meant to be lifted.
        carried = {
            row.tile if row.event == t.MEET else row.holding
            for row in self.ground
            if not self.is_from_preset(row)
        }
        used = {row.tile for row in self.ground if not self.is_from_preset(row)}
        for risk in self.world.parts.risks:
            for tile in (tile for text in risk.tiles for tile in self.legend.matching(read(text))):
                if risk.withholds == "haste":
                    self.traits[tile] |= t.MAY_MOVE * (
                        "moves" not in self.legend.traits(tile) and tile not in used
                    )
                elif risk.withholds != "lift" or tile not in carried:
                    self.tables.risky[tile] |= PERMITS.get(risk.withholds, 0)
        for wanted, events in self.additions.forbidden:
            for tile in self.legend.matching(wanted):
                self.tables.forbidden[tile] |= events
                self.traits[tile] |= t.FORBIDDEN * (events >> t.ENTER & 1)

    def _write_rules(self) -> None:
        learned = len(self.rules) - len(self.world.parts.rules)
        self.tables.rule_count, cued = len(self.rules), cued_counters(self.world)
        flags = [
            t.IRREVERSIBLE * self._is_irreversible(row)
            | t.LEARNED * (0 <= row.source < learned)
            | t.CUED * any(counter in cued for counter, _, _ in row.conditions)
            for row in self.ground
        ]
        self._rule_arrays = write_rules(self.tables, self.ground, flags)
        summarise_rules(self.tables, self.ground, self.traits)
        for row, row_flags in zip(self.ground, flags, strict=True):
            if row.is_exhaustible and not self.is_from_preset(row):
                self.tables.exhaustible[row.tile] |= 1 << row.event
            if row_flags & t.IRREVERSIBLE and row.event in (t.STEP, t.LEAVE):
                self.tables.no_return[row.tile] = True
        self._mark_prerequisites()

    def _mark_prerequisites(self) -> None:
        """Mark what the rules' conditions ask for. A rule about a type not yet seen has no ground rule."""
        tables, read = self.tables, self.world.names.read
        tools = {read(rule.holding) for rule in self.rules if rule.holding} - {ANYTHING}
        for tile in chain.from_iterable(map(self.legend.matching, tools)):
            tables.prerequisite[tile] = tile != NOTHING
        if any(rule.count for rule in self.rules):
            for tile in self.legend.tiles:
                tables.prerequisite[tile] |= bool(tables.worth[tile] and tables.exhaustible[tile])

    def _is_irreversible(self, row: Ground) -> bool:
        """Whether a rule of the world's own may close a route for good."""

        def is_safe_ground(tile: int) -> bool:
            return self.traits.get(tile, 0) & (t.WALKABLE | t.DEADLY) == t.WALKABLE

        closes_route = any(is_safe_ground(was) and not is_safe_ground(now) for was, now in row.conversions)
        is_lasting = not (self.is_from_preset(row) or row.lasts)
        return is_lasting and (closes_route or row.is_one_way or bool(row.flags & t.PUSHES))

    def _write_tiles(self) -> None:
        tables, legend = self.tables, self.legend
        tables.tile_count = max(legend.tiles) + 1
        families, kinds = dict[object, int](), dict[object, int]()
        colours = {name: index for index, name in enumerate(COLOUR_NAMES)}
        events = sum(1 << t.EVENT_NAMES.index(name) for name in set(self.world.parts.experiments)) & 0x7F
        for number, tile in legend.tiles.items():
            said, traits = legend.traits(number), derived_traits(self.traits[number], number, legend)
            self.traits[number] = tables.traits[number] = traits
            tables.has_movers |= bool(traits & t.MOVES)
            tables.cost[number] = int(str(said.get("cost", 0)))
            tables.family[number] = families.setdefault(tile[:2], len(families))
            tables.kind[number] = kinds.setdefault(tile.kind, len(kinds))
            tables.colour[number] = colour = colours.setdefault(tile.colour, len(colours))
            tables.stock[number] = number if number < STOCK else most_like(traits, colour)
            tables.underfoot[number] = underfoot(legend, number, traits)
            tables.experiment_mask[number] = (
                events & events_to_try(traits, tile, self.additions.experiment) & ~tables.forbidden[number]
            )
        for row in self.ground:
            # A learned rule that a toggle does nothing rests on failures alone, so experiments go on.
            if (
                row.event == t.TOGGLE_IT
                and row.relaxed.becomes == ANY
                and row.source != ANY
                and self.rules[row.source] in self.additions.rows
            ):
                tables.experiment_mask[row.tile] |= 1 << t.TOGGLE_IT & ~tables.forbidden[row.tile]
        tables.has_undescribed_tiles = any(
            traits & t.UNDESCRIBED for tile, traits in self.traits.items() if tile >= STOCK
        )
        tables.has_experiments = any(tables.experiment_mask)
        tables.stand_in = stock.tile_of(stock.OBSTACLE)


@lru_cache(maxsize=256)
def compile_world(world: World, additions: WorldAdditions) -> CompiledWorld:
    """Compile a world, or return the cached result.

    Raises InvalidInput if the palette or the rules pass their limits.
    """
    return CompiledWorld(world, additions)
