"""The tuning constants of the planner and the monitor. None is particular to a world."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """Each constant with its unit and its reason. Kernels read them as compile-time constants."""

    # The search:
    # Nodes that a narrow search may spend for each reachable pose, before other options get a turn.
    narrow_effort: int = 120
    wide_effort: int = 250  # The same, for a wide search.
    experiment_effort: int = 60  # The same, for an experiment: others are waiting to be tried.
    repeated_effort: int = 30  # The same, for a search that has failed before on much the same map.
    # Nodes that a pruned search may take, however small a share of the budget that is.
    least_search_nodes: int = 20_000
    # The same, in distance fields: a short plan fills this many, however large the map.
    least_search_fields: int = 12
    # Beyond that, a pruned search gets one part in this many of the remaining budget.
    pruned_budget_divisor: int = 12
    # A complete search leaves one part in this many for the fallbacks after it.
    reserve_budget_divisor: int = 4
    # Expansions after which the heuristic's weight doubles, trading a few steps for bounded effort.
    first_reweighting: int = 12
    second_reweighting: int = 48  # Expansions after which it doubles again.
    max_weight: int = 4  # The heuristic's greatest weight in a pruned search.
    # A complete search goes on doubling it, whenever it has made this many expansions for each unit of it.
    expansions_per_weight: int = 256
    max_complete_weight: int = 32
    # Cells from which `max_weight` is used at once, since a budget pays for few expansions. Such a map is
    # also explored one window at a time.
    large_map_cells: int = 64 * 64
    narrow_drop_cells: int = 4  # Cells on which one expansion of a narrow search tries to free the hand.
    wide_drop_cells: int = 16  # The same, for a wide search.
    # Steps charged for a drop that blocks a route, which may have to be cleared later.
    chokepoint_cost: int = 3
    # Steps charged for converting a thing in passing: more than any detour around one thing.
    waste_cost: int = 16
    count_lookahead: int = 8  # Counted things that one search plans for.
    # Steps within which a part is made, or an ingredient picked up, before exploring on.
    preparation_range: int = 14

    # Estimates, in steps:
    alter_cost: int = 1  # To clear a tile by a toggle or the like.
    push_cost: int = 3  # To push one out of the way.
    destroy_cost: int = 4  # To open a container that is in the way, whose content may be too.
    lift_cost: int = 5  # To lift one, turn, drop it and turn back.
    full_hand_cost: int = 3  # To free the hand first.
    fetch_cost: int = 3  # To pick a tool up and turn round, on top of the walk.
    obstacle_cost: int = 2  # For each obstacle left on the relaxed route.
    recipe_cost: int = 4  # For each product that has still to be made.
    # For each unit that the counter lacks. It must outweigh the walk to one, or no search would go there.
    count_cost: int = 8

    # Exploration:
    # Steps beyond the nearest viewpoint at which viewpoints stop being candidates. Doors always are.
    horizon: int = 20
    # Steps that the first window reaches, where a large map is explored one window at a time.
    window_reach: int = 20
    # Cells that opening a container is worth: about what a look round a corner reveals.
    container_gain: int = 10
    # Score that keeps a door among too many candidates: more than viewpoints' scores differ by.
    opening_bonus: int = 10
    # Cells a side of the squares over which too many candidates are spread, to give the ranker a choice.
    spread_square: int = 3
    spread_bonus: int = 2  # Score for being the best of such a square and heading.
    # Steps by which a plan must exceed a straight line before new cells may hold a short cut.
    detour: int = 6

    # Experiments, in steps:
    enter_penalty: int = 12  # Added for how hard each event may be to undo.
    bump_penalty: int = 16
    lift_penalty: int = 2
    toggle_penalty: int = 4
    drop_penalty: int = 8
    carrying_cost: int = 5  # To pick a thing up, or put one down.
    pairing_cost: int = 4  # To place it by another.
    known_use_cost: int = 120  # For a thing that is already an ingredient, since it seldom has a second use.
    experiment_rounds: int = 3  # Times that all experiments are repeated, since noise may have spoiled one.
    # An episode without a goal that has made fewer new experiments than this repeats earlier episodes'.
    few_experiments: int = 8
    experiment_attempts: int = 24  # Experiments that one replan tries to find a plan for.

    # Markov decision processes:
    # The discount rate, which is 1 less the discount factor, under the objective "mission". At this rate, a
    # 1% risk of a loss is worth 100 steps.
    discount_rate: float = 1e-4
    # The same if the step limit is not known. It stands for the chance that a step is the episode's last.
    discount_rate_without_limit: float = 1e-3
    # The same near deadly entities that move by chance. It stands for the risk that no forecast shows.
    discount_rate_among_hazards: float = 0.01
    patience: int = 24  # Replans without progress that add that rate once more, up to this many times.
    tie_breaking_rate: float = (
        1e-6  # The rate under "return". It only makes the earlier of two equal returns better.
    )
    loss_penalty: float = 1e-3  # Charged for a loss where a win pays 1, so that survival always counts.
    longest_horizon: int = 4096  # Steps. A limit that is further off than this is treated as none.
    # Steps that count towards the return if no limit is known, on top of two for each known cell.
    least_horizon: int = 128
    exact_budget_divisor: int = 10  # An exact solution may have one state for this many nodes of the budget.
    # The same, for one that is tried before a pruned solution although nothing depends on chance.
    deterministic_budget_divisor: int = 64
    pruned_states_divisor: int = 20  # The same, for a pruned one.
    most_backups: int = 1 << 29  # Edges times sweeps, after which value iteration stops: about a second.
    exact_plan_length: int = 16  # Actions. A longer plan would need more of the solution to be kept.
    # Steps for which a pruned solution follows the entities that move by chance, and how many it follows.
    # Each further step or entity multiplies the states by about four.
    entity_lookahead: int = 3
    followed_entities: int = 2
    # The same steps, for the nearest entity that is a target. It must be at most half as many cells away.
    pursuit_lookahead: int = 8
    obstacle_lookahead: int = 1  # The same, for one that can only be in the way.
    # Steps for which deadly entities are forecast: those that move by chance, and the patrols.
    forecast_steps: int = 4
    patrol_forecast_steps: int = 12
    # A chance hazard counts for this share of itself for each further step, since the agent can still react.
    forecast_decay: float = 0.3
    least_probability: float = 0.01  # A cell on which an entity is less likely than this is forgotten.
    waiting_slack: int = 2  # Steps after the earliest arrival at a pose that the narrowest search follows.
    # The states after which the narrowest search stops counting prizes, and the same while there is fog.
    prize_states: int = 400
    prize_states_in_fog: int = 100
    longest_countdown: int = 32  # Steps of a draining counter that a pruned solution looks past a payoff.
    depth_margin: int = 3  # Steps past the first win or viewpoint at which a pruned solution is first tried.
    value_tolerance: float = 0.002  # Of the largest reward. A smaller gain does not make a graph deeper.
    negligible_risk: float = 0.002  # A plan that is less likely to lose than this counts as safe.
    # The chance that what a viewpoint shows holds the best ending, or the best prize, that the world has.
    optimism: float = 0.5
    steps_to_unseen_ending: int = 20  # How far from the viewpoint that ending is taken to be.
    # The chance of a loss, under "mission", above which it is worth looking for a safer route.
    tolerated_risk: float = 0.01
    irreversible_factor: float = 0.5  # Scales an exploration bonus that lies past an irreversible step.
    fog_harm: float = 0.1  # The chance that a move into an unseen cell loses.
    doomed_factor: float = 0.1  # Scales it if, on the known map, the agent cannot survive from there.
    largest_pose_error: int = 2  # Cells by which slips that no view showed may have displaced the agent.

    # The watchdog, in replans without progress:
    # Replans from one pose with one thing in hand, before a transition is marked as failing.
    replans_to_reroute: int = 4
    replans_to_stall: int = 12  # The same, before the agent abstains.
    # Replans from anywhere, for each known cell. Revisiting the map takes about one under heavy noise.
    replans_per_cell: int = 4
    spare_replans: int = 64  # On top of those, for small maps.

    # Localisation, in cells:
    # Cells walked with no change in the view, before the agent turns round to check its pose.
    blind_cells: int = 20
    blind_cells_after_failure: int = 4  # The same, once a step is known to have failed.
    longest_blind_error: int = 64  # The greatest error in such a walk that is looked for.
    # Cells that must agree before one differing wall is taken for a change in the world.
    overlap_for_changed_wall: int = 8
    overlap_for_guess: int = 6  # Cells that must agree to confirm a pose that is otherwise a guess.
    nearby: int = 2  # Distance from the expected pose within which a match needs no landmark.
    whole_view: int = 20  # Size of a view that needs only one landmark, if nearly all of it matches.
    walls_for_alignment: int = 8  # Wall cells that must agree to join two maps that have no landmarks.
    # A lost agent's new map is aligned once in every (its cells / this) steps.
    alignment_cells_per_step: int = 128
    lost_margin: int = 16  # How far outside its map the agent may have been when it was lost.
    island_gap: int = 24  # Distance between the map and a place that is mapped separately.
    changed_objects: int = 2  # Objects that may differ from the map while the view still fits a pose.

    # Evidence:
    drops_to_empty_hand: int = 4  # Failed drops after which a hand that the view hides is taken to be empty.
    # Failures counted for steps that failed unseen: enough to avoid the cell, and leave it retests.
    inferred_failures: int = 4


TUNING = Tuning()
