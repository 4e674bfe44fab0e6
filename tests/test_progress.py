import io
import sys
from types import SimpleNamespace

import pytest

from evalframe import progress


@pytest.mark.parametrize("stderr", [None, SimpleNamespace(write=len), io.StringIO()])
def test_without_a_terminal_there_is_no_bar(stderr, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stderr)
    items = [1, 2]
    assert progress.track(items, "Reading") is items


def test_a_long_run_shows_a_bar_on_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    assert list(progress.track([1, 2], "Reading")) == [1, 2]
    assert "Reading" in sys.stderr.getvalue()
