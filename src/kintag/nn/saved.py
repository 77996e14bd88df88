"""A tagger's float weights and architecture, in one safetensors file."""

import json
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_model, save_model
from transformers import AutoConfig, AutoModel, AutoModelForTokenClassification

from kintag.nn.crf import CRF
from kintag.nn.transformer import FineTuned, Imported, TransformerTagger


def save_tagger(tagger: TransformerTagger, path: Path) -> None:
    config = tagger.body.encoder.config.to_dict()
    config.pop("_name_or_path", None)
    n_frozen = tagger.body.n_frozen if isinstance(tagger.body, FineTuned) else None
    architecture = json.dumps({"config": config, "n_frozen": n_frozen}, sort_keys=True)
    save_model(tagger, str(path), metadata={"architecture": architecture})


def load_tagger(path: Path) -> TransformerTagger:
    with safe_open(path, "pt") as file:
        architecture = json.loads(file.metadata()["architecture"])
        config = AutoConfig.for_model(**architecture["config"])
        body: FineTuned | Imported
        if architecture["n_frozen"] is None:
            classifier = AutoModelForTokenClassification.from_config(config)
            body = Imported(classifier, offsets=file.get_tensor("body.offsets"))
        else:
            n_tags = len(file.get_tensor("body.head.3.bias"))
            encoder = AutoModel.from_config(config)
            body = FineTuned(encoder, n_tags=n_tags, n_frozen=architecture["n_frozen"])
        has_crf = "crf.legal" in set(file.keys())
        crf = CRF(file.get_tensor("crf.legal")) if has_crf else None
    tagger = TransformerTagger(body, crf=crf)
    load_model(tagger, path)
    return tagger.eval()
