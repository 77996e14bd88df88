"""The choices a user makes, as typed objects that the CLI and kintag.json follow."""

from copy import copy
from os import PathLike, fspath
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from kintag.errors import KintagError

Task = Literal["ner", "pos", "cws"]
Unit = Literal["word", "character"]
_Both = Literal[
    "text",
    "jsonl",
    "conll",
    "conllu",
    "segmented",
    "doccano",
    "label-studio",
    "brat",
    "cluener",
    "hf",
    "parquet",
    "docbin",
]
Format = Literal[_Both, "csv", "tsv", "parallel"]  # that can be read
Target = Literal[_Both, "html"]  # that can be written
Offsets = Literal["code-points", "utf-16"]
Crlf = Literal["one", "two"]
Ends = Literal["exclusive", "inclusive"]
Scheme = Literal["iob1", "bio", "bioes", "bmes", "bilou"]
MemoryMode = Literal["none", "knn", "graph"]
GraphForm = Literal["one-way", "two-way"]
Head = Literal["softmax", "crf"]
Positions = Literal["erp", "flat"]
Precision = Literal["int8", "float"]
MOST_LABELS = 500
LONGEST_GRAM = 5
GRAPH_OPTIONS = ("graph", "graph_layers", "graph_width")
LATTICE, CONV = HASHED = ("lattice", "conv")  # the encoders that need no download
TEACHERS = "teacher"  # the encoder of a student that keeps its teacher's first layers
_STUDENT_SETTINGS = {
    *("encoder", "layers", "trained_layers", "lattice_layers", "epochs", "learning_rate", "seed"),
    *("device", "memory", "memory_tokens", "precision", "threads"),
}

PathName = Annotated[str, BeforeValidator(lambda v: fspath(v) if isinstance(v, PathLike) else v)]
Column = Annotated[int | str, Field(union_mode="left_to_right")]  # -1 is the last
Paths = Annotated[
    tuple[PathName, ...],
    BeforeValidator(lambda v: (v,) if isinstance(v, str | PathLike) else v or ()),
]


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

    format: Format | None = Field(default=None, description="Default: told from the content.")
    encoding: str = Field(default="utf-8", description="Such as gbk or utf-16.")
    task: Task | None = Field(default=None, description="Default: told from the labels.")
    scheme: Scheme | None = Field(default=None, description="Default: told from the tags.")
    tag_column: Column | None = Field(
        default=None, description="Of the labels: its name, or its number from 1."
    )
    text_column: Column | None = Field(
        default=None, description="Of the texts or tokens: its name, or its number from 1."
    )
    label_names: PathName | tuple[str, ...] | None = Field(
        default=None, description="For tags that are numbers: O,B-SITE,I-SITE, or a file of them."
    )
    offsets: Offsets | None = Field(
        default=None, description="What an annotation tool's offsets count. Default: by format."
    )
    crlf: Crlf | None = Field(
        default=None, description="How many characters those offsets count for a CRLF."
    )
    ends: Ends | None = Field(
        default=None, description="Of the spans in a table with a span a row. Default: exclusive."
    )
    true_negatives: bool = Field(
        default=False, description="Texts exported without spans were reviewed, and have none."
    )
    predictions: bool = Field(
        default=False, description="Take Label Studio's predictions where nobody has annotated."
    )
    strict: bool = Field(default=False, description="Don't repair ill-formed tag sequences.")
    texts_only: bool = Field(default=False, description="Labels are not needed, or checked.")


class Settings(_Options):
    """How to make a model. Whatever is left as None is chosen from the data."""

    encoder: str | None = Field(
        default=None,
        description="lattice, conv, a Hugging Face name or a folder. Default: by script.",
    )
    head: Head | None = Field(
        default=None, description="What turns vectors into tags. Default: crf for a lattice."
    )
    memory: MemoryMode | None = Field(
        default=None, description="How neighbours vote. Default: whichever wins on dev."
    )
    epochs: int | None = Field(
        default=None, ge=1, description="Passes over the data. Default: fewer for more data."
    )
    patience: int | None = Field(
        default=None,
        ge=1,
        description="Epochs with no gain on dev before stopping. Default: 3; a lattice runs on.",
    )
    seed: int = Field(
        default=0, ge=0, lt=2**32, description="Decides batches, dropout and new weights."
    )
    device: str | None = Field(
        default=None, description="cpu, cuda or cuda:N. Default: CUDA if present."
    )
    layers: int | None = Field(
        default=None, ge=1, description="Keep this many of a transformer's layers."
    )
    trained_layers: int | None = Field(
        default=None, ge=0, description="Train this many top layers, over cached lower ones."
    )
    learning_rate: float | None = Field(
        default=None, gt=0, allow_inf_nan=False, description="The encoder's peak learning rate."
    )
    window: int = Field(
        default=128, ge=16, description="Most subwords or tokens that the encoder sees at once."
    )
    memory_tokens: int = Field(
        default=250_000, ge=1, description="Most tokens to index; a larger corpus is sampled."
    )
    precision: Precision | None = Field(
        default=None, description="Default: int8, unless it loses over 0.3 points on dev."
    )
    threads: int | None = Field(default=None, ge=1, description="CPU threads. Default: all cores.")

    graph: GraphForm | None = Field(
        default=None, description="two-way is GNN-SL's own graph, and slow. Default: one-way."
    )
    graph_layers: int | None = Field(
        default=None, ge=2, le=8, description="Default: 2 one-way, 3 two-way."
    )
    graph_width: int | None = Field(
        default=None, ge=8, le=1024, multiple_of=8, description="Of its nodes. Default: 32."
    )

    # Any of these, with a transformer as the encoder, puts the lattice over it.
    lattice: bool | None = Field(default=None, description="Put the lattice over a transformer.")
    lexicon: Paths = Field(default=(), description="A word list for the lattice to match.")
    lexicon_encoding: str | None = Field(
        default=None, description="Of word lists and vectors. Default: that of the other files."
    )
    general_lexicon: bool | None = Field(
        default=None, description="Match a general Chinese lexicon. Default: for Chinese text."
    )
    mentions: bool | None = Field(
        default=None, description="Match the training data's own mentions. Default: yes."
    )
    vectors: PathName | None = Field(
        default=None, description="Starting vectors: a word2vec text file, a hub name or a folder."
    )
    text: Paths = Field(default=(), description="Raw text for the lattice to learn from first.")
    lattice_layers: int | None = Field(
        default=None,
        ge=1,
        le=12,
        description="Layers of lattice attention, or of conv. Default: 1, or 3 of conv.",
    )
    positions: Positions | None = Field(
        default=None, description="Explicit relative positions, or FLAT's. Default: erp."
    )
    longest_gram: int | None = Field(
        default=None,
        ge=2,
        le=LONGEST_GRAM,
        description="The longest run of characters that has an embedding. Default: 2.",
    )


class Distilling(_Options):
    """What a student has of its teacher. Whatever is None is chosen from the data."""

    teacher_share: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description="How much of the text the student passes to its teacher, from 0 to 1. "
        "Default: of a transformer, enough to keep its dev score.",
    )
    lesson_tokens: int | None = Field(
        default=None, ge=1, description="Tokens that the teacher labels. Default: up to a million."
    )


def _like(name: str) -> Any:
    return copy(Settings.model_fields[name])


class Federation(_Options):
    """What all the parties of a federation agree on. Whatever is None is chosen from the data."""

    epochs: int | None = _like("epochs")
    local_steps: int | None = Field(
        default=None,
        ge=1,
        description="Steps that a site takes in a round. Default: as few as privacy allows.",
    )
    batch: int | None = Field(
        default=None, ge=1, description="Sentences in a step, over all the sites together."
    )
    least_count: int | None = Field(
        default=None,
        ge=1,
        description="A site withholds rarer n-grams than this. Default: 1.",
    )
    epsilon: float | None = Field(
        default=None,
        gt=0,
        le=100,
        description="Train with differential privacy, and spend this much on each sentence.",
    )
    delta: float | None = Field(
        default=None, gt=0, le=1e-3, description="Goes with --epsilon. Default: at most 1e-5."
    )
    seed: int = _like("seed")
    general_lexicon: bool | None = _like("general_lexicon")
    lattice_layers: int | None = _like("lattice_layers")
    positions: Positions | None = _like("positions")


def split_options(options: dict[str, Any]) -> tuple[Reading, Settings]:
    names = Reading.model_fields.keys()
    reading = Reading.checked(**{key: value for key, value in options.items() if key in names})
    settings = Settings.checked(
        **{key: value for key, value in options.items() if key not in names}
    )
    if any(getattr(settings, name) for name in GRAPH_OPTIONS):
        if settings.memory not in (None, "graph"):
            raise KintagError(f"The graph's options need --memory graph, not {settings.memory}.")
        settings = settings.model_copy(update={"memory": "graph"})
    return reading, settings


def split_student_options(options: dict[str, Any]) -> tuple[Reading, Settings, Distilling]:
    names = Distilling.model_fields.keys()
    if refused := sorted(options.keys() & Settings.model_fields.keys() - _STUDENT_SETTINGS):
        raise KintagError(f"{refused[0]} is an option of train, and not of distill.")
    reading, settings = split_options({k: v for k, v in options.items() if k not in names})
    return reading, settings, Distilling.checked(**{k: options[k] for k in names if k in options})
