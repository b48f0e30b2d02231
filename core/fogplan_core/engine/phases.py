"""The phases that the planner shares with its ports. A slot's phase says what it is waiting for.

The planner numbers its own phases from `SHARED_PHASES` on. A port leaves a slot in any other phase alone.
"""

SHARED_PHASES = 6
(
    PENDING,  # the step has not touched the slot yet
    SCREEN,  # it waits for the monitor to check the last action
    DIAGNOSE,  # the monitor found a surprise, and owes the planner a `Verdict`
    CHECKED,  # the monitor has filled in its `move`
    RANK,  # it waits for the ranker to score its candidates
    FINISHED,
) = range(SHARED_PHASES)
