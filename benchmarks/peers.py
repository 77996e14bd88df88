"""The peers, each as a function from texts to answers."""

import warnings
from collections.abc import Callable
from pathlib import Path

import kintag  # noqa: F401  (first, because it turns the libraries' telemetry off)

# isort: split
import numpy as np
import onnxruntime
import torch
import transformers
from onnxruntime.quantization import QuantType, quantize_dynamic

Peer = Callable[[list[str]], object]


def pipeline(name: str, *, batch_size: int | None = None) -> Peer:
    """The transformers pipeline: as it comes, or over texts sorted by length in batches."""
    tag = transformers.pipeline("ner", name, aggregation_strategy="simple", device="cpu")
    if batch_size is None:
        return tag
    return lambda texts: tag(sorted(texts, key=len), batch_size=batch_size)


def stock_int8(name: str, scratch: Path, *, batch_size: int) -> Peer:
    """torch's export and ONNX Runtime's quantize_dynamic, in batches sorted by subword count.

    It stops at the best tag of each subword, so it does less than kintag.
    """
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    path = scratch / f"stock-{name.replace('/', '-')}.onnx"
    if not path.exists():
        model = transformers.AutoModelForTokenClassification.from_pretrained(name).eval()
        example = tokenizer(["a b c d", "e"], padding=True, return_tensors="pt")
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
        quantize_dynamic(full, path, weight_type=QuantType.QInt8)
        full.unlink()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(path, options)

    def tag(texts: list[str]) -> list[np.ndarray]:
        rows = sorted(tokenizer(texts)["input_ids"], key=len)
        tags = []
        for start in range(0, len(rows), batch_size):
            batch = tokenizer.pad(
                {"input_ids": rows[start : start + batch_size]}, return_tensors="np"
            )
            tags.append(session.run(None, dict(batch))[0].argmax(-1))
        return tags

    return tag
