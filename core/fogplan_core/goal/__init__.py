"""Goals: their algebra, the rows that they compile to, and what an action does to their progress."""

from fogplan_core.goal.algebra import ALL, Clause, Colour, Description, DoorState, Goal, Noun, Side, Verb

__all__ = ["ALL", "Clause", "Colour", "Description", "DoorState", "Goal", "Noun", "Side", "Verb"]
