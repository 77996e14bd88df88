"""Tagging without PyTorch: batching, sessions, decoding and the model folder."""
