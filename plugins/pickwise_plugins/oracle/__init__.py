"""Terms that read what the oracle has said."""
