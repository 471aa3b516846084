"""Terms that read where items are on the ground."""
