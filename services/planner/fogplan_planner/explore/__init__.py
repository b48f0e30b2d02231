"""What to do when no plan for the goal is known: look somewhere, or try something."""
