"""A hub model as it is usually run: by the transformers pipeline, or as stock int8 ONNX."""

import warnings
from pathlib import Path

from kintag import Span  # first, because it turns the libraries' telemetry off

# isort: split
import numpy as np
import onnxruntime
import torch
import transformers
from contender import Contender
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoConfig, AutoModelForTokenClassification, AutoTokenizer

from peers.tokens import WORD, spans_of

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def lengths(name: str, texts: list[str]) -> list[int]:
    return [len(row) for row in AutoTokenizer.from_pretrained(name)(texts)["input_ids"]]


def pipeline(name: str, *, batch_size: int) -> Contender:
    """In float, over texts sorted by length. A word takes its first subword's tag."""
    torch.set_num_threads(1)
    run = transformers.pipeline("ner", name, aggregation_strategy="first", device="cpu")

    def tag(texts: list[str]) -> list[list[dict]]:
        order = np.argsort([len(row) for row in run.tokenizer(texts)["input_ids"]])
        answers = run([texts[i] for i in order], batch_size=batch_size)
        return [answers[i] for i in np.argsort(order)]

    def spans(text: str, found: list[dict]) -> list[Span]:
        edges = [(own["start"], own["end"], own["entity_group"]) for own in found]
        return [Span(start, end, label, text[start:end]) for start, end, label in edges]

    return Contender(tag, spans)


def export_int8(name: str, path: Path) -> None:
    """torch's export and ONNX Runtime's quantize_dynamic."""
    model = AutoModelForTokenClassification.from_pretrained(name).eval()
    example = AutoTokenizer.from_pretrained(name)(["a b c", "d"], padding=True, return_tensors="pt")
    names = ["input_ids", "attention_mask"]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            model,
            tuple(example[key] for key in names),
            full := path.with_suffix(".float"),
            input_names=names,
            dynamic_axes={key: {0: "batch", 1: "length"} for key in names},
            dynamo=False,
        )
    quantize_dynamic(full, unfinished := path.with_suffix(".part"), weight_type=QuantType.QInt8)
    full.unlink()
    unfinished.rename(path)


def stock_int8(name: str, path: Path, *, batch_size: int) -> Contender:
    """In batches sorted by subword count. It stops at the best tag of each subword."""
    tokenizer = AutoTokenizer.from_pretrained(name)
    labels = AutoConfig.from_pretrained(name).id2label
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def tag(texts: list[str]) -> list[np.ndarray]:
        rows = tokenizer(texts)["input_ids"]
        order, tags = np.argsort([len(row) for row in rows]), []
        for start in range(0, len(rows), batch_size):
            ids = [rows[i] for i in order[start : start + batch_size]]
            batch = tokenizer.pad({"input_ids": ids}, return_tensors="np")
            tags.extend(session.run(None, dict(batch))[0].argmax(-1))
        return [tags[i] for i in np.argsort(order)]

    def spans(text: str, tags: np.ndarray) -> list[Span]:
        encoding = tokenizer(text)
        firsts = [encoding.char_to_token(word.start()) for word in WORD.finditer(text)]
        return spans_of(text, [labels[tags[first]] for first in firsts], WORD)

    return Contender(tag, spans)
