"""The memory that a step works on: a `batch` of slots, each holding one episode in the kernels' form."""
