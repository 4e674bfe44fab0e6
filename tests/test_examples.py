import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
SCRIPTS = sorted(path.name for path in EXAMPLES.glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS)
def test_an_example_holds_its_lesson_prints_a_table_and_saves_a_chart(
    script, tmp_path, monkeypatch, capsys
):
    folder = tmp_path / "charts"
    monkeypatch.setattr(sys, "argv", [script, str(folder)])
    runpy.run_path(str(EXAMPLES / script), run_name="__main__")
    assert "shape: (" in capsys.readouterr().out
    assert {chart.read_bytes()[:4] for chart in folder.iterdir()} == {b"\x89PNG"}


def test_the_index_lists_every_example():
    index = (EXAMPLES / "README.md").read_text(encoding="utf-8")
    assert SCRIPTS and [script for script in SCRIPTS if f"]({script})" not in index] == []
