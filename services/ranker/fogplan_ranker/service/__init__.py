"""The ranker behind gRPC."""
