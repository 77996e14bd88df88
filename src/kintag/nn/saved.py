"""A tagger's float weights and architecture, in one safetensors file."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import load_model, save_model

from kintag.nn.conv import ConvShape, ConvTagger
from kintag.nn.crf import CRF
from kintag.nn.graph import GraphHead
from kintag.nn.lattice import Architecture, LatticeTagger
from kintag.nn.network import Tagger
from kintag.nn.transformer import FineTuned, Imported, TransformerTagger


def save_tagger(tagger: Tagger, path: Path) -> None:
    architecture: dict[str, Any] = {}
    if (body := tagger.body) is not None:
        architecture["config"] = body.encoder.config.to_dict()
        architecture["config"].pop("_name_or_path", None)
        architecture["n_frozen"] = body.n_frozen if isinstance(body, FineTuned) else None
    if isinstance(tagger, LatticeTagger):
        architecture["lattice"] = asdict(tagger.shape)
    elif isinstance(tagger, ConvTagger):
        architecture["conv"] = asdict(tagger.shape)
    save_model(
        tagger, str(path), metadata={"architecture": json.dumps(architecture, sort_keys=True)}
    )


def save_head(head: GraphHead, path: Path) -> None:
    save_model(head, str(path), metadata={"architecture": json.dumps(asdict(head.shape))})


def load_tagger(path: Path) -> Tagger:
    with safe_open(path, "pt") as file:
        architecture = json.loads(file.metadata()["architecture"])
        body = _body(architecture, file) if "config" in architecture else None
        crf = CRF(file.get_tensor("crf.legal")) if "crf.legal" in set(file.keys()) else None
    tagger: Tagger
    if "lattice" in architecture:
        assert not isinstance(body, Imported)
        tagger = LatticeTagger(Architecture(**architecture["lattice"]), crf=crf, body=body)
    elif "conv" in architecture:
        tagger = ConvTagger(ConvShape(**architecture["conv"]), crf=crf)
    else:
        assert body is not None
        tagger = TransformerTagger(body, crf=crf)
    load_model(tagger, path)
    return tagger.eval()


def _body(architecture: dict[str, Any], file: Any) -> FineTuned | Imported:
    # It takes seconds to import, and the lattice alone doesn't need it.
    from transformers import AutoConfig, AutoModel, AutoModelForTokenClassification

    # A folder may be a stranger's, and these settings can name code to fetch and run.
    given = architecture["config"].items()
    config = AutoConfig.for_model(
        **{key: value for key, value in given if "implementation" not in key and key != "auto_map"}
    )
    if architecture["n_frozen"] is None:
        classifier = AutoModelForTokenClassification.from_config(config)
        return Imported(classifier, offsets=file.get_tensor("body.offsets"))
    n_tags = len(file.get_tensor("body.head.3.bias"))
    return FineTuned(
        AutoModel.from_config(config), n_tags=n_tags, n_frozen=architecture["n_frozen"]
    )
