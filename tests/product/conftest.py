import pytest

from support.browser import Browser
from support.firefox import running_firefox


@pytest.fixture(scope="module")
def browser():
    with Browser() as opened:
        yield opened


@pytest.fixture(scope="session")
def firefox_process(tmp_path_factory):
    with running_firefox(tmp_path_factory.mktemp("firefox")) as running:
        yield running


@pytest.fixture
def firefox(firefox_process):
    yield firefox_process
    firefox_process.close_tabs()
