"""The function for mapInPandas, without a JVM."""

import pickle
import runpy
import shutil
import sys
from unittest.mock import Mock

import pandas as pd
import pytest
from pyspark.sql import types

import kintag
from kintag import api
from kintag.integrations import spark
from kintag.integrations.spark import Tagging


def schema(**kinds):
    return types.StructType([types.StructField(*own) for own in kinds.items()])


@pytest.mark.parametrize("dtype", [object, "string"])
def test_rows_get_the_taggers_spans_and_nulls_stay_null(ner, ner_model, dtype):
    texts = [None, "", *(f"😀 {own.text}" for own in ner.examples()[:5]), None]
    frame = pd.DataFrame({"id": range(8), "text": pd.Series(texts, dtype=dtype)}).set_axis([7] * 8)
    tagged, empty, nulls = Tagging(ner_model, evidence=1)([frame, frame[:0], frame[:1]])
    expected = [own.to_dict()["spans"] for own in ner.tag_many(texts[1:-1], evidence=1)]
    assert any(expected)
    assert tagged["spans"].tolist() == [None, *expected, None]
    assert tagged.drop(columns="spans").equals(frame)
    assert (empty.shape, nulls["spans"].tolist()) == ((0, 3), [None])


def test_the_schema_has_a_field_for_each_key(ner_model, tmp_path):
    model = kintag.load(path := shutil.copytree(ner_model, tmp_path / "model"))
    model.memory.add([example := next(own for own in model.examples() if own.spans)])
    tagging = Tagging(path, evidence=1)
    span = next(tagging([pd.DataFrame({"text": [example.text]})]))["spans"][0][0]
    record = tagging.schema(schema(text=types.StringType()))["spans"].dataType.elementType
    assert set(record.names) == set(span)
    assert set(record["evidence"].dataType.elementType.names) == set(span["evidence"][0])


def test_a_process_opens_the_model_once_for_all_its_tasks(ner_model, tmp_path, monkeypatch):
    monkeypatch.setattr(api, "load", load := Mock(wraps=api.load))
    task = pickle.dumps(Tagging(shutil.copytree(ner_model, tmp_path / "model")))
    assert list(pickle.loads(task)([])) == []
    assert load.call_count == 0
    for _ in range(2):
        list(pickle.loads(task)([pd.DataFrame({"text": ["a"]})] * 2))
    assert load.call_count == 1


@pytest.mark.parametrize(
    ("kinds", "message"),
    [
        ({"body": types.StringType()}, "one column named 'text', but there are 0 among 'body'"),
        ({"text": types.LongType()}, "type bigint, not string"),
        ({"text": types.StringType(), "Spans": types.StringType()}, "'spans' already"),
        ({"text": types.StringType(), "x": types.DoubleType()}, "values of 'x'.*transform"),
        ({"text": types.StringType(), "a.b": types.LongType()}, "name 'a.b'.*transform"),
    ],
)
def test_a_frame_that_would_not_work_is_refused_before_any_job(kinds, message):
    with pytest.raises(kintag.KintagError, match=message):
        Tagging("model").schema(schema(**kinds))


def test_numbers_that_pandas_may_have_rounded_are_refused(ner_model):
    def tag(number):
        return next(Tagging(ner_model)([pd.DataFrame({"id": [number, None], "text": "a"})]))

    assert tag(2**53 - 1)["id"][0] == 2**53 - 1
    with pytest.raises(kintag.KintagError, match="rounded the numbers in 'id'"):
        tag(-(2**53) - 1)


def test_bad_arguments_are_refused_at_once(ner):
    for model, options in [(ner, {}), ("m", {"evidence": -1}), ("m", {"memory": "all"})]:
        with pytest.raises(kintag.KintagError):
            Tagging(model, **options)


def test_without_pyspark_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with pytest.raises(kintag.KintagError, match=r"pip install .*\[spark\]"):
        runpy.run_path(spark.__file__)
