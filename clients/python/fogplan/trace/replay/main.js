// Loads the embedded trace, and connects the controls to the drawing.

const LAYERS = ["plan", "candidates", "prediction", "costs", "view", "zoom"];
const MAX_UNZOOMED_SIDE = 45; // a map with a longer side starts zoomed in
const RESERVED_HEIGHT = 335; // pixels for the maps' captions, the layers, the legend and the timeline

class Player {
  episode = null;
  index = 0;
  selected = null;
  #timeline = null;
  #viewports = {};
  #animation = null;

  /** `traces` has each episode's steps. */
  constructor(traces) {
    this.traces = traces;
    const isMixed = new Set(traces.map((steps) => steps[0].start.env)).size > 1;
    byId("episodes").hidden = traces.length < 2;
    byId("episodes").replaceChildren(...traces.map((steps, number) => {
      const { end } = steps.at(-1);
      return element("button", { className: toneOf(end), onclick: () => this.open(number) },
        element("b", {}, capitalised(end.summary)),
        element("span", { className: "muted" }, aboutText(steps, isMixed)));
    }));
    const won = traces.filter((steps) => steps.at(-1).end.won).length;
    byId("totals").textContent = `${counted(traces.length, "episode")}, ${won} won`;
    this.#connectControls();
    this.#connectMaps();
    this.open(0);
  }

  get layers() {
    return Object.fromEntries(LAYERS.map((name) => [name, byId(`layer-${name}`).checked]));
  }

  open(number) {
    this.pause();
    const episode = new Episode(this.traces[number]);
    Object.assign(this, { episode, index: 0, selected: null });
    this.#timeline = new Timeline(episode);
    [...byId("episodes").children].forEach((button, at) => button.setAttribute("aria-current", at === number));
    byId("about").textContent = aboutText(episode.steps, true);
    byId("ending").textContent = capitalised(episode.end.summary);
    byId("ending").className = `verdict ${toneOf(episode.end)}`;
    byId("world-figure").hidden = !episode.hasWorld;
    byId("slider").max = this.#timeline.length;
    const longest = Math.max(episode.bounds.width, episode.bounds.height);
    byId("layer-zoom").checked = longest > MAX_UNZOOMED_SIDE;
    byId("layer-zoom").parentElement.hidden = longest <= ZOOM_SIDE;
    for (const name of ["candidates", "prediction", "costs"]) {
      const input = byId(`layer-${name}`);
      input.disabled = !episode.steps.some((step) => step[name]?.length);
      input.parentElement.title = input.disabled ? "This episode's trace has none" : "";
    }
    this.redraw();
  }

  /** Draws everything, including what is the same at every step. */
  redraw() {
    byId("legend").replaceChildren(...legendOf(this.episode));
    this.#timeline.draw();
    this.show(this.index);
  }

  show(wanted) {
    const { episode } = this;
    const index = (this.index = clamp(wanted, 0, episode.last));
    byId("mission").textContent = episode.mission.at(index) || "No mission";
    byId("slider").value = this.#timeline.positionOf(index);
    byId("position").textContent = index === episode.last ? "End" : `Step ${index} / ${episode.last}`;
    byId("playhead").style.left = `${(100 * this.#timeline.positionOf(index)) / this.#timeline.length}%`;
    const said = episode.steps[index]?.reason ?? episode.end.detail;
    byId("caption").replaceChildren(element("b", {}, titleOf(episode, index)), said ? ` · ${said}` : "");
    byId("belief-note").textContent = episode.frames[index].lost
      ? "position unknown, so this map has its own origin"
      : "what the agent knows";
    byId("details").replaceChildren(...detailsOf(this));
    this.#drawMaps();
  }

  /** Stops playing and shows a frame. */
  seek(index) {
    this.pause();
    this.show(index);
  }

  play() {
    if (this.index === this.episode.last) this.show(0);
    let [position, before] = [this.#timeline.positionOf(this.index), performance.now()];
    const advance = (now) => {
      position += (Math.max(now - before, 0) / 1000) * byId("speed").value;
      before = now;
      const index = this.#timeline.frameAt(Math.floor(position));
      if (index !== this.index) this.show(index);
      if (this.index === this.episode.last) this.pause();
      else this.#animation = requestAnimationFrame(advance);
    };
    this.#animation = requestAnimationFrame(advance);
    byId("play").setAttribute("aria-pressed", true);
  }

  pause() {
    cancelAnimationFrame(this.#animation);
    this.#animation = null;
    byId("play").setAttribute("aria-pressed", false);
  }

  #drawMaps() {
    // Limit the maps' height, so that the timeline stays in the window.
    const isStacked = getComputedStyle(byId("belief").closest(".maps")).gridAutoFlow === "row";
    const above = byId("belief").closest(".stage").getBoundingClientRect().top + scrollY;
    const maxHeight = isStacked ? 300 : Math.max(innerHeight - above - RESERVED_HEIGHT, 260);
    if (this.episode.hasWorld) this.#viewports.world = drawMap(byId("world"), false, this, maxHeight);
    this.#viewports.belief = drawMap(byId("belief"), true, this, maxHeight);
    byId("cell").replaceChildren(...cellDetails(this));
  }

  #connectControls() {
    const toggle = () => (this.#animation === null ? this.play() : this.pause());
    const step = (count) => this.seek(this.index + count);
    const jump = (direction) => this.seek(this.#timeline.nextEvent(this.index, direction));
    byId("play").onclick = toggle;
    byId("previous").onclick = () => step(-1);
    byId("next").onclick = () => step(1);
    byId("previous-event").onclick = () => jump(-1);
    byId("next-event").onclick = () => jump(1);
    byId("ending").onclick = () => this.seek(this.episode.last);
    byId("slider").oninput = (event) => this.seek(this.#timeline.frameAt(event.target.valueAsNumber));
    byId("marks").onclick = (event) => this.seek(this.#timeline.frameClicked(event));
    for (const name of LAYERS) byId(`layer-${name}`).onchange = () => this.show(this.index);
    addEventListener("resize", () => this.redraw());

    const keys = new Map([
      ["ArrowLeft", (event) => step(event.shiftKey ? -10 : -1)],
      ["ArrowRight", (event) => step(event.shiftKey ? 10 : 1)],
      ["Home", () => this.seek(0)],
      ["End", () => this.seek(this.episode.last)],
      ["[", () => jump(-1)],
      ["]", () => jump(1)],
      [" ", toggle],
    ]);
    addEventListener("keydown", (event) => {
      // Space belongs to a focused control, and the browser has shortcuts of its own.
      const isForControl = event.key === " " && event.target.matches("button, select, [type=checkbox]");
      const isShortcut = (event.altKey || event.ctrlKey || event.metaKey) && event.key.length > 1;
      if (!keys.has(event.key) || isForControl || isShortcut || event.metaKey) return;
      event.preventDefault();
      keys.get(event.key)(event);
    });
    // A control that was clicked gives up the focus, so that space goes on meaning play.
    addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
  }

  #connectMaps() {
    for (const name of ["world", "belief"]) {
      byId(name).onpointermove = byId(name).onpointerdown = (event) => {
        const offset = name === "belief" ? this.episode.offset(this.index) : [0, 0];
        const cell = this.#viewports[name]?.cellAt(event.offsetX, event.offsetY);
        const selected = cell?.map((value, axis) => value + offset[axis]) ?? null;
        if (String(selected) === String(this.selected)) return;
        this.selected = selected;
        this.#drawMaps();
      };
    }
  }
}

function aboutText(steps, withEnvironment) {
  const { env, seed } = steps[0].start;
  return [withEnvironment && env, seed != null && `seed ${seed}`, counted(steps.length, "step")].filter(Boolean).join(" · ");
}

async function loadTraces() {
  const bytes = Uint8Array.from(atob(byId("trace").textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function start() {
  let player = null;
  const setTheme = (isDark) => {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    player?.redraw();
  };
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  prefersDark.onchange = () => setTheme(prefersDark.matches);
  byId("theme").onclick = () => setTheme(document.documentElement.dataset.theme !== "dark");
  setTheme(prefersDark.matches);

  const notice = byId("notice");
  notice.textContent = "Opening the trace…";
  try {
    const traces = await loadTraces();
    if (!traces.length) {
      notice.textContent = "This trace has no episodes. fogplan eval and fogplan learn keep only those that were not won.";
      return;
    }
    byId("replay").hidden = false;
    notice.hidden = true;
    player = new Player(traces);
  } catch (error) {
    byId("replay").hidden = true;
    Object.assign(notice, { hidden: false, textContent: `The trace could not be shown: ${error.message}` });
    throw error;
  }
}

start();
