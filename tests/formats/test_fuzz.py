from itertools import islice

import pytest
from fuzz import PARSERS, runs


@pytest.mark.parametrize("parser", PARSERS)
def test_a_damaged_file_is_read_or_refused_and_never_a_traceback(parser):
    outcomes = {outcome for outcome, _ in islice(runs(parser, 1, lambda: True), 150)}
    assert outcomes - {"read"} == {"refused"}
