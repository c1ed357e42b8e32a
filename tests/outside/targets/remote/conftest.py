"""The target that the tests of --on share."""

import pytest

from support import ssh_server


@pytest.fixture(scope="session")
def ssh_board(tmp_path_factory):
    with ssh_server.serve(hidden=[tmp_path_factory.getbasetemp()]) as server:
        yield server


@pytest.fixture
def board(ssh_board, monkeypatch):
    """A server whose store lasts from test to test. `ssh` reaches it, and no other host."""
    monkeypatch.setenv("PATH", ssh_board.env["PATH"])
    return ssh_board
