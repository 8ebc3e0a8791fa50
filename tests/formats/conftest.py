import warnings

import pytest

from bugs.errors import BugsWarning
from bugs.formats import read_data


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file of the given name. A warning that the test does not expect is an error."""

    def read_file(content, name="data.txt"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_data(path)

    with warnings.catch_warnings(action="error", category=BugsWarning):
        yield read_file
