// Draws the world or the belief on a canvas, with its axes and layers.

const AXIS_LEFT = 26;
const AXIS_TOP = 16;
const MAX_CELL_SIDE = 64;
const MIN_DETAILED_SIDE = 7; // in a smaller cell, a tile is a square of its colour
const ZOOM_SIDE = 21;
const SHOWN_CANDIDATES = 5;

/** A rectangle of cells, and where it lies on a canvas. */
class Viewport {
  constructor(context, bounds, side, x, y) {
    Object.assign(this, bounds, { context, side, x, y });
  }

  corner(x, y) {
    return [this.x + (x - this.left) * this.side, this.y + (y - this.top) * this.side];
  }

  contains(x, y) {
    return x >= this.left && x < this.left + this.width && y >= this.top && y < this.top + this.height;
  }

  /** The cell at a point of the canvas, or null. */
  cellAt(x, y) {
    const cell = [this.left + Math.floor((x - this.x) / this.side), this.top + Math.floor((y - this.y) / this.side)];
    return this.contains(...cell) ? cell : null;
  }

  fill(style, x, y, width = 1, height = 1) {
    this.context.fillStyle = style;
    this.context.fillRect(...this.corner(x, y), width * this.side, height * this.side);
  }

  /** Draws in a cell's unit square, which is enlarged about its centre to at least `least` pixels. */
  inCell([x, y], draw, least = 0) {
    const side = Math.max(this.side, least);
    inSquare(this.context, ...this.corner(x, y).map((at) => at - (side - this.side) / 2), side, draw);
  }

  outline(cell, style) {
    this.inCell(cell, (context) => strokePath(context, "M0 0H1V1H0Z", 2 / Math.max(this.side, 10), style), 10);
  }

  /** Restricts all further drawing to the rectangle, and fills it with fog. */
  clip() {
    this.context.beginPath();
    this.context.roundRect(this.x, this.y, this.width * this.side, this.height * this.side, 4);
    this.context.clip();
    this.fill(colour("fog"), this.left, this.top, this.width, this.height);
  }

  drawTile(x, y, tile) {
    const flat = flatColour(tile);
    if (this.side < MIN_DETAILED_SIDE) return this.fill(flat ?? tileColour(tile), x, y);
    if (flat) this.fill(flat, x, y);
    else this.inCell([x, y], (context) => drawTile(context, tile));
    if (tile.kind === "empty") {
      const [left, top] = this.corner(x, y);
      this.context.fillStyle = colour("grid");
      this.context.fillRect(left, top, this.side, 1);
      this.context.fillRect(left, top, 1, this.side);
    }
  }
}

function drawAxes(viewport) {
  const { context, side, left, top, width, height } = viewport;
  let spacing = 1;
  for (let turn = 0; spacing * side < 22; turn++) spacing *= [2, 2.5, 2][turn % 3];
  const label = (value, x, y) => {
    context.font = font(10, value === 0 ? 700 : 400);
    context.fillStyle = colour(value === 0 ? "accent" : "muted");
    context.fillText(value, x, y);
  };
  Object.assign(context, { textAlign: "center", textBaseline: "middle" });
  for (let x = Math.ceil(left / spacing) * spacing; x < left + width; x += spacing) {
    label(x, viewport.corner(x + 0.5, 0)[0], viewport.y - 7);
  }
  context.textAlign = "right";
  for (let y = Math.ceil(top / spacing) * spacing; y < top + height; y += spacing) {
    label(y, viewport.x - 5, viewport.corner(0, y + 0.5)[1]);
  }
}

/** Shades the unseen cells by how likely the ranker thinks a wall, a door, and the thing that is looked for. */
function drawPrediction(viewport, cells, isUnseen) {
  // Shading is relative to the likeliest cell. The floor keeps a near-uniform prediction faint.
  const peak = cells.reduce((most, cell) => Math.max(most, cell[4]), 0.08);
  for (const [x, y, wall, door, target] of cells) {
    if (!viewport.contains(x, y) || !isUnseen(x, y)) continue;
    for (const [name, alpha] of [["wall", 0.4 * wall], ["plan", 0.6 * Math.sqrt(door)], ["prediction", Math.sqrt(target / peak)]]) {
      viewport.context.globalAlpha = clamp(alpha, 0, 1);
      viewport.fill(colour(name), x, y);
    }
  }
  viewport.context.globalAlpha = 1;
}

/** Tints the empty cells in view. Other tiles keep their colours, which have a meaning. */
function drawFieldOfView(viewport, runs, isEmpty) {
  viewport.context.globalAlpha = 0.2;
  for (const [x, top, length] of runs) {
    const end = Math.min(top + length, viewport.top + viewport.height);
    for (let y = Math.max(top, viewport.top); y < end; y++) if (isEmpty(x, y)) viewport.fill(colour("view"), x, y);
  }
  viewport.context.globalAlpha = 1;
}

function drawPath(viewport, cells) {
  const points = cells.map(([x, y]) => viewport.corner(x + 0.5, y + 0.5));
  strokePath(viewport.context, `M${points.join("L")}`, clamp(viewport.side / 8, 1.5, 4), colour("plan"));
  viewport.context.fillStyle = colour("plan");
  if (points.length > 1) fillDisc(viewport.context, ...points.at(-1), Math.max(viewport.side / 6, 2.5));
}

/** Numbers the best candidates, and marks the others with a dot. */
function drawCandidates(viewport, candidates) {
  for (const [rank, { pose }] of [...candidates.entries()].reverse()) {
    const isNumbered = rank < SHOWN_CANDIDATES && viewport.side >= 12;
    viewport.inCell(pose, (context) => {
      context.fillStyle = colour("candidates");
      fillDisc(context, 0.5, 0.5, isNumbered ? Math.min(0.42, 9 / viewport.side) : 0.14);
      if (!isNumbered) return;
      context.scale(1 / viewport.side, 1 / viewport.side);
      Object.assign(context, { font: font(Math.min(11, viewport.side * 0.6), 700), textAlign: "center" });
      Object.assign(context, { textBaseline: "middle", fillStyle: colour("card") });
      context.fillText(rank + 1, viewport.side / 2, viewport.side / 2 + 0.5);
    }, 12);
  }
}

/** The cells to show, in the world's coordinates: all, or those around the agent. */
function visibleBounds(episode, index, isZoomed) {
  const { left, top, width, height } = episode.bounds;
  if (!isZoomed) return episode.bounds;
  const frame = episode.frames[index];
  const [x, y] = (episode.hasWorld ? frame.world : frame).pose;
  const size = { width: Math.min(width, ZOOM_SIDE), height: Math.min(height, ZOOM_SIDE) };
  return {
    left: clamp(x - (size.width >> 1), left, left + width - size.width),
    top: clamp(y - (size.height >> 1), top, top + height - size.height),
    ...size,
  };
}

/** Draws one map at a frame, and returns its viewport. `selected` is a cell in the world's coordinates. */
function drawMap(canvas, isBelief, { episode, index, layers, selected }, maxHeight) {
  const frame = episode.frames[index];
  const [dx, dy] = isBelief ? episode.offset(index) : [0, 0];
  const shown = visibleBounds(episode, index, layers.zoom);
  const bounds = { ...shown, left: shown.left - dx, top: shown.top - dy };
  const width = canvas.clientWidth;
  const fitting = Math.min((width - AXIS_LEFT - 4) / bounds.width, maxHeight / bounds.height, MAX_CELL_SIDE);
  // Cells that lie on whole device pixels have no seams between them.
  const snapped = (length) => Math.floor(length * devicePixelRatio) / devicePixelRatio;
  const side = snapped(fitting) || fitting;
  if (side <= 0) return null;
  const context = contextOf(canvas, width, AXIS_TOP + side * bounds.height + 2);
  const indent = snapped(Math.max(AXIS_LEFT, (width - side * bounds.width) / 2));
  canvas.parentElement.style.setProperty("--indent", `${indent}px`);
  const viewport = new Viewport(context, bounds, side, indent, snapped(AXIS_TOP));
  drawAxes(viewport);
  viewport.clip();

  const grid = isBelief ? episode.belief : episode.world;
  for (const { x, y, tiles } of grid.cells.values()) {
    const number = viewport.contains(x, y) && tiles.at(index);
    if (number) viewport.drawTile(x, y, episode.tile(index, number));
  }
  if (layers.view && isBelief) {
    drawFieldOfView(viewport, frame.seen ?? [], (x, y) => episode.tile(index, grid.at(index, x, y)).kind === "empty");
  }
  if (!(isBelief && frame.lost)) viewport.inCell([0, 0], drawStart, 12);
  if (isBelief) {
    const { path, candidates, prediction } = episode.planAt(index);
    if (layers.prediction) drawPrediction(viewport, prediction, (x, y) => grid.at(index, x, y) === UNSEEN);
    if (layers.plan) drawPath(viewport, [frame.pose, ...path]);
    if (layers.candidates) drawCandidates(viewport, candidates);
    for (const { cell } of frame.divergences) viewport.outline(cell, colour("divergence"));
  }
  const { pose, hand } = isBelief ? frame : frame.world;
  viewport.inCell(pose, () => drawAgent(context, pose[2], episode.tile(index, hand)), 14);
  if (selected) viewport.outline([selected[0] - dx, selected[1] - dy], colour("text"));
  return viewport;
}

/** A canvas of the cells around `centre`, with the agent in `state`. `tileAt` gives each cell's tile. */
function closeUp(centre, tileAt, state, held) {
  const [radius, side] = [2, 32];
  const count = 2 * radius + 1;
  const canvas = element("canvas");
  const context = contextOf(canvas, count * side, count * side);
  const bounds = { left: centre[0] - radius, top: centre[1] - radius, width: count, height: count };
  const viewport = new Viewport(context, bounds, side, 0, 0);
  for (let x = bounds.left; x < bounds.left + count; x++) {
    for (let y = bounds.top; y < bounds.top + count; y++) viewport.drawTile(x, y, tileAt(x, y));
  }
  viewport.outline(centre, colour("divergence"));
  viewport.inCell(state.pose, () => drawAgent(context, state.pose[2], held));
  return canvas;
}

/** A legend entry for the agent, the start, each tile of the episode, and the prediction. */
function legendOf(episode) {
  const entry = (name, draw) => {
    const canvas = element("canvas");
    inSquare(contextOf(canvas, 16, 16), 0, 0, 16, draw);
    return element("li", {}, canvas, name);
  };
  const shade = (name, tint) => entry(name, (context) => fillFaintly(Object.assign(context, { fillStyle: colour(tint) }), 0.4));
  const tiles = new Map();
  for (const number of episode.tiles.keys()) {
    const tile = episode.tile(0, number);
    // MiniGrid's own objects are told apart by shape, so one colour of each will do.
    const byShape = ["door", "key", "ball", "box"].includes(tile.kind);
    const name = byShape ? `${tile.state ?? ""} ${tile.kind}`.trim() : tile.name;
    if (tile.kind !== "empty" && !tiles.has(name)) tiles.set(name, tile);
  }
  return [
    entry("agent", (context) => drawAgent(context, 0)),
    entry("start (0, 0)", drawStart),
    ...[...tiles].map(([name, tile]) => entry(name, (context) => drawTile(context, tile))),
    ...(episode.steps.some((step) => step.prediction) ? [shade("likely target", "prediction"), shade("likely door", "plan")] : []),
  ];
}
