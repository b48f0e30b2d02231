// The text beside the maps: a step's decision, its divergences, and one cell.

const HEADINGS = ["east", "south", "west", "north"];
const SHOWN_PLAN_RUNS = 6;
const REPLAN_CAUSES = new Map([
  ["no_plan", "there was no plan"],
  ["exhausted", "the plan ran to its end"],
  ["subgoal_moved", "the goal or a cell on the way changed"],
  ["fog", "new cells may give a better plan"],
  ["boundary", "the chosen candidate has nothing left to reveal"],
  ["divergence", "a prediction failed"],
  ["overridden", "another action ran"],
]);

const section = (properties, title, ...children) => element("section", properties, element("h3", {}, title), ...children);
const poseText = (pose) => `${cellText(pose)}, facing ${HEADINGS[pose[2]]}`;
const handText = (tile) => (tile.kind === "empty" ? "nothing" : tile.name);
const tileText = (tile) => (tile.kind === "door" ? `${tile.state} ${tile.name}` : tile.name);

/** A list of terms and values. A row without a value is left out. */
function facts(rows) {
  const pairs = rows.filter(([, value]) => value);
  return element("dl", { className: "facts" }, pairs.flatMap(([term, value]) => [element("dt", {}, term), element("dd", {}, value)]));
}

/**
 * A bar chart of rows that each have a label, a value (null for none) and whether it is the chosen one.
 * With `isRelative`, only the values' differences matter, so the bars start at the least value and not at 0.
 */
function bars(rows, absent, isRelative = false) {
  const values = rows.flatMap(({ value }) => value ?? []);
  const [low, high] = [Math.min(isRelative ? Infinity : 0, ...values), Math.max(...values)];
  const share = (value) => (high > low ? (value - low) / (high - low) : Number(isRelative));
  const decimals = Math.max(0, ...values.map((value) => numberText(value).split(".")[1]?.length ?? 0));
  return element("ul", { className: "bars" }, rows.map(({ label, value, isChosen }) => {
    const bar = element("i");
    bar.style.width = value == null ? "0" : `${4 + 96 * share(value)}%`;
    const text = value == null ? absent : value.toFixed(decimals);
    return element("li", { className: isChosen ? "chosen" : "" }, element("span", {}, label), bar, element("data", {}, text));
  }));
}

/** The plan's first actions, with repeats counted: "forward ×3, left". */
function planText(episode, index) {
  const runs = [];
  for (const action of episode.steps[index].plan) {
    if (runs.at(-1)?.action === action) runs.at(-1).count++;
    else runs.push({ action, count: 1 });
  }
  const texts = runs.slice(0, SHOWN_PLAN_RUNS).map(({ action, count }) => episode.actionName(index, action) + (count > 1 ? ` ×${count}` : ""));
  return texts.join(", ") + (runs.length > SHOWN_PLAN_RUNS ? `, … (${episode.steps[index].plan.length} in all)` : "");
}

function stateFacts(episode, index) {
  const { pose, hand, counters = {} } = episode.frames[index];
  return [
    ["Pose", poseText(pose)],
    ["Holding", handText(episode.tile(index, hand))],
    ...Object.entries(counters).map(([name, value]) => [name, String(value)]),
  ];
}

/** The advised action, the abstention, or the ending. */
function titleOf(episode, index) {
  if (index === episode.last) return capitalised(episode.end.summary);
  const { advised, abstention } = episode.steps[index];
  if (advised != null) return capitalised(episode.actionName(index, advised));
  return abstention ? `Abstained: ${words(abstention)}` : "Abstained";
}

function decisionSection({ episode, index, layers }) {
  const { action, advised, reason, replan, reward } = episode.steps[index];
  return section({ id: "decision" }, `Step ${index}`,
    element("h2", {}, titleOf(episode, index)),
    element("p", { id: "reason" }, reason),
    facts([
      ["Ran instead", action != null && action !== advised && episode.actionName(index, action)],
      ...stateFacts(episode, index),
      ["Reward", reward != null && `${numberText(reward)} (${numberText(episode.returns[index + 1])} so far)`],
      ["Replanned", replan ? REPLAN_CAUSES.get(replan) ?? words(replan) : "no"],
      ["Plan", layers.plan && planText(episode, index)],
    ]));
}

function endingSection({ episode, index }) {
  const { detail, misprediction } = episode.end;
  return section({ id: "outcome", className: toneOf(episode.end) }, `After ${counted(index, "step")}`,
    element("h2", {}, titleOf(episode, index)),
    detail && element("p", {}, detail),
    misprediction && element("p", {}, element("b", {}, "Not predicted: "), misprediction),
    facts([...stateFacts(episode, index), ["Return", numberText(episode.returns[index])]]));
}

/** What the rules predicted for the previous action, beside what the agent then saw. */
function divergenceSection({ episode, index }, { kind, cell, detail }) {
  const frame = episode.frames[index];
  const { expected } = frame;
  const side = (title, state, numberAt) => {
    const [tileAt, held] = [(x, y) => episode.tile(index, numberAt(x, y)), episode.tile(index, state.hand)];
    return element("figure", {}, element("figcaption", {}, element("b", {}, title)), closeUp(cell, tileAt, state, held),
      [`Cell: ${tileText(tileAt(...cell))}`, `Pose: ${cellText(state.pose)} ${HEADINGS[state.pose[2]]}`, `Holding: ${handText(held)}`]
        .map((line) => element("p", {}, line)));
  };
  const predicted = (x, y) =>
    expected.changes?.find((change) => change[0] === x && change[1] === y)?.[2] ?? episode.belief.at(index - 1, x, y);
  return section({ className: "divergence" }, `Divergence at ${cellText(cell)}: ${words(kind)}`,
    element("p", {}, detail),
    expected && element("div", { className: "comparison" },
      side("Predicted", expected, predicted),
      side("Seen", frame, (x, y) => episode.belief.at(index, x, y))));
}

function rulesSection({ episode, index }) {
  const item = (rule, note) => element("li", {}, rule, " ", element("span", { className: "muted" }, `(${note})`));
  const items = [
    ...[...episode.rules(index)].reverse().map(([rule, at]) => item(rule, at ? `step ${at}` : "an earlier episode")),
    ...(episode.frames[index].withdrawn ?? []).map((rule) => item(element("s", {}, rule), "withdrawn now")),
  ];
  return items.length > 0 && section({ id: "rules", className: "learned" }, "Learned rules", element("ul", { className: "rules" }, items));
}

/** A number for each action, from the step's field `id`. */
function byActionSection({ episode, index, layers }, id, title, absent) {
  const step = episode.steps[index];
  if (!layers.costs || !step?.[id]) return null;
  const rows = step[id].map((value, action) => ({ label: episode.actionName(index, action), value, isChosen: action === step.advised }));
  return section({ id }, title, bars(rows, absent));
}

function candidatesSection({ episode, index, layers }) {
  const { step, candidates } = episode.planAt(index);
  if (!layers.candidates || !candidates.length) return null;
  const rows = candidates.slice(0, SHOWN_CANDIDATES).map(({ pose, score }, rank) => (
    { label: `${rank + 1}. ${cellText(pose)} ${HEADINGS[pose[2]]}`, value: score, isChosen: rank === 0 }));
  return section({ id: "candidates" }, "Candidates to explore from", bars(rows, "–", true),
    element("p", { className: "muted" }, element("small", {}, `${counted(candidates.length, "pose")} scored at step ${step}; higher is better.`)));
}

function detailsOf(view) {
  const { episode, index } = view;
  return [
    index === episode.last ? endingSection(view) : decisionSection(view),
    ...episode.frames[index].divergences.map((divergence) => divergenceSection(view, divergence)),
    rulesSection(view),
    byActionSection(view, "returns", "Expected return of each action", "–"),
    byActionSection(view, "costs", "Cost of each action, in steps", "∞"),
    candidatesSection(view),
  ].filter(Boolean);
}

/** The selected cell's tile in the belief, when it was last seen, and what is really there. */
function cellDetails({ episode, index, selected }) {
  if (!selected) return ["Point at a cell, or tap it, to see its tile and when it was last seen. x runs east and y south."];
  const offset = episode.offset(index);
  const cell = selected.map((value, axis) => value - offset[axis]);
  const number = episode.belief.at(index, ...cell);
  const believed = episode.tile(index, number);
  const seen = episode.lastSeen(index, ...cell);
  const notes = [seen < 0 ? "never seen" : seen === index ? "in view now" : `last seen at step ${seen}`];
  if (believed.traits?.length) notes.push(believed.traits.join(", "));
  const forecast = number === UNSEEN && episode.planAt(index).prediction.find(([x, y]) => x === cell[0] && y === cell[1]);
  if (forecast) {
    const [wall, door, target] = forecast.slice(2).map((share) => `${Number((100 * share).toFixed(1))}%`);
    notes.push(`predicted: wall ${wall}, door ${door}, target ${target}`);
  }
  const actual = episode.world.at(index, ...selected);
  if (actual !== UNSEEN && actual !== number) notes.push(`in the true grid: ${tileText(episode.tile(index, actual))}`);
  return [element("b", {}, `${cellText(cell)} ${tileText(believed)}`), ` · ${notes.join(" · ")}`];
}
