"""Scores models end to end: raw fixes in, segments out. docs/evaluation.md defines the measures."""
