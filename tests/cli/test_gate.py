from pathlib import Path

import polars as pl
import pytest
import typer

from evalframe.cli.commands import gate


@pytest.mark.parametrize(
    ("models", "options", "code"),
    [
        ("good poor", "--baseline poor --require better", 0),
        ("good poor", "--baseline poor --require non_inferior --margin 0.01", 0),
        ("good poor", "--baseline good --require better", 1),
        ("good poor", "--baseline good --require non_inferior --margin 0.01", 1),
        ("good poor", "--baseline good", 0),
        ("good twin", "--baseline good --require non_inferior --margin 0.02", 0),
        ("good twin", "--baseline good --require better --margin 0.02", 1),
        ("good twin poor", "--baseline good --require non_inferior --margin 0.02", 1),
        ("good poor", "--baseline poor --require better --by label", 1),
        ("good poor", "--require better", 2),
        ("good poor", "--baseline poor --require non_inferior", 2),
        ("good poor", "--baseline poor --require non_inferior --margin -1", 2),
        ("good poor", "--baseline poor --require non_inferior --margin f1=0.1", 2),
    ],
)
def test_exit_codes(run, models, options, code):
    files = " ".join(f"runs/{name}.csv" for name in models.split())
    result = run(f"compare {files} -m roc_auc {options}", code)
    assert bool(result.stdout) == (code < 2)
    assert ("Gate failed" in result.stderr) == (code == 1)


def test_a_lower_loss_is_better(run):
    run("compare all.csv -m log_loss --baseline poor --require better")


def test_a_failed_gate_writes_its_table_and_names_the_rows(run):
    result = run(
        "compare all.csv --margin brier=0.02 --baseline good --require non_inferior -o t.txt", 1
    )
    assert result.stderr.splitlines()[1:] == ["  poor, brier: worse"]
    assert "brier, against good" in Path("t.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize("height", [0, 1])
def test_an_empty_or_undefined_result_fails(height):
    row = {
        "model": "a",
        "baseline": "b",
        "metric": "f1",
        "difference": float("nan"),
        "verdict": "better",
    }
    with pytest.raises(typer.Exit) as raised:
        gate(pl.DataFrame([row]).head(height), "better")
    assert raised.value.exit_code == 1
