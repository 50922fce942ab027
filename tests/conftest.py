import pytest

pytest.register_assert_rewrite("tests.plugin")

from tests.plugin import ForkedPlugin, Plugin  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--fork-plugin", action="store_true", help="save the plugin's start-up time; see tests/forked.py")


@pytest.fixture
def plugin(tmp_path, request):
    return (ForkedPlugin if request.config.getoption("--fork-plugin") else Plugin)(tmp_path)
