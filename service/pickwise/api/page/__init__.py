"""The read-only pages for watching campaigns."""
