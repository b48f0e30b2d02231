"""Goals: their algebra, their compiled form, and how an action advances them."""

from fogplan_core.goal.algebra import ALL, Clause, Colour, Description, DoorState, Goal, Noun, Side, Verb

__all__ = ["ALL", "Clause", "Colour", "Description", "DoorState", "Goal", "Noun", "Side", "Verb"]
