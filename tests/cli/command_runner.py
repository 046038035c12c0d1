"""Running the command in this process, as a shell would see it."""

import json
import shutil
from pathlib import Path

import pytest

from eigenlens.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


def _refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


class Command:
    """Runs `eigenlens` on a line of arguments, or on a list where one of them has spaces."""

    def __init__(self, capsys):
        self._capsys = capsys
        self.notices = ""

    def _run(self, line):
        status = main(line.split() if isinstance(line, str) else line)
        out, self.notices = self._capsys.readouterr()
        return status, out

    def text(self, line):
        status, out = self._run(line)
        assert status == 0, self.notices
        return out

    def json(self, line):
        line = line.split() if isinstance(line, str) else line
        return json.loads(self.text([*line, "--json"]), parse_constant=_refuse_constant)

    def refusal(self, line):
        """The one line with which the command fails, having printed and written nothing."""
        before = {path: path.stat().st_mtime_ns for path in Path().iterdir()}
        status, out = self._run(line)
        assert status in (1, 2)
        assert out == ""
        assert len(self.notices.splitlines()) == 1
        assert {path: path.stat().st_mtime_ns for path in Path().iterdir()} == before
        return self.notices


@pytest.fixture(name="command")
def command_fixture(tmp_path, monkeypatch, capsys):
    """The command, in a folder that holds the example tables."""
    for name in ("iris.csv", "usarrests.csv"):
        shutil.copy(EXAMPLES / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    return Command(capsys)
