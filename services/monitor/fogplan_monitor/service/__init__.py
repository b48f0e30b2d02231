"""The monitor behind gRPC."""
