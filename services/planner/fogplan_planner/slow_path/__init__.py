"""The parts of a step that are too rare to compile. Python runs them on the slots that need them."""
