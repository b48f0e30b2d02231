"""The fogplan command."""
