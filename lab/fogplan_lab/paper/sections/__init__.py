"""The experiments. Each module's `rows(setup)` runs its own."""
