"""Limits on input, far above real use. Past one, kintag refuses rather than run out of memory."""

# The characters in one document.
LONGEST_TEXT = 20_000_000
