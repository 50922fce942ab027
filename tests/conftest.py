import signal

import pytest

pytest.register_assert_rewrite("tests.plugin")

from tests.plugin import ForkedPlugin, Plugin  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--fork-plugin", action="store_true", help="save the plugin's start-up time; see tests/forked.py")


def pytest_configure():
    # A script's background jobs ignore Ctrl-C, and so would every process to which a test sends it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def plugin(tmp_path, request):
    return (ForkedPlugin if request.config.getoption("--fork-plugin") else Plugin)(tmp_path)
