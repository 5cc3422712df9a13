"""Data sets, training and evaluation. Needs the `train` extra."""
