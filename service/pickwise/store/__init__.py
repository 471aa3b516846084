"""Append-only logs, with Redis or SQLite behind them, and the files that they name."""
