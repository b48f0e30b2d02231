"""What the servers, and the clients of each, share of gRPC."""
