import signal
from functools import partial

import pytest

pytest.register_assert_rewrite("tests.plugin")

from tests.field_guard import forbid_unfetched_fields  # noqa: E402
from tests.plugin import ROOT, ForkedPlugin, Plugin  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--fork-plugin", action="store_true", help="save the plugin's start-up time; see tests/forked.py")
    parser.addoption("--guard-fields", action="store_true", help="with --fork-plugin; see tests/field_guard.py")


def pytest_configure(config):
    if config.getoption("--guard-fields") and not config.getoption("--fork-plugin"):
        raise pytest.UsageError("--guard-fields needs --fork-plugin")
    # A script's background jobs ignore Ctrl-C, and so would every process to which a test sends it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """The long end-to-end tests go first, so that the short ones keep every worker busy until the end."""
    items.sort(key=lambda item: not item.path.is_relative_to(ROOT / "tests" / "e2e"))


@pytest.fixture
def make_plugin(request):
    if not request.config.getoption("--fork-plugin") or request.node.get_closest_marker("unforked"):
        return Plugin
    is_guarded = request.config.getoption("--guard-fields")
    return partial(ForkedPlugin, prepare=forbid_unfetched_fields if is_guarded else None)


@pytest.fixture
def plugin(make_plugin, tmp_path):
    return make_plugin(tmp_path)
