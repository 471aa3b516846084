"""The regions task: a label counts the boxes, masks or spans of each class."""
