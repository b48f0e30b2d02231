"""What the servers, and the clients of each, share of gRPC. Importing this package loads none of it."""
