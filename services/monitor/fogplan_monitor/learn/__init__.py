"""Turns prediction errors into examples, and examples into the rows that a user could have declared."""
