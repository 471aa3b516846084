"""The number task: a label is a finite number."""
