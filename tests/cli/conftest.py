import json
import logging
import sys
from typing import NamedTuple

import pytest

from wold_index import cli
from wold_index.cli import common


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run `wold-index` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "_tune_process", lambda: None)
    monkeypatch.setattr(logging.getLogger("wold_index"), "handlers", [])
    common.announce.cache_clear()

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["wold-index", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            cli.main()
        return Result(exit_.value.code, *capsys.readouterr())

    return command
