"""Plan MiniGrid and BabyAI actions from observations alone."""
