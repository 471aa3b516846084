"""Campaigns: their events, the state folded from them, and the calls that drive selection."""
