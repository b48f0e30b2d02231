"""When to plan again, in which order to try things, and what never to do."""
