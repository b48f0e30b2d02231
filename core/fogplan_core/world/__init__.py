"""The world as data: its description, the tables that this compiles to, and the transition function."""
