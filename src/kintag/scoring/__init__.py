"""Scores, intervals and error tables."""
