from itertools import combinations

import numpy as np
import polars as pl
import pytest

from evalframe.charts.palette import GREY, PALETTE, colours
from tests.charts.drawing import binary, draw, marks

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def lab(colour, vision):
    rgb = np.array(list(bytes.fromhex(colour[1:]))) / 255
    seen = np.array(vision) @ np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    to_xyz = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
    x, y, z = np.cbrt(to_xyz @ seen.clip(0, 1))
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("vision", VISION)
def test_the_colours_differ_for_colour_blind_readers(vision):
    seen = [lab(colour, VISION[vision]) for colour in PALETTE]
    assert min(np.linalg.norm(a - b) for a, b in combinations(seen, 2)) > 12


def test_a_name_keeps_its_colour_unless_another_claims_it():
    names = [f"model {number}" for number in range(20)]
    alone = {name: colours([name])[name] for name in names}
    for a, b in combinations(names, 2):
        both = colours([a, b])
        assert both == colours([b, a])
        assert both[a] != both[b]
        if alone[a] != alone[b]:
            assert both == {a: alone[a], b: alone[b]}


def test_the_order_fixes_colours_for_every_subset():
    order = list("abcdefgh")
    everyone = colours(order, order)
    assert tuple(everyone.values()) == PALETTE
    for subset in combinations(order, 3):
        assert colours(subset, order).items() <= everyone.items()


def test_models_past_the_eighth_are_grey_only_in_a_crowd():
    order = list("abcdefghij")
    assert list(colours(order, order).values()) == [*PALETTE, GREY, GREY]
    assert len({*colours(["a", "i", "j"], order).values()} - {GREY}) == 3


def test_drawn_colours_follow_the_order_or_an_enum():
    only_b = binary().filter(model="b")
    dots = marks(draw("intervals", only_b, models=["a", "b"]), "symbol")
    assert {dot["fill"] for dot in dots[0]} == {PALETTE[1]}
    listed = only_b.with_columns(pl.col("model").cast(pl.Enum(["x", "y", "b"])))
    assert {line[0]["stroke"] for line in marks(draw("roc", listed), "line")} == {PALETTE[2]}
