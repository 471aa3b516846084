"""The `pickwise` command."""
