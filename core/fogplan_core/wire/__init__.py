"""Between domain values and protobuf. Every `decode_*` distrusts its input, and none needs numba."""
