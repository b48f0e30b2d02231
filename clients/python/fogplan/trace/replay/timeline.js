// The timeline: a lane of marks for each kind of event.

const TRACK_MARGIN = 8; // half the slider's thumb, so that a mark lies under it
const SHOWN_IDLE_STEPS = 4;
const MIN_FOLDED_STEPS = 50;

/** The reward that most steps pay, such as a step penalty; 0 if there is none. */
function usualReward(steps) {
  const counts = new Map();
  for (const { reward } of steps) counts.set(reward, (counts.get(reward) ?? 0) + 1);
  return [...counts].find(([, count]) => count > 1 && count * 2 > steps.length)?.[0] ?? 0;
}

/** Each lane's name, the frames that it marks, and a mark's colour. The event buttons skip routine lanes. */
function lanesOf(episode) {
  const where = (test) => episode.frames.flatMap((frame, index) => (test(frame) ? [index] : []));
  const usual = usualReward(episode.steps);
  const tone = toneOf(episode.end);
  return [
    { name: "Replans", frames: where((frame) => frame.replan), tint: () => "plan", isRoutine: true },
    { name: "Divergences", frames: where((frame) => frame.divergences.length), tint: () => "divergence" },
    {
      name: "Learned rules",
      frames: where((frame) => frame.learned.length || frame.withdrawn?.length),
      tint: () => "learned",
    },
    {
      name: "Rewards",
      frames: where((frame) => frame.reward != null && frame.reward !== usual),
      tint: (index) => (episode.frames[index].reward > usual ? "won" : "lost"),
    },
    { name: "Ending", frames: [episode.last], tint: () => (tone === "undecided" ? "muted" : tone), isUncounted: true },
  ];
}

/** Lays an episode's frames along the slider. A long final abstention takes one position, since nothing happens in it. */
class Timeline {
  constructor(episode) {
    this.last = episode.last;
    this.lanes = lanesOf(episode);
    const isActive = (step) => step.advised != null || step.divergences.length || step.learned.length;
    const idleFrom = episode.steps.findLastIndex(isActive) + 1;
    const kept = idleFrom + SHOWN_IDLE_STEPS;
    this.length = this.last - kept >= MIN_FOLDED_STEPS ? kept : this.last;
    if (idleFrom < this.last) this.lanes.at(-1).frames.unshift(idleFrom);
  }

  positionOf(index) {
    return index === this.last ? this.length : Math.min(index, this.length - 1);
  }

  frameAt(position) {
    return position >= this.length ? this.last : position;
  }

  draw() {
    const label = ({ name, frames, isUncounted }) => element("li", {}, name, !isUncounted && element("b", {}, frames.length));
    byId("lanes").replaceChildren(...this.lanes.map(label));
    const canvas = byId("marks");
    const [width, height] = [canvas.clientWidth, byId("lanes").firstChild.offsetHeight];
    const context = contextOf(canvas, width, height * this.lanes.length);
    const span = width - 2 * TRACK_MARGIN;
    this.lanes.forEach(({ frames, tint, isRoutine }, row) => {
      context.fillStyle = colour("inset");
      context.fillRect(TRACK_MARGIN - 3, row * height + 2, span + 6, height - 4);
      const thickness = clamp(span / this.length - 1, isRoutine ? 1 : 3, 6);
      for (const index of frames) {
        const x = TRACK_MARGIN + (span * this.positionOf(index)) / this.length;
        context.fillStyle = colour(tint(index));
        context.fillRect(x - thickness / 2, row * height + 2, thickness, height - 4);
      }
    });
    if (this.length < this.last) {
      const idleFrom = this.lanes.at(-1).frames[0];
      Object.assign(context, { font: font(10), fillStyle: colour("muted"), textBaseline: "middle", textAlign: "right" });
      const x = Math.max(TRACK_MARGIN + (span * idleFrom) / this.length - 8, 160);
      context.fillText(`abstains for ${counted(this.last - idleFrom, "step")}`, x, (this.lanes.length - 0.5) * height + 0.5);
    }
  }

  /** The frame that a click means: a mark of that lane if one is near, or else the nearest frame. */
  frameClicked(event) {
    const { clientWidth, clientHeight } = event.currentTarget;
    const positionsPerPixel = this.length / (clientWidth - 2 * TRACK_MARGIN);
    const exact = (event.offsetX - TRACK_MARGIN) * positionsPerPixel;
    const distance = (index) => Math.abs(this.positionOf(index) - exact);
    const marks = this.lanes[Math.floor((event.offsetY / clientHeight) * this.lanes.length)]?.frames ?? [];
    const near = marks.filter((index) => distance(index) <= 10 * positionsPerPixel);
    return near.sort((a, b) => distance(a) - distance(b))[0] ?? this.frameAt(Math.round(exact));
  }

  /** The next frame in a direction (1 or -1) with any event but a replan. */
  nextEvent(index, direction) {
    const events = this.lanes.flatMap((lane) => (lane.isRoutine ? [] : lane.frames));
    const ahead = events.filter((at) => (at - index) * direction > 0);
    return ahead.sort((a, b) => (a - b) * direction)[0] ?? (direction > 0 ? index : 0);
  }
}
