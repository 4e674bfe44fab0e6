"""What all verbs share: laziness, keys, slices, thresholds and the refusal of bad values."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from polars.io.plugins import register_io_source

import evalframe as ef
from tests.samples import KINDS, arrays, assert_same, class_frame, close, experiment, sample

CURVES = {name: getattr(ef.curves, name) for name in ef.curves.__all__}
OF_SCORES = {"thresholds": ef.thresholds, "at": partial(ef.thresholds, at=[0.3, 0.6]), **CURVES}
OF_CLASSES = {
    "confusion": ef.confusion,
    "per class": partial(ef.evaluate, per_class=True),
    "baseline table": partial(ef.baselines, table=True),
}
OF_ANY = {
    "evaluate": ef.evaluate,
    "baselines": ef.baselines,
    "learning_curve": ef.learning_curve,
    "validation_curve": partial(ef.validation_curve, param="depth"),
    "bias_variance": ef.bias_variance,
    "drift": partial(ef.drift, period="month"),
}
VERBS = OF_SCORES | OF_CLASSES | OF_ANY
FITTING = [
    (kind, verb)
    for kind in KINDS
    for verb in VERBS
    if verb in OF_ANY or (kind != "regression" and (verb in OF_CLASSES or "hard" not in kind))
]
every_verb = pytest.mark.parametrize("verb", VERBS)
every_fit = pytest.mark.parametrize(("kind", "verb"), FITTING)


def study(kind="binary", **options):
    """A frame with the columns that every verb needs."""
    frame = experiment(kind, 48, **options).with_columns(
        train_size=10, param_depth=2, month=pl.col("id") // 24
    )
    return pl.concat([frame.with_columns(repeat=repeat) for repeat in (1, 0)])


def watched(frame):
    """A scan of the frame, and the columns that each read of it asked for."""
    reads = []

    def source(columns, predicate, rows, batch_size):
        reads.append(set(columns or frame.columns))
        kept = frame if predicate is None else frame.filter(predicate)
        yield kept.select(columns or frame.columns).slice(0, rows)

    return register_io_source(source, schema=frame.schema), reads


@every_fit
def test_lazy_equals_eager_and_reads_only_when_collected(kind, verb):
    frame = study(kind, weighted=True).with_columns(unused=1)
    scan, reads = watched(frame)
    lazy = VERBS[verb](scan, by="region")
    schema = lazy.collect_schema()
    assert isinstance(lazy, pl.LazyFrame) and not reads
    result = lazy.collect()
    assert_same(result, VERBS[verb](frame, by="region"))
    assert result.schema == schema and result.height
    assert len(reads) == 1 and "unused" not in reads[0]


@every_fit
@pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])
def test_no_rows_give_no_rows(kind, verb, weighted):
    frame = study(kind, weighted=weighted)
    assert_same(VERBS[verb](frame.clear()), VERBS[verb](frame).clear())


@pytest.mark.parametrize(("kind", "verb"), [f for f in FITTING if f[1] not in list(OF_ANY)[2:]])
@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("weight", [None, 0.0])
def test_next_to_nothing_gives_no_nan(kind, verb, rows, weight):
    frame = sample(kind).head(rows)
    result = VERBS[verb](frame if weight is None else frame.with_columns(sample_weight=weight))
    assert not any(column.is_nan().any() for column in result if column.dtype.is_float())


@every_verb
def test_output_is_sorted_and_each_slice_equals_its_filter(verb):
    frame = study().with_columns(pl.col("region").replace("north", None))
    result = VERBS[verb](frame, by="region")
    keys = result.columns[: result.columns.index("region") + 1]
    assert result.equals(result.sort(keys, maintain_order=True))
    for region in (None, "south"):
        inside = pl.col("region").eq_missing(region)
        assert_same(result.filter(inside).drop("region"), VERBS[verb](frame.filter(inside)))


@every_verb
def test_by_takes_an_expression(verb):
    late = (pl.col("id") % 4 > 1).alias("late")
    assert_same(VERBS[verb](study(), by=late), VERBS[verb](study().with_columns(late), by="late"))


@pytest.mark.parametrize("verb", [v for v in VERBS if v not in ("confusion", "baseline table")])
def test_by_label(verb):
    wanted = VERBS[verb](study().with_columns(truth="label"), by="truth").rename({"truth": "label"})
    assert_same(VERBS[verb](study(), by="label"), wanted)


@every_verb
def test_later_steps_of_a_query_do_not_reach_the_rows(verb):
    def later(result):
        return result.filter(pl.nth(-1).is_not_null() | (pl.col("model") != "tree")).head(2)

    assert_same(later(VERBS[verb](study().lazy())).collect(), later(VERBS[verb](study())))


def spoil(frame, column, value):
    spoilt = pl.when(pl.col("id") == 5).then(value).otherwise(pl.col(column))
    return frame.with_columns(spoilt.alias(column))


BAD = [
    ("score", None),
    ("score", float("nan")),
    ("score", float("inf")),
    ("label", None),
    ("label", 2),
    ("label", -1),
    ("sample_weight", -1.0),
    ("sample_weight", None),
    ("sample_weight", float("inf")),
]


@pytest.mark.parametrize(("column", "value"), BAD)
def test_bad_values_raise_from_every_verb(column, value):
    frame = spoil(study(weighted=True).cast({"label": pl.Int8}), column, value)
    for name, verb in VERBS.items():
        if (name, column) != ("drift", "label"):
            with pytest.raises(ef.SchemaError, match=column):
                verb(frame)
            with pytest.raises(ef.SchemaError, match=column):
                verb(frame.lazy()).select(pl.len()).collect()


@pytest.mark.parametrize(("column", "value"), BAD)
@pytest.mark.parametrize("name", ["roc_auc", "recall", "log_loss"])
def test_bad_values_raise_from_every_expression(name, column, value):
    frame = spoil(study(weighted=True).cast({"label": pl.Int8}), column, value).lazy()
    metric = ef.metrics.get(name)(sample_weight="sample_weight")
    queries = (
        frame.select(metric),
        frame.group_by("fold").agg(metric),
        frame.select(metric.over("fold")),
    )
    for query in queries:
        for engine in ("in-memory", "streaming"):
            with pytest.raises(ef.SchemaError, match=column):
                query.collect(engine=engine)


@pytest.mark.parametrize("kind", KINDS[1:])
@pytest.mark.parametrize("column", ["label", "score"])
def test_nulls_raise_in_every_task(kind, column):
    frame = spoil(study(kind), column, None)
    metric = ef.metrics.mae if kind == "regression" else ef.metrics.accuracy
    for attempt in (lambda: ef.evaluate(frame), lambda: frame.select(metric())):
        with pytest.raises(ef.SchemaError, match=column):
            attempt()


def test_bad_class_scores_and_stray_classes_raise():
    label, score, _ = arrays(sample("multiclass"))
    with pytest.raises(ef.SchemaError, match="score"):
        ef.evaluate(class_frame(label, np.where(score == score.max(), np.nan, score)))
    as_text = study("multiclass").cast({"label": pl.String})
    assert_same(ef.evaluate(as_text), ef.evaluate(study("multiclass")))
    with pytest.raises(ef.SchemaError, match="not a class"):
        ef.evaluate(spoil(as_text, "label", pl.lit("z")))


@pytest.mark.parametrize("value", [None, -1.0, float("nan")])
def test_bad_costs_raise(value):
    frame = spoil(study().with_columns(price=1.0), "price", value)
    cost = ef.metrics.cost.using(fp="price", fn="price")
    for verb in (ef.evaluate, ef.thresholds, ef.baselines, lambda f, m: f.select(m())):
        with pytest.raises(ef.SchemaError, match="cost"):
            verb(frame, cost)


@pytest.mark.parametrize(
    "verb", ["evaluate", "confusion", "learning_curve", "validation_curve", "bias_variance"]
)
def test_thresholds_by_number_model_and_expression(verb):
    frame, cuts = study(), {"guess": 0.2, "tree": 0.7}
    wanted = pl.concat(VERBS[verb](frame.filter(model=m), threshold=t) for m, t in cuts.items())
    assert not wanted.equals(VERBS[verb](frame))
    assert_same(VERBS[verb](frame, threshold=cuts), wanted)
    assert_same(VERBS[verb](frame, threshold=pl.col("model").replace_strict(cuts)), wanted)


def test_an_aggregating_threshold_is_taken_within_each_group():
    results = ef.evaluate(
        study(), "positive_rate", threshold=pl.col("score").quantile(0.75, "linear")
    )
    assert results["value"].to_list() == close([0.25] * 12)


def test_a_model_without_a_threshold_raises():
    with pytest.raises(ef.SchemaError, match="every model"):
        ef.evaluate(study(), "recall", threshold={"tree": 0.3})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "regoin"}, "Did you mean 'region'"),
        ({"by": pl.col("nowhere") > 1}, "by= does not fit"),
        ({"by": [3]}, "not a column name"),
        ({"by": pl.col("fold") % 2}, "alias"),
        ({"by": pl.col("region").alias("value")}, "of its own"),
        ({"threshold": "high"}, "not a number"),
        ({"threshold": float("nan")}, "not a number"),
        ({"threshold": pl.col("region")}, "numbers"),
    ],
)
def test_bad_arguments_raise_before_any_read(arguments, message):
    with pytest.raises(ef.EvalframeError, match=message):
        ef.evaluate(study().lazy(), **arguments)


@every_verb
def test_other_inputs_are_sent_to_predictions(verb):
    with pytest.raises(ef.UsageError, match=r"ef\.predictions"):
        VERBS[verb]({"label": [1], "score": [0.5]})


@pytest.mark.parametrize(
    ("kind", "verb"), [(k, v) for k in KINDS for v in VERBS if (k, v) not in FITTING]
)
def test_a_verb_that_does_not_fit_the_task_says_so(kind, verb):
    with pytest.raises(ef.UsageError, match=r"regression|needs scores"):
        VERBS[verb](study(kind).lazy())


@pytest.mark.parametrize(("kind", "verb"), [f for f in FITTING if "multiclass" in f[0]])
def test_classes_may_have_odd_names(kind, verb):
    odd = ("*", "^a$", "", "label")
    frame = study(kind)
    renamed = VERBS[verb](frame.with_columns(class_frame(*arrays(frame)[:2], odd)))
    assert all(tuple(d.categories) == odd for d in renamed.dtypes if isinstance(d, pl.Enum))
    codes = pl.selectors.enum().to_physical()
    wanted = VERBS[verb](frame)
    assert_same(*(r.with_columns(codes).drop("note", strict=False) for r in (renamed, wanted)))


def leave_one_out():
    return sample(rows=30).with_columns(fold=np.arange(30), half=np.arange(30) // 15)


@pytest.mark.parametrize("by", [None, "half"])
@pytest.mark.parametrize("verb", [*OF_SCORES, *OF_CLASSES, "evaluate", "baselines"])
def test_folds_of_one_row_are_pooled(verb, by):
    result = VERBS[verb](leave_one_out(), by=by, pooled=False)
    assert result["fold"].is_null().all()
    wanted = VERBS[verb](leave_one_out(), by=by, pooled=True)
    assert_same(result.drop("fold", "note", strict=False), wanted.drop("note", strict=False))
    if "note" in result.columns:
        assert result["note"].str.contains("pooled").all(ignore_nulls=False)


@pytest.mark.parametrize("metric", ["roc_auc", "brier"])
@pytest.mark.parametrize("by", [None, "half"])
def test_the_train_rows_of_leave_one_out_keep_their_folds(metric, by):
    test = leave_one_out().with_columns(split=pl.lit("test"))
    trains = [
        test.filter(pl.col("fold") != f).with_columns(fold=pl.lit(f, pl.Int64)) for f in range(30)
    ]
    train = pl.concat(trains).with_columns(split=pl.lit("train"))
    results = ef.evaluate(pl.concat([train, test]), metric, by=by)
    assert_same(results, pl.concat(ef.evaluate(part, metric, by=by) for part in (test, train)))
    assert results.filter(split="train")["fold"].n_unique() == 30


def test_slices_of_one_row_are_not_leave_one_out():
    results = ef.evaluate(experiment(rows=6), "brier", by="id")
    assert results["fold"].null_count() == 0 and results["note"].null_count() == 12


@pytest.mark.parametrize(("dtype", "huge"), [(pl.Float32, 3e38), (pl.Float64, 1.7e308)])
def test_finite_scores_whose_sum_overflows_are_valid(dtype, huge):
    frame = pl.DataFrame({"label": [1, 1, 0], "score": pl.Series([huge, huge, 0.0], dtype=dtype)})
    assert ef.evaluate(frame, "roc_auc")["value"].item() == 1


def test_infinities_of_both_signs_do_not_cancel():
    frame = pl.DataFrame({"label": [1, 0], "score": [np.inf, -np.inf]})
    with pytest.raises(ef.SchemaError, match="infinite in 2 rows"):
        ef.evaluate(frame, "roc_auc")
