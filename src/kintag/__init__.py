"""Tag entities, Chinese words and parts of speech, and see the examples behind each answer."""

import os

# ONNX Runtime's official builds report usage to Microsoft, and transformers asks a web service to
# convert old checkpoints, unless these are set before the libraries load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")

from kintag import federate
from kintag.api import (
    audit,
    distill,
    evaluate,
    export,
    import_model,
    load,
    race,
    read,
    suggest,
    to_dataset,
    train,
    write,
)
from kintag.document import Document, Evidence, Span, Token
from kintag.errors import InputError, KintagError, ModelError
from kintag.memory.corrections import Correction
from kintag.memory.terms import Term
from kintag.runtime.tagger import Tagger
from kintag.scoring.scores import Scores
from kintag.workflows.auditing import Finding
from kintag.workflows.racing import Showing
from kintag.workflows.suggesting import Suggestion

__all__ = [
    "Correction",
    "Document",
    "Evidence",
    "Finding",
    "InputError",
    "KintagError",
    "ModelError",
    "Scores",
    "Showing",
    "Span",
    "Suggestion",
    "Tagger",
    "Term",
    "Token",
    "audit",
    "distill",
    "evaluate",
    "export",
    "federate",
    "import_model",
    "load",
    "race",
    "read",
    "suggest",
    "to_dataset",
    "train",
    "write",
]
