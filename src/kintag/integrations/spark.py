"""Tagging a column of a Spark DataFrame."""

import os
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from kintag import api
from kintag.errors import KintagError, needs_extra
from kintag.formats.source import StrPath
from kintag.runtime.tagger import Tagger, check_evidence
from kintag.settings import MemoryMode, Settings

with needs_extra("spark"):
    import pandas as pd
    from pyspark import SparkFiles, TaskContext
    from pyspark.sql import DataFrame, types
    from pyspark.sql.pandas.functions import pandas_udf

_Fields = dict[str, types.DataType]
_TEXT = (types.StringType, types.VarcharType, types.CharType)
# What pandas gives back unchanged. It takes NaN for null, and may shift a time at a change of the
# clocks or round nested whole numbers.
_KEPT = (
    *_TEXT,
    types.IntegralType,
    types.BooleanType,
    types.DecimalType,
    types.DateType,
    types.BinaryType,
)
_FIRST_INEXACT = 2**53  # of the whole numbers, as floats
_USE_TRANSFORM = "Use Tagging.transform, which keeps every column as it is."


class Tagging:
    """Adds a column of spans. It is a function for `mapInPandas`; `transform` needs no schema.

    `model` is a folder that every worker has, or the name of one that Spark has sent to them.
    """

    def __init__(
        self,
        model: StrPath,
        *,
        column: str = "text",
        output: str = "spans",
        evidence: int = 0,
        memory: MemoryMode | None = None,
    ) -> None:
        if not isinstance(model, str | os.PathLike):
            raise KintagError("Tagging takes a model's path, since each worker opens it itself.")
        check_evidence(evidence)
        Settings.checked(memory=memory)
        self._model, self._memory = os.fspath(model), memory
        self._column, self._output, self._evidence = column, output, evidence

    def __call__(self, frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        for frame in frames:
            self._check_names(list(frame.columns))
            _check_not_rounded(frame)
            yield frame.assign(**{self._output: self._spans(frame[self._column])})

    def schema(self, given: types.StructType) -> types.StructType:
        """What `mapInPandas` gives for this input. It refuses a column that pandas might change."""
        self._check(given)
        for field in given:
            if "." in field.name:
                raise KintagError(
                    f"mapInPandas can't read the name {field.name!r}. {_USE_TRANSFORM}"
                )
            if not isinstance(field.dataType, _KEPT):
                raise KintagError(
                    f"mapInPandas can change the values of {field.name!r}, "
                    f"which has the type {field.dataType.simpleString()}. {_USE_TRANSFORM}"
                )
        return types.StructType([*given, types.StructField(self._output, self._spans_type())])

    def transform(self, frame: DataFrame) -> DataFrame:
        """The frame with its spans. Only the text leaves the JVM."""
        self._check(frame.schema)
        tag: Any = pandas_udf(self._spans, self._spans_type())  # type: ignore[call-overload]
        text = frame["`{}`".format(self._column.replace("`", "``"))]
        # Otherwise a filter on the spans is pushed beneath them, and tags each text again.
        return frame.withColumn(self._output, tag.asNondeterministic()(text))

    def _check(self, given: types.StructType) -> None:
        self._check_names(given.names)
        if not isinstance(kind := given[self._column].dataType, _TEXT):
            raise KintagError(
                f"The column {self._column!r} has the type {kind.simpleString()}, not string. "
                "Cast it, or name another with column=."
            )

    def _check_names(self, names: list[str]) -> None:
        if (n := names.count(self._column)) != 1:
            raise KintagError(
                f"There must be one column named {self._column!r}, but there are {n} among "
                f"{', '.join(map(repr, names))}. Name the text's with column=."
            )
        if self._output.lower() in map(str.lower, names):  # as Spark compares them
            raise KintagError(
                f"There is a column named {self._output!r} already. Choose another with output=."
            )

    def _spans(self, texts: pd.Series) -> pd.Series:
        """A list of records for each text, and None for a null."""
        is_null = texts.isna()
        tagged = self._tagger().tag_many(texts[~is_null].tolist(), evidence=self._evidence)
        found = ([span.to_dict() for span in document.spans or ()] for document in tagged)
        return pd.Series([None if null else next(found) for null in is_null], texts.index, object)

    def _tagger(self) -> Tagger:
        task = TaskContext.get()
        if task is None:
            return _opened(self._model, self._memory, None)
        sent = SparkFiles.get(self._model)
        return _opened(sent if Path(sent).exists() else self._model, self._memory, task.cpus())

    def _spans_type(self) -> types.ArrayType:
        text, number, row = types.StringType(), types.IntegerType(), types.LongType()
        mention: _Fields = {"start": number, "end": number, "label": text, "text": text}
        fields = mention | {"score": types.DoubleType(), "source": text, "source_id": row}
        if self._evidence:
            reason: _Fields = {
                "weight": types.DoubleType(),
                "voted": types.BooleanType(),
                "kind": text,
            }
            fields["evidence"] = _records({"id": row, **mention, **reason})
        return _records(fields)


@lru_cache(maxsize=4)
def _opened(model: str, memory: MemoryMode | None, threads: int | None) -> Tagger:
    """Spark unpickles a `Tagging` for each task, but keeps the worker and its modules."""
    return api.load(model, memory=memory, threads=threads)


def _records(fields: _Fields) -> types.ArrayType:
    return types.ArrayType(types.StructType([types.StructField(*own) for own in fields.items()]))


def _check_not_rounded(frame: pd.DataFrame) -> None:
    """In some versions of Spark, whole numbers with a null among them arrive as floats."""
    for name, values in frame.select_dtypes("float64").items():
        if values.hasnans and (values.abs() >= _FIRST_INEXACT).any():
            raise KintagError(
                f"mapInPandas has rounded the numbers in {name!r}, which has both nulls and "
                f"values beyond 2**53. {_USE_TRANSFORM}"
            )
