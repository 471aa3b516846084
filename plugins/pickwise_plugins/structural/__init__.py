"""Terms that read the shape of the pool."""
