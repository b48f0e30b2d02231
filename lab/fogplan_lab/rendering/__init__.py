"""The world beside the belief, in a terminal or as an animation."""
