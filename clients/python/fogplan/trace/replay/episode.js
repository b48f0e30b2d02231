// One episode, indexed so that any frame can be looked up without replaying those before it.
// Frame i is what the agent knew at step i. One more frame follows the last action.

const UNSEEN = 0;

/** A value that changes at some frames. */
class Series {
  frames = [];
  values = [];

  set(frame, value) {
    this.frames.push(frame);
    this.values.push(value);
  }

  /** The value as of a frame; undefined before the first. */
  at(frame) {
    let low = 0;
    for (let high = this.frames.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.frames[middle] <= frame) low = middle + 1;
      else high = middle;
    }
    return this.values[low - 1];
  }
}

/** The tile numbers of a map's cells over time. */
class GridHistory {
  cells = new Map();

  apply(frame, changes = []) {
    for (const [x, y, tile] of changes) {
      const key = `${x},${y}`;
      if (!this.cells.has(key)) this.cells.set(key, { x, y, tiles: new Series() });
      this.cells.get(key).tiles.set(frame, tile);
    }
  }

  at(frame, x, y) {
    return this.cells.get(`${x},${y}`)?.tiles.at(frame) ?? UNSEEN;
  }
}

/** The smallest rectangle around some cells. */
function boundsOf(cells) {
  let [left, top, right, bottom] = [Infinity, Infinity, -Infinity, -Infinity];
  for (const { x, y } of cells) {
    [left, right] = [Math.min(left, x), Math.max(right, x)];
    [top, bottom] = [Math.min(top, y), Math.max(bottom, y)];
  }
  return { left, top, width: right - left + 1, height: bottom - top + 1 };
}

class Episode {
  belief = new GridHistory();
  world = new GridHistory();
  tiles = new Map();
  mission = new Series();
  actions = new Series();
  replans = new Series(); // the step that made the current plan
  pathProgress = []; // by frame: how many cells of that plan's path lie behind the agent
  returns = [0]; // by frame: the sum of the rewards so far

  constructor(steps) {
    const last = steps.at(-1);
    this.steps = steps;
    this.start = steps[0].start;
    this.end = last.end;
    this.last = steps.length;
    const world = last.world && { ...last.world, changes: [] };
    const unchanged = { pose: last.pose, hand: last.hand, lost: last.lost, world, divergences: [], learned: [] };
    this.frames = [...steps, this.end.frame ?? unchanged];
    this.hasWorld = this.frames.every((frame) => frame.world);
    this.frames.forEach((frame, index) => this.#index(frame, index));
    const poses = this.frames.map((frame) => (this.hasWorld ? frame.world : frame).pose);
    const grid = this.hasWorld ? this.world : this.belief;
    const bounds = boundsOf([...grid.cells.values(), ...poses.map(([x, y]) => ({ x, y }))]);
    this.bounds = this.hasWorld
      ? bounds
      : { left: bounds.left - 1, top: bounds.top - 1, width: bounds.width + 2, height: bounds.height + 2 };
  }

  #index(frame, index) {
    this.belief.apply(index, frame.changes);
    this.world.apply(index, frame.world?.changes);
    for (const [number, tile] of Object.entries(frame.tiles ?? {})) {
      if (!this.tiles.has(+number)) this.tiles.set(+number, new Series());
      this.tiles.get(+number).set(index, tile);
    }
    if (frame.mission != null) this.mission.set(index, frame.mission);
    if (frame.actions) this.actions.set(index, frame.actions);
    if (frame.path) this.replans.set(index, frame);
    this.returns.push(this.returns[index] + (frame.reward ?? 0));

    const [x, y] = frame.pose;
    let progress = frame.path || index === 0 ? 0 : this.pathProgress[index - 1];
    const before = this.frames[index - 1]?.pose;
    if (!frame.path && before && (before[0] !== x || before[1] !== y)) {
      const path = this.replans.at(index)?.path ?? [];
      progress = path.findIndex((cell, at) => at >= progress && cell[0] === x && cell[1] === y) + 1 || path.length;
    }
    this.pathProgress.push(progress);
  }

  /** A tile's description, with the traits that the agent believed at that frame. */
  tile(index, number) {
    const versions = this.tiles.get(number);
    return versions?.at(index) ?? versions?.values[0] ?? { name: "unseen", kind: "unseen" };
  }

  actionName(index, action) {
    return this.actions.at(index)?.[action] ?? `action ${action}`;
  }

  /** The current plan's remaining path, and the candidates and the prediction that led to it. */
  planAt(index) {
    const replan = index < this.last ? this.replans.at(index) : undefined;
    return {
      step: replan?.step,
      path: replan?.path.slice(this.pathProgress[index]) ?? [],
      candidates: replan?.candidates ?? [],
      prediction: replan?.prediction ?? [],
    };
  }

  /** The last frame, up to this one, that had a cell in view; -1 if none did. */
  lastSeen(index, x, y) {
    const covers = ([column, top, length]) => column === x && top <= y && y < top + length;
    return this.frames.findLastIndex((frame, at) => at <= index && frame.seen?.some(covers));
  }

  /** The learned rules that hold at a frame, as a map from each to the frame that learned it. */
  rules(index) {
    const rules = new Map();
    for (let at = 0; at <= index; at++) {
      for (const rule of this.frames[at].withdrawn ?? []) rules.delete(rule);
      for (const rule of this.frames[at].learned) rules.set(rule, at);
    }
    return rules;
  }

  /** What to add to the belief's coordinates to get the true grid's. It is zero while the agent is localised. */
  offset(index) {
    const { lost, pose, world } = this.frames[index];
    return lost && this.hasWorld ? [world.pose[0] - pose[0], world.pose[1] - pose[1]] : [0, 0];
  }
}

/** The CSS class that colours an ending. */
const toneOf = (end) => (end.won ? "won" : end.won === false ? "lost" : "undecided");
