"""The replay page, in Chromium."""

import json
import re

import pytest
from gymnasium.wrappers import TransformObservation
from playwright.sync_api import expect, sync_playwright

from fogplan import Trace, World
from fogplan_lab.scenario import Scenario
from fogplan_lab.worlds import from_picture
from lab.own_worlds import TRACK_WORLD, Track
from playing import make
from serving.support import tool
from tracing import trace_of

pytestmark = pytest.mark.slow

MARKUP = '</script><img src="probe.png" onerror="document.title = 1"><!-- $trace & <b>bold</b>'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"))


@pytest.fixture
def show(browser, tmp_path):
    """Opens a trace's page, or other HTML. Any console message, error or further request fails the test."""
    path, faults, pages = tmp_path / "page.html", [], []

    def open_page(trace, width=1280, **settings):
        path.write_text(trace) if isinstance(trace, str) else trace.save_html(path)
        pages.append(
            page := browser.new_page(viewport={"width": width, "height": 800}, offline=True, **settings)
        )
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        if not isinstance(trace, str) and trace.episodes:
            expect(page.locator("#position")).to_contain_text("Step 0")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="module")
def jammed():
    """Seed 1 is won. Seed 5 is lost, since the only door of the first room is jammed."""
    return trace_of(Scenario("BabyAI-GoToObjMaze-v0", shocks=("jammed-door",)).make(), [1, 5])


@pytest.fixture(scope="module")
def steps(jammed):
    """Those of the lost episode, which the page opens on."""
    return list(Trace(jammed.episodes[1:]).steps())


def picture(page, name="belief"):
    return page.locator(f"#{name}").evaluate("canvas => canvas.toDataURL()")


def test_keys_buttons_and_the_slider_step(show, jammed, steps):
    page = show(jammed)
    for key, index in (
        ("ArrowRight", 1),
        ("Shift+ArrowRight", 11),
        ("ArrowLeft", 10),
        ("Home", 0),
        ("ArrowLeft", 0),
    ):
        page.keyboard.press(key)
        expect(page.locator("#position")).to_have_text(f"Step {index} / {len(steps)}")
        expect(page.locator("#reason")).to_have_text(steps[index]["reason"])
    first = picture(page), picture(page, "world")
    page.locator("#slider").fill("7")
    page.keyboard.press("ArrowRight")  # while the slider has the focus
    page.click("#next")
    expect(page.locator("#position")).to_contain_text("Step 9 ")
    assert picture(page) != first[0] and picture(page, "world") != first[1]
    page.keyboard.press("End")
    expect(page.locator("#outcome")).to_contain_text(steps[-1]["reason"])
    page.keyboard.press("Home")
    assert (picture(page), picture(page, "world")) == first


def test_play_runs_to_the_end_and_space_pauses(show, jammed):
    page = show(jammed)
    page.clock.install()
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_attribute("aria-pressed", "true")
    page.clock.run_for(500)
    page.keyboard.press("Space")
    paused = page.inner_text("#position")
    page.clock.run_for(1000)
    assert page.inner_text("#position") == paused and not paused.startswith("Step 0")
    page.select_option("#speed", "200")
    page.click("#play")
    expect(page.locator("#position")).to_have_text("End")
    expect(page.locator("#play")).to_have_attribute("aria-pressed", "false")


def test_each_layer_can_be_turned_off(show, jammed):
    page = show(jammed)
    page.locator("#slider").fill("2")
    whole = picture(page)
    for layer in ("plan", "candidates", "prediction", "view"):
        page.uncheck(f"#layer-{layer}")
        assert picture(page) != whole, layer
        page.check(f"#layer-{layer}")
        assert picture(page) == whole
    for layer in ("costs", "candidates"):
        expect(page.locator(f"#{layer}")).to_be_visible()
        page.uncheck(f"#layer-{layer}")
        expect(page.locator(f"#{layer}")).to_have_count(0)


def test_a_divergence_shows_the_prediction_beside_what_was_seen(show, jammed, steps):
    page, diverged = show(jammed), [step["step"] for step in steps if step["divergences"]]
    expect(page.locator("#lanes li").nth(1)).to_have_text(f"Divergences{len(diverged)}")
    page.keyboard.press("]")
    expect(page.locator("#position")).to_contain_text(f"Step {diverged[0]} ")
    expect(page.locator(".comparison figure")).to_contain_text(["open purple door", "closed purple door"])
    marks = page.locator("#marks").bounding_box()
    page.mouse.click(marks["x"] + marks["width"] - 12, marks["y"] + marks["height"] - 6)
    expect(page.locator("#position")).to_have_text("End")


def test_learned_rules_appear_from_their_step_on(show):
    page = show(trace_of(Scenario("MiniGrid-DoorKey-8x8-v0", shocks=("long-stride",)).make()))
    expect(page.locator("#rules")).to_have_count(0)
    page.keyboard.press("End")
    expect(page.locator("#rules")).to_contain_text("a step covers 2 cells")


def test_a_cell_shows_its_tile_and_when_it_was_last_seen(show):
    # The agent looks at the lava, turns its back on it, and walks to the goal.
    page = show(trace_of(from_picture("####### #G..>~# #######"), actions=[0, 0]))

    def hover(x):
        box = page.locator("#belief").bounding_box()
        page.mouse.move(box["x"] + 26 + (box["width"] - 30) * (x + 4.5) / 7, box["y"] + box["height"] * 0.55)
        return expect(page.locator("#cell"))

    hover(-3).to_have_text("(-3, 0) unseen · never seen · in the true grid: green goal")
    hover(1).to_contain_text("(1, 0) lava · in view now")
    page.keyboard.press("End")
    hover(1).to_contain_text(re.compile(r"lava · last seen at step 1 · .*deadly"))


def test_lost_episodes_come_first(show, jammed):
    page = show(jammed)
    expect(page.locator("#episodes b")).to_have_text(["Abstained: blocked", "Won"])
    page.locator("#episodes button").last.click()
    expect(page.locator("#about")).to_contain_text("seed 1")
    expect(page.locator("#ending")).to_have_text("Won")


def test_a_mission_with_markup_stays_text(show):
    env = make("MiniGrid-Empty-5x5-v0")
    env = TransformObservation(env, lambda seen: seen | {"mission": MARKUP}, env.observation_space)
    page = show(trace_of(env, world=World(goal="get to the goal")))
    assert page.text_content("#mission") == MARKUP
    assert page.locator("img").count() == 0 and page.title() == "fogplan replay"


def test_every_name_with_markup_stays_text(show, steps, tmp_path):
    def marked(value, key=""):
        if isinstance(value, dict):
            return {name: marked(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [marked(each) for each in value]
        return MARKUP if isinstance(value, str) and key != "cause" else value

    changed = [marked(step) | {"counters": {MARKUP: 3}} for step in steps]
    changed[0]["learned"] = [MARKUP]
    (tmp_path / "marked.jsonl").write_text("\n".join(map(json.dumps, changed)))
    page = show(Trace.load(*[tmp_path / "marked.jsonl"] * 2))
    page.keyboard.press("]")
    page.hover("#belief")
    for part in ("#legend", "#cell", "#episodes", "#decision", "#rules", ".comparison", "#costs", "#about"):
        assert MARKUP in page.text_content(part), part
    page.keyboard.press("End")
    assert page.locator("img").count() == 0 and page.title() == "fogplan replay"


@pytest.mark.parametrize("width", [390, 1280])
def test_both_themes_fit_the_window(show, jammed, width):
    page = show(jammed, width, color_scheme="dark")
    page.keyboard.press("]")
    dark = picture(page), page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.click("#theme")
    light = picture(page), page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert dark[0] != light[0] and dark[1] != light[1]
    assert page.evaluate("document.documentElement.scrollWidth") == width
    for control in ("#play", "#speed", "#marks"):
        expect(page.locator(control)).to_be_in_viewport(ratio=1)


def test_on_a_phone_the_timeline_does_not_cover_the_belief(show, jammed):
    page = show(jammed, 390)
    belief, timeline = (page.locator(name).bounding_box() for name in ("#belief", ".transport"))
    assert belief["y"] + belief["height"] <= timeline["y"]


def test_candidates_bars_span_the_range_of_their_scores(show, steps, tmp_path):
    candidates = [{"pose": [0, 0, 0], "score": score} for score in (54.5, 54.25, 54.0)]
    lines = (json.dumps(step | {"candidates": candidates}) for step in steps)
    (tmp_path / "close.jsonl").write_text("\n".join(lines))
    page = show(Trace.load(tmp_path / "close.jsonl"))
    widths = page.locator("#candidates i").evaluate_all("bars => bars.map((bar) => bar.style.width)")
    assert widths == ["100%", "52%", "4%"]
    expect(page.locator("#candidates data")).to_have_text(["54.50", "54.25", "54.00"])


def test_without_a_true_grid_it_shows_the_belief_alone(show):
    page = show(trace_of(Track(), world=World.parse(TRACK_WORLD), mission="go to the flag"))
    expect(page.locator("#world")).to_be_hidden()
    expect(page.locator("#belief")).to_be_visible()


def test_a_lost_agents_map_is_drawn_around_its_true_position(show):
    trace = trace_of(make("BabyAI-GoToObjMaze-v0", "displaced"), [1])
    step = [step for step in trace.steps() if step.get("lost")][-1]
    page = show(trace)
    page.locator("#slider").fill(str(step["step"]))
    expect(page.locator("#belief-note")).to_contain_text("its own origin")
    # The first pixel that has the agent's colour.
    find_agent = """canvas => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.findIndex((red, at) => at % 4 === 0 && red === 0xe5 && data[at + 1] === 0x38);
    }"""
    in_world, in_belief = (page.locator(name).evaluate(find_agent) for name in ("#world", "#belief"))
    assert in_world == in_belief > 0 and step["world"]["pose"] != step["pose"]


def test_counters_and_returns_are_shown(show, steps, tmp_path):
    more = {"counters": {"charge": 12}, "returns": [0.25, None, -1]}
    (tmp_path / "more.jsonl").write_text("\n".join(json.dumps(step | more) for step in steps))
    page = show(Trace.load(tmp_path / "more.jsonl"))
    expect(page.locator("#decision")).to_contain_text("charge12")
    expect(page.locator("#returns li")).to_contain_text(["left0.25", "right", "forward-1.00"])


def test_an_empty_trace_says_so(show):
    expect(show(Trace()).locator("#notice")).to_contain_text("no episodes")


def test_a_notebook_shows_the_page_in_a_frame(show, jammed, steps):
    frame = show(f"<!doctype html><h1>Notebook</h1>{jammed._repr_html_()}").frame_locator("iframe")
    frame.locator("#next").click()
    expect(frame.locator("#position")).to_have_text(f"Step 1 / {len(steps)}")


def test_5000_steps_of_a_large_maze_make_a_small_page(show, tmp_path):
    trace = trace_of(make("Fogplan-Maze-v0", size=101, loops=0, max_steps=5000), [12])
    page = show(trace)
    assert (tmp_path / "page.html").stat().st_size < 5_000_000
    page.uncheck("#layer-zoom")
    page.locator("#slider").fill("4999")
    expect(page.locator("#position")).to_have_text("Step 4999 / 5000")
    expect(page.locator("#reason")).to_have_text(json.loads(trace.episodes[0].lines[4999])["reason"])
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator(".controls").evaluate("row => row.scrollWidth <= row.clientWidth")
