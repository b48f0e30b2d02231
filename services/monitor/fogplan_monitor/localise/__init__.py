"""Where the agent is."""
