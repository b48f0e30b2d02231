"""The hierarchical planner's tuning constants.

All worlds share them. They do not scale with a world's map, drain periods or episode length.
"""

from typing import NamedTuple


class Tuning(NamedTuple):
    """Each constant with its unit and its reason. Targets are compared by a score in steps; lowest wins."""

    # Prices and preferences, in steps:
    unit_price: int = 4  # Of each unit of a counter that a route or a station uses up: about one more trip.
    reward_bonus: int = 8  # For an operator that pays, over one that only supplies another.
    tool_bonus: int = 10  # For one that makes a tool or a weapon, which eases all that follows.
    commitment_bonus: int = 6  # For the last step's target, so that near ties do not alternate.
    reserve_penalty: int = 15  # For gathering what only walls and bridges may need.
    idle_score: int = 150  # Of waiting: any other target within this many steps comes first.
    growth_divisor: int = 30  # A bonus of one step for each this many that a product takes to grow.
    blocking_price: int = 12  # Of building where that may close a passage for good.
    protection_bonus: int = 30  # For a wall beside a fragile tile.
    reserve: int = 6  # Walls or bridges for which to keep the materials.

    # Needs, in steps:
    deadline_margin: int = 45  # A refill is urgent when the way to it leaves less than this to spare.
    unseen_distance: int = 45  # Taken for the way to a refill that is not on the map.
    deadline_horizon: int = 130  # A need with more time left than this is not searched for.
    urgency_bonus: int = 200  # For an urgent refill. Ending the episode with the last reward gets twice this.
    top_up_divisor: int = 9  # A refill is worth a detour of one step for each this many that it adds.
    top_up_bonus: int = 15  # For a refill within that detour.

    # Health, in steps:
    health_price: int = 40  # Of losing half of it. The price is in inverse proportion to what is left.
    death_price: int = 1500  # Of losing all: about the length of a good episode.
    rest_score: int = 60  # Of resting in a shelter, less the price of the health that is missing.
    durative_score: int = 30  # Of a durative action that pays, on top of the way to a shelter.
    wall_steps: int = 6  # To build one of several walls, with the way to it.
    shelter_commitment: int = 40  # For going on with a shelter, so that its walls are not mined meanwhile.
    furthest_shelter: int = 40  # The most by which the agent sets out early for a distant shelter.
    largest_shelter: int = 8  # Cells. Entities may appear in a larger space.

    # Exploration:
    exploration_score: int = 30  # Steps, on top of the way: known targets within that come first.
    exploration_effort: int = 200  # Steps, divided by the cells revealed that may hold what is sought.
    least_likelihood: float = 0.04  # Of a cell that is far from the tiles among which that is found.
    stale_after: int = 80  # Steps after which a cell may hold an entity that it did not.
    stale_weight: float = 0.4  # Of such a cell, as a share of an unseen one.

    # Entities:
    hostile_memory: int = 6  # Steps for which a hostile one is taken to be where it was last seen.
    passive_memory: int = 150  # The same, for any other.
    hidden_memory: int = 1  # The same, for a hostile one whose cell is in view, since sensors flicker.
    regrowth_check: int = 20  # Steps until a tile that has not grown in time is expected to have.
    danger_divisor: int = 3  # A threatened cell's danger cost is the attack's price over this.
    largest_danger_cost: int = 10  # Steps of danger cost, for one entity and one cell.
    peak_score: int = -40  # Of sheltering during the entities' peak, on top of the way to a shelter.
    peak_lead: int = 5  # Steps before the peak by which the agent means to be in a shelter.
    peak_endurance: int = 70  # Steps for which a need may stay at zero, to shelter until a peak ends.
    peak_share: float = 0.85  # Of the peak, which a need should last: it drains more slowly at rest.
    preparation_bonus: int = 50  # For a refill of a need that would not last that share.
    peak_preparation: int = 75  # Steps before the peak from which needs must outlast it.

    # The lookahead:
    depth: int = 8  # Steps of a rollout: enough for a fight, or for a missile to pass.
    first_samples: int = 2  # Rollouts of every candidate.
    finalists: int = 10  # Candidates that get more.
    final_samples: int = 10  # Rollouts of each of those.
    shot_chance: float = 0.5  # The chance that a shooter which is ready and in range shoots in a step.
    pursuit_share: float = 0.6  # The share of one attack that is charged for a threat left at the end.
    delay_weight: int = 4  # Steps of progress that make up for one of evasion.
    patience: int = 12  # Steps of evasion after which a step's price has doubled, so no stand-off lasts.
    longest_delay: int = 20  # Steps of evasion after which the agent goes on, whatever the lookahead says.
    urgent_step_price: int = 3  # The price of a step on the way to an urgent refill.


TUNING = Tuning()
