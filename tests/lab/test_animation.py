"""The frames of `fogplan run --gif`."""

import numpy as np
import pytest
from minigrid.core.constants import OBJECT_TO_IDX
from minigrid.core.world_object import WorldObj
from minigrid.utils.rendering import fill_coords, point_in_rect
from PIL import Image

from fogplan import Agent
from fogplan_cli.viewer import Viewer
from fogplan_lab.referee import Referee
from fogplan_lab.rendering.animation import save_animation
from fogplan_lab.scenario import Scenario

BROWN = 123, 77, 31


def scenes_of(env, agent):
    viewer = Viewer(env, agent, None, on_stderr=False, keep_scenes=True)
    assert viewer.play(0, 0, Referee()).success
    return viewer.scenes


def pixels_of(scene, folder):
    save_animation([scene], folder / "frame.png")
    with Image.open(folder / "frame.png") as image:
        return np.asarray(image.convert("RGB"))


def test_the_last_belief_has_seen_the_last_action():
    agent = Agent(explain=True)
    *_, before, last = scenes_of(Scenario("MiniGrid-UnlockPickup-v0").make(), agent)
    assert last.belief.hand == last.world.hand != before.world.hand
    assert agent.belief.hand == before.belief.hand
    *_, before, last = scenes_of(Scenario("MiniGrid-Empty-5x5-v0").make(), agent)
    assert last.belief.pose == last.world.pose != before.world.pose


def test_no_text_reaches_the_right_edge(tmp_path):
    scene = scenes_of(Scenario("MiniGrid-Empty-5x5-v0").make(), Agent(explain=True))[0]
    pixels = pixels_of(scene._replace(experiments=[(2, 2)], captions=["WWW " * 60]), tmp_path)
    assert (pixels[:, -10:] == pixels[0, 0]).all()
    plain = pixels_of(scene._replace(captions=["WWW"]), tmp_path)
    assert (pixels == 255).all(axis=-1).sum() > (plain == 255).all(axis=-1).sum()


class Plain(WorldObj):
    pass


class Blank(WorldObj):
    def render(self, image):
        pass


class Painted(WorldObj):
    def render(self, image):
        fill_coords(image, point_in_rect(0, 1, 0, 1), BROWN)


@pytest.mark.parametrize(("kind", "number"), [(Painted, 201), (Plain, 202), (Blank, 203)])
def test_an_object_is_drawn_by_its_own_render_or_else_as_a_letter(kind, number, tmp_path, monkeypatch):
    monkeypatch.setitem(OBJECT_TO_IDX, "stump", number)
    env = Scenario("MiniGrid-Empty-5x5-v0").make()
    generate = env.unwrapped._gen_grid

    def generate_with_a_stump(width, height):
        generate(width, height)
        env.unwrapped.grid.set(1, 2, kind("stump", "blue"))

    env.unwrapped._gen_grid = generate_with_a_stump
    pixels = pixels_of(scenes_of(env, Agent(explain=True))[0], tmp_path)
    shown, hidden = (BROWN, (0, 0, 255)) if kind is Painted else ((0, 0, 255), BROWN)
    for panel in np.array_split(pixels[:190], 2, axis=1):
        assert (panel == shown).all(axis=-1).sum() > 200 and not (panel == hidden).all(axis=-1).any()
