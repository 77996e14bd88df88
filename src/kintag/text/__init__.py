"""Tokens, sentences, windows and tag schemes."""
