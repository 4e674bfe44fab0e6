import subprocess
import sys
from pathlib import Path

import evalframe as ef

HEAVY = {"altair", "sklearn", "scipy", "pandera", "pandas", "pyspark"}


def test_evaluating_loads_no_heavy_library():
    code = """
import sys, evalframe as ef
ef.spread(ef.evaluate(ef.predictions({"label": [0, 1], "score": [0.2, 0.7]})))
print(*sys.modules)
"""
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "polars" in loaded.stdout.split() and not HEAVY & set(loaded.stdout.split())


def test_every_public_name_is_documented():
    reference = (Path(__file__).parent.parent / "docs" / "api.md").read_text("utf-8")
    assert [name for name in ef.__all__ if not getattr(ef, name).__doc__] == []
    assert [name for name in ef.__all__ if f"ef.{name}" not in reference] == []
