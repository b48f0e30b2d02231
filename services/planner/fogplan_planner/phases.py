"""The planner's own phases of a step. Those that its ports see are in `fogplan_core.engine.phases`."""

from fogplan_core.engine.phases import SHARED_PHASES

(
    # Compiled code handles these; see `step.py`.
    TRACK,  # update the belief with the action and the view
    DECIDE,  # keep the cached plan, abstain, or begin a search
    SEARCH,  # run the search, or go on with it after the ranker's scores
    RESPOND,  # guard the action, and write the result
    # In a dynamic world, `dynamic_step.py` handles these, and TRACK as well.
    EXPLAIN,  # find the outcome of the last action that fits the view
    SOLVE,  # plan by value iteration
    DELIBERATE,  # `hierarchical_step.py` updates the belief and plans, in place of all of those
    # Python handles the rest; see `slow_path/dispatch.py`.
    BAD_INPUT,
    NEW_TILE,  # the image has a tile that the palette lacks
    NEEDS_CAPACITY,  # the slot's arrays are too small
    RECONCILE,  # a new episode may have begun, or a verdict or a new mission must be applied
    FULL_TURN,  # the agent must turn round to check its pose
    GATE,  # the caller's own gate decides whether to search again
    BREAK_LOOP,  # the watchdog has detected a loop
    DEAD_END,  # no fallback has a plan
    STOPPED,  # the deadline has passed, or another thread has failed
    ADD_EXTRAS,  # the decision has more to it than a `Result` holds
) = range(SHARED_PHASES, SHARED_PHASES + 17)
