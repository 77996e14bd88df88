"""Limits on input, far above real use. Past one, kintag refuses rather than run out of memory."""

# The characters in one document, and in one correction.
LONGEST_TEXT = 20_000_000
LONGEST_CORRECTION = 100_000
# The words of one list that can match at one position, because each begins the next.
MOST_MATCHES = 20
