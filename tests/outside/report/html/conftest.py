"""The browser and the page that the tests of all views share."""

import pytest

from support.browser import chromium
from support.command import result


@pytest.fixture(scope="module")
def session():
    with chromium() as browser:
        yield browser


@pytest.fixture
def browser(session):
    yield session
    assert session.complaints() == []


@pytest.fixture(scope="module")
def mobilenet(tmp_path_factory):
    """The page of a run of MobileNetV2, and the JSON that the same command printed."""
    page = tmp_path_factory.mktemp("page") / "mobilenet.html"
    return page, result("run", "builtin:mobilenet_v2", "--runs", 12, "--html", page)
