"""The tags task: a label is a set of classes, perhaps empty."""
