"""What a model knows of the levels that it was trained on, and what it infers from that about the fog."""
