"""Underway: live GPS fixes in, segments labelled by mode of travel out."""
