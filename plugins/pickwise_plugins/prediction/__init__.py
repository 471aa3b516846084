"""Terms that read a classifier's doubt."""
