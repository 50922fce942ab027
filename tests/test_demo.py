"""The demo, and the README's picture."""

import subprocess
import sys
from xml.etree import ElementTree

from tests.plugin import ROOT


def test_the_demo_tells_its_story_with_no_warning():
    done = subprocess.run(
        [sys.executable, "-m", "playground.demo"], cwd=ROOT, capture_output=True, text=True, check=True
    )
    assert "warning" not in done.stderr
    assert all(each in done.stdout for each in ("16 lent", "2 of its pods wait", "Would place", "Would pin"))


def test_the_picture_shows_what_status_prints_today(tmp_path):
    def text_of(path):
        return "".join(
            part for each in ElementTree.parse(path).findall(".//{*}text") for part in each.itertext()
        ).split()

    subprocess.run([sys.executable, "-m", "playground.picture", tmp_path / "new.svg"], cwd=ROOT, check=True)
    assert "h100" in "".join(text_of(tmp_path / "new.svg"))
    assert text_of(tmp_path / "new.svg") == text_of(ROOT / "docs" / "status.svg")
