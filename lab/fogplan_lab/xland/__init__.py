"""XLand-MiniGrid: its simulator as an environment, its rulesets, and trials on them."""
