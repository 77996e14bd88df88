"""Spark in local mode, on loopback alone."""

import datetime
import decimal
import ipaddress
import os
import shutil
import sys

import psutil
import pytest
from pyspark.sql import SparkSession, functions

from kintag.integrations.spark import Tagging

pytestmark = [
    pytest.mark.external,
    pytest.mark.skipif(not (shutil.which("java") or os.getenv("JAVA_HOME")), reason="needs Java"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    """Left to itself, Spark listens on the machine's first address that isn't loopback."""
    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.sql.execution.arrow.maxRecordsPerBatch": "3",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with SparkSession.builder.config(map=settings).getOrCreate() as session:
            jvm = session.sparkContext._gateway.proc
            yield session
    jvm.stdin.close()  # at which it exits
    jvm.wait(60)


@pytest.fixture(scope="module")
def texts(ner):
    return [None, "", *(f"😀 {own.text}" for own in ner.examples()[:8])]


def through_pandas(tagging, frame):
    return frame.mapInPandas(tagging, tagging.schema(frame.schema))


@pytest.mark.parametrize("evidence", [0, 2])
@pytest.mark.parametrize(("run", "name"), [(through_pandas, "a b"), (Tagging.transform, "a.b")])
def test_spans_are_the_taggers(spark, ner, ner_model, texts, run, name, evidence):
    rows = spark.sparkContext.parallelize([(text,) for text in texts], 2)
    frame = spark.createDataFrame(
        rows.union(spark.sparkContext.parallelize([], 1)), f"`{name}` string"
    )
    tagged = run(Tagging(ner_model, column=name, output="c.d", evidence=evidence), frame).collect()
    expected = [
        [{"source": None, "source_id": None} | span.to_dict() for span in document.spans]
        for document in ner.tag_many(texts[1:], evidence=evidence)
    ]
    assert any(expected)
    assert [row.asDict(recursive=True)["c.d"] for row in tagged] == [None, *expected]


def test_other_columns_come_back_from_pandas_as_they_were(spark, ner_model):
    kinds = "text string, a long, b long, c int, d boolean, e decimal(30, 2), f date, g binary"
    full = (
        "a",
        2**63 - 1,
        2**53 - 1,
        -7,
        True,
        decimal.Decimal("1" * 27),
        datetime.date.max,
        b"\0",
    )
    frame = spark.createDataFrame([full, ("b", 1, *[None] * 6)], kinds).coalesce(1)
    tagged = through_pandas(Tagging(ner_model), frame).drop("spans")
    assert (tagged.schema, tagged.collect()) == (frame.schema, frame.collect())


def test_transform_keeps_what_pandas_would_change(spark, ner_model):
    rows = [("a", 2**53 + 1, float("nan"), {1: [2**60 + 1, None]}), ("b", None, None, None)]
    kinds = "text string, id long, x double, y map<int, array<long>>"
    frame, tagging = spark.createDataFrame(rows, kinds).coalesce(1), Tagging(ner_model)
    tagged = tagging.transform(frame).drop("spans")
    assert tagged.schema == frame.schema
    assert repr(tagged.collect()) == repr(frame.collect())  # since NaN equals nothing


def test_exploding_the_spans_tags_each_text_once(spark, ner_model, capsys):
    tagged = Tagging(ner_model).transform(spark.createDataFrame([("a",)], "text string"))
    tagged.select(functions.explode("spans")).explain()
    assert capsys.readouterr().out.count("ArrowEvalPython") == 1


def test_a_worker_opens_a_model_that_was_sent_once_and_on_one_thread(spark, ner_model, tmp_path):
    spark.sparkContext.addArchive(f"{shutil.make_archive(tmp_path / 'm', 'zip', ner_model)}#sent")
    tagging = Tagging("sent")

    def tag_and_look(frames):
        for frame in tagging(frames):
            tagger = tagging._tagger()
            tagger.n_tasks = getattr(tagger, "n_tasks", 0) + 1
            yield frame[[]].assign(worker=os.getpid(), n=tagger.n_tasks, threads=tagger._threads)

    frame = spark.range(8, numPartitions=8).select(functions.lit("a").alias("text"))
    rows = frame.mapInPandas(tag_and_look, "worker long, n long, threads long").collect()
    workers = [row.worker for row in rows]
    assert len(set(workers)) < len(rows) == 8
    assert [row.n for row in rows] == [workers[: i + 1].count(w) for i, w in enumerate(workers)]
    assert {row.threads for row in rows} == {1}


def test_nothing_listens_or_connects_beyond_loopback(spark, ner_model):
    Tagging(ner_model).transform(spark.createDataFrame([("a",)], "text string")).collect()
    jvm = psutil.Process(spark.sparkContext._gateway.proc.pid)
    sockets = [own for p in (jvm, *jvm.children(recursive=True)) for own in p.net_connections()]
    assert sum(own.status == psutil.CONN_LISTEN for own in sockets) >= 3
    for own in sockets:
        for end in filter(None, (own.laddr, own.raddr)):
            assert ipaddress.ip_address(end.ip.removeprefix("::ffff:")).is_loopback, own
