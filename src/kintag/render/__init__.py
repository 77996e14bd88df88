"""Highlighted text and progress, for terminals and HTML."""
