import pytest

pytest.register_assert_rewrite("tests.plugin")

from tests.plugin import Plugin  # noqa: E402


@pytest.fixture
def plugin(tmp_path):
    return Plugin(tmp_path)
