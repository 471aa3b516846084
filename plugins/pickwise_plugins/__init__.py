"""The built-in terms. They import only `pickwise.terms`, like any other plugin."""
