"""The networks that score candidates, and the two ways to run them."""
