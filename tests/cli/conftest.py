import shlex

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from evalframe.cli.app import app


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working folder with three models on the same cases, in one file and in a file each."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    index, label = np.arange(400), rng.random(400) < 0.4
    strong = 2.5 * (label - 0.5) + rng.normal(size=400)
    logits = {
        "good": strong,
        "twin": strong + rng.normal(0, 0.05, 400),
        "poor": rng.normal(size=400),
    }
    cases = pl.DataFrame({"id": index, "fold": index % 4, "label": label, "shop": index % 3})
    frames = {name: cases.with_columns(score=1 / (1 + np.exp(-x))) for name, x in logits.items()}
    (tmp_path / "runs").mkdir()
    for name, frame in frames.items():
        frame.write_csv(f"runs/{name}.csv")
    pl.concat(f.with_columns(model=pl.lit(name)) for name, f in frames.items()).write_csv("all.csv")
    return tmp_path


@pytest.fixture
def run():
    """Run a line as a shell would split it, and check its exit code."""

    def run(line, code=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == code, result.output
        assert "unexpected" not in result.stderr
        return result

    return run
