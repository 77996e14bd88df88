"""The choices a user makes, as typed objects that the CLI and kintag.json follow."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from kintag.errors import KintagError

Task = Literal["ner", "pos", "cws"]
Unit = Literal["word", "character"]
Format = Literal["text", "jsonl", "conll", "conllu", "segmented"]
Scheme = Literal["iob1", "bio", "bioes", "bmes", "bilou"]
MemoryMode = Literal["none", "knn"]
Head = Literal["softmax", "crf"]
Precision = Literal["int8", "float"]


class _Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """Build the options, naming the first bad one in a plain message."""
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            name = first["loc"][0]
            raise KintagError(f"{name} can't be {first['input']!r}: {first['msg']}.") from error


class Reading(_Options):
    """How to read a file. Whatever is left as None is worked out from its content."""

    format: Format | None = None
    encoding: str = "utf-8"
    task: Task | None = None
    scheme: Scheme | None = None
    tag_column: int | None = None  # counted from 1, or from -1 for the last
    strict: bool = False  # leave out ill-formed entities instead of repairing them


class Settings(_Options):
    """How to make a model. Whatever is left as None is chosen from the data."""

    encoder: str | None = Field(default=None, description="A Hugging Face name or a folder.")
    head: Head = Field(default="softmax", description="What turns vectors into tags.")
    memory: MemoryMode | None = Field(
        default=None, description="Whether neighbours vote. Default: if that wins on dev."
    )
    epochs: int | None = Field(
        default=None, ge=1, description="Passes over the data. Default: fewer for more data."
    )
    patience: int = Field(
        default=3, ge=1, description="Stop after this many epochs with no gain on dev."
    )
    seed: int = Field(
        default=0, ge=0, lt=2**32, description="Decides batches, dropout and new weights."
    )
    device: str | None = Field(
        default=None, description="cpu, cuda or cuda:N. Default: CUDA if present."
    )
    layers: int | None = Field(
        default=None, ge=1, description="Keep this many of the encoder's layers."
    )
    trained_layers: int | None = Field(
        default=None, ge=0, description="Train this many top layers, over cached lower ones."
    )
    learning_rate: float | None = Field(
        default=None, gt=0, allow_inf_nan=False, description="The encoder's peak learning rate."
    )
    window: int = Field(
        default=128, ge=16, description="Most subwords that the encoder sees at once."
    )
    memory_tokens: int = Field(
        default=250_000, ge=1, description="Most tokens to index; a larger corpus is sampled."
    )
    precision: Precision | None = Field(
        default=None, description="Default: int8, unless it loses over 0.3 points on dev."
    )
    threads: int | None = Field(default=None, ge=1, description="CPU threads. Default: all cores.")
