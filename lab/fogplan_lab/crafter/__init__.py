"""Crafter and Craftax-Classic behind Gymnasium's calls. Importing this registers them, and loads neither."""

import gymnasium as gym

gym.register("Craftax-Classic-Symbolic-v1", f"{__name__}.classic:CraftaxClassic")
# A seed fixes Crafter's map, but its creatures despawn in the order of a set, which varies from run to run.
gym.register("Crafter-v1", f"{__name__}.original:Crafter", nondeterministic=True)
