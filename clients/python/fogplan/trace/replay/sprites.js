// Draws one tile, the agent and the start marker, each in the unit square of the context's transform.

const MINIGRID_COLOURS = new Map([
  ["red", "#e5484d"],
  ["green", "#2fa968"],
  ["blue", "#3b82f6"],
  ["purple", "#9a5cf0"],
  ["yellow", "#e0ac00"],
  ["grey", "#939cab"],
]);

/** A colour for any name, or else for the type's: MiniGrid's, CSS's, or one that the letters determine. */
function tileColour({ colour, kind = "" }) {
  const name = colour || kind;
  if (MINIGRID_COLOURS.has(name)) return MINIGRID_COLOURS.get(name);
  const joined = name.replaceAll(" ", "");
  if (/^[a-z]+$/.test(joined) && CSS.supports("color", joined)) return joined;
  return `hsl(${[...name].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 360, 7)} 55% 52%)`;
}

function fillBox(context, margin, radius) {
  context.beginPath();
  context.roundRect(margin, margin, 1 - 2 * margin, 1 - 2 * margin, radius);
  context.fill();
}

function fillDisc(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
}

function strokePath(context, path, width, style = context.fillStyle) {
  Object.assign(context, { lineWidth: width, strokeStyle: style, lineCap: "round", lineJoin: "round" });
  context.stroke(new Path2D(path));
}

function fillFaintly(context, alpha) {
  context.globalAlpha = alpha;
  context.fillRect(0, 0, 1, 1);
  context.globalAlpha = 1;
}

function drawDoor(context, { state }) {
  if (state === "open") return strokePath(context, "M.1 .92V.08H.9V.92", 0.09);
  fillBox(context, 0.05, 0.1);
  context.fillStyle = "#fff";
  if (state !== "locked") return fillDisc(context, 0.72, 0.52, 0.07);
  context.fillRect(0.32, 0.47, 0.36, 0.27);
  strokePath(context, "M.39 .47V.38a.11 .11 0 0 1 .22 0V.47", 0.06);
}

/** A type that MiniGrid lacks: ground fills its cell, what can be carried or moves is round, the rest is a block. */
function drawLettered(context, { kind, traits = [] }) {
  const isRound = traits.includes("portable") || traits.includes("moves");
  const isGround = traits.includes("walkable") && !isRound;
  if (isGround) fillFaintly(context, 0.4);
  else fillBox(context, isRound ? 0.13 : 0.07, isRound ? 0.37 : 0.14);
  context.scale(0.01, 0.01);
  Object.assign(context, { font: font(50, 700), textAlign: "center", textBaseline: "middle" });
  context.fillStyle = isGround ? colour("text") : "#fff";
  context.fillText(([...kind][0] ?? "?").toUpperCase(), 50, 53);
}

const SHAPES = new Map([
  ["floor", (context) => fillFaintly(context, 0.45)],
  ["door", drawDoor],
  ["key", (context) => strokePath(context, "M.5 .43a.13 .13 0 1 1 .01 0V.83H.66M.51 .67H.63", 0.09)],
  ["ball", (context) => fillDisc(context, 0.5, 0.5, 0.3)],
  ["box", (context) => strokePath(context, "M.2 .22H.8V.8H.2ZM.2 .42H.8", 0.09)],
  ["goal", (context) => {
    fillBox(context, 0.03, 0.1);
    strokePath(context, "M.35 .78V.24L.72 .39L.35 .54", 0.07, "#fff");
  }],
  ["lava", (context) => {
    context.fillStyle = "#f76b15";
    context.fillRect(0, 0, 1, 1);
    strokePath(context, "M.14 .36q.12-.14.24 0t.24 0t.24 0M.14 .68q.12-.14.24 0t.24 0t.24 0", 0.06, "#ffe0b0");
  }],
]);

const FLAT_COLOURS = new Map([["unseen", "fog"], ["wall", "wall"], ["empty", "ground"]]);

/** The theme's colour for a tile that is nothing but that colour; undefined for any other. */
function flatColour(tile) {
  const isColouredWall = tile.kind === "wall" && tile.colour !== "grey" && MINIGRID_COLOURS.has(tile.colour);
  if (isColouredWall) return tileColour(tile);
  return FLAT_COLOURS.has(tile.kind) ? colour(FLAT_COLOURS.get(tile.kind)) : undefined;
}

/** Calls `draw` with the context transformed so that the square at (x, y) is the unit square. */
function inSquare(context, x, y, side, draw) {
  context.save();
  context.transform(side, 0, 0, side, x, y);
  draw(context);
  context.restore();
}

function drawTile(context, tile) {
  const flat = flatColour(tile);
  context.fillStyle = flat ?? colour("ground");
  context.fillRect(0, 0, 1, 1);
  if (flat) return;
  context.fillStyle = tileColour(tile);
  (SHAPES.get(tile.kind) ?? drawLettered)(context, tile);
}

/** The agent as an arrow, with the tile in its hand as a badge. */
function drawAgent(context, heading, held) {
  context.save();
  context.translate(0.5, 0.5);
  context.rotate((heading * Math.PI) / 2);
  const arrow = "M.38 0L-.3 .32L-.16 0L-.3-.32Z";
  strokePath(context, arrow, 0.12, colour("card"));
  context.fillStyle = colour("agent");
  context.fill(new Path2D(arrow));
  context.restore();
  if (!held || held.kind === "empty" || held.kind === "unseen") return;
  inSquare(context, 0.62, -0.2, 0.58, () => {
    strokePath(context, "M0 0H1V1H0Z", 0.12, colour("text"));
    drawTile(context, held);
  });
}

function drawStart(context) {
  context.setLineDash([0.1, 0.14]);
  strokePath(context, "M.9 .5a.4 .4 0 1 1-.8 0a.4 .4 0 1 1 .8 0", 0.08, colour("accent"));
}
