"""Limits on input, far above real use. Past one, kintag refuses rather than run out of memory."""

# The characters in one document, one correction and one added term.
LONGEST_TEXT = 20_000_000
LONGEST_CORRECTION = 100_000
LONGEST_TERM_TEXT = 10_000
# The characters in a line of JSON, where some tools put a whole export; and its levels.
LONGEST_JSON_LINE = 200_000_000
DEEPEST_JSON = 100
# The words of one list that can match at one position, because each begins the next.
MOST_MATCHES = 20
