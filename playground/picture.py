"""Draws the README's picture from what `status` prints for the saved playground on a terminal."""

import os
import pty
import subprocess
import sys
from contextlib import suppress
from io import StringIO
from pathlib import Path

from rich.console import CONSOLE_SVG_FORMAT, Console  # type: ignore[attr-defined]
from rich.text import Text

from playground.demo import FOLDER, PLUGIN, SAVED

_COLUMNS = 100


def status_on_a_terminal() -> str:
    ours, theirs = pty.openpty()
    environment = {"TERM": "xterm", "COLUMNS": str(_COLUMNS), "LANG": "C.UTF-8", "KUBECTL_POOL_RULES": "rules"}
    with subprocess.Popen([PLUGIN, "status", *SAVED], cwd=FOLDER, env=environment, stdout=theirs) as process:
        os.close(theirs)
        output = b""
        with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:  # Linux ends with an error
            while chunk := terminal.read(4096):
                output += chunk
    if process.returncode:
        raise SystemExit(process.returncode)
    return output.decode().replace("\r\n", "\n")


def main(path: str) -> None:
    console = Console(record=True, width=_COLUMNS, file=StringIO(), color_system="standard")
    console.print(Text.from_ansi(status_on_a_terminal().rstrip()))
    # The library's own layout loads a font from the web. Any monospace font will do.
    start, end = CONSOLE_SVG_FORMAT.index("@font-face"), CONSOLE_SVG_FORMAT.index(".{unique_id}-matrix")
    layout = CONSOLE_SVG_FORMAT[:start] + CONSOLE_SVG_FORMAT[end:]
    Path(path).write_text(console.export_svg(title="kubectl pool status", code_format=layout), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
