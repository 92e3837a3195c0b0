import pytest

from support.browser import Browser


@pytest.fixture(scope="module")
def browser():
    with Browser() as opened:
        yield opened
