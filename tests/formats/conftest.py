import json

import pytest

from kintag.formats.reading import read_corpus
from kintag.settings import Reading


@pytest.fixture
def corpus(write):
    """Reads text, bytes or a list of records, saved under a name."""

    def read(content, name="data.txt", **options):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        return read_corpus(write(content, name), Reading(**options))

    return read
