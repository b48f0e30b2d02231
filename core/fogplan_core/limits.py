"""Sizes past which input is refused."""

MAX_VIEW_SIDE = 127
MAX_CHANNELS = 16  # that an encoding describes
MAX_MAP_SIDE = 256
# The cells of the largest map. The excess keeps arrays of this size from sharing cache lines.
MAX_CELLS = MAX_MAP_SIDE * MAX_MAP_SIDE + 136
MAX_COORDINATE = 1 << 20
MAX_STEP = (1 << 31) - 2
MAX_MISSION_LENGTH = 512
MAX_CLAUSES = 8
MAX_COUNT = 1 << 16  # objects that one clause may count
MAX_COUNTER = 255  # the value of the unnamed counter
MAX_AMOUNT = 30_000  # the value of a named counter
MAX_COUNTERS = 35  # named ones
MAX_ONCE_RULES = 30
MAX_DELAY = 10_000  # actions, in `lasts`, `after` and `period`
MAX_REWARD = 1_000_000
MAX_ENTITIES = 256  # in one view
MAX_ENTITY_POSITIONS = 512  # that a belief holds, for entities in view and out of it
MAX_CREATURES = 32  # that the hierarchical planner tracks
MAX_STATIONS = 8  # types that a world's rules name in `nearby`
MAX_TIMERS = 512  # pending at once
MAX_PLAN_LENGTH = 1 << 16
# Rows in each of a belief's lists (moved objects, tried keys, trials); the oldest are dropped.
MAX_RECORDS = 1024
# Kernels hold only this many of the latest moved objects, and of the latest tried keys.
MAX_FOLLOWED = 128
MAX_POSE_HISTORY = 256
MAX_TESTS = 2048  # rows of `Belief.tests`
MAX_WORLD_BYTES = 64 << 10
MAX_ACTIONS = 32
MAX_RULES = 256  # declared, and as many learned
MAX_EXAMPLES = 512  # that a belief keeps
MAX_EVIDENCE_BYTES = 128 << 10  # that those take when stored
MAX_CAUSES = 16  # of one such example
MAX_GROUND_RULES = 8192
MAX_CANDIDATES = 64
MAX_BATCH = 1024
MAX_MESSAGE_BYTES = 4 << 20
DEFAULT_NODE_BUDGET = 1_000_000
MAX_NODE_BUDGET = 10_000_000
