"""`import` of a finished token-classification model."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForTokenClassification

from kintag.errors import KintagError, ModelError
from kintag.nn.network import TorchNetwork
from kintag.nn.transformer import Imported, TransformerTagger
from kintag.render.progress import Reporter
from kintag.runtime.decoder import Decoder
from kintag.runtime.pipeline import Pipeline
from kintag.samples import sample_documents
from kintag.settings import Scheme, Settings, Task
from kintag.text import schemes
from kintag.text.tagset import TagSet
from kintag.training.building import Builder
from kintag.training.data import Data, report_unknown_labels
from kintag.training.examples import examples_of
from kintag.training.export import check_exportable
from kintag.training.inheritance import Inheritance
from kintag.training.labelmap import LabelMap, transitions
from kintag.training.pretrained import load_config, load_piecer, load_weights
from kintag.training.workspace import workspace


def import_classifier(
    data: Data | None,
    inheritance: Inheritance,
    settings: Settings,
    *,
    task: Task | None,
    scheme: Scheme | None,
    reporter: Reporter,
) -> None:
    name = str(settings.encoder)
    if settings.memory in ("knn", "graph") and not (data and data.train):
        raise KintagError("Neighbours need examples to vote with. Pass --examples.")
    config = load_config(name)
    label_map = _label_map(name, config, task)
    if data is not None and data.task != label_map.task:
        raise KintagError(
            f'"{name}" is a {label_map.task} model, but the files hold {data.task} labels. '
            "Pass --task if either was misread."
        )
    inheritance.check(label_map.task)
    classifier = load_weights(AutoModelForTokenClassification, name, config)
    unit = data.unit if data else None
    if label_map.task == "cws":
        unit = "character"
    elif label_map.task == "pos":  # one tag a word, unless the labels mark where words begin
        unit = "word" if label_map.roles == {"S"} else "character"
    piecer = load_piecer(name, config, unit, window=settings.window)
    data = data or Data(task=label_map.task, unit=piecer.unit, labels=[], train=[], dev=[])
    data = replace(data, unit=piecer.unit)

    added = [label for label in data.labels if label not in label_map.labels]
    if added:
        reporter.note(f"The model lacks {', '.join(added)}; only neighbours can vote for those.")
    data = replace(data, untrained=added)
    tagset = TagSet(label_map.labels + added, data.task, data.unit)
    report_unknown_labels(data, tagset.labels, reporter)
    # At first the tagger gives the model's own outputs, from which its scheme can be told.
    body = Imported(classifier, offsets=(torch.eye(len(label_map.tags)) - 1) * 1e4)
    tagger = TransformerTagger(body)
    pipeline = Pipeline(
        tagset=tagset,
        splitter=data.splitter(),
        reader=piecer,
        network=TorchNetwork(tagger),
        decoder=Decoder(tagset),
    )
    scheme = scheme or _scheme(label_map, pipeline, data)
    body.offsets = torch.from_numpy(label_map.offsets(tagset, scheme))
    pipeline = replace(pipeline, decoder=Decoder(tagset, transitions(tagset, scheme)))
    spelled = f", scheme {scheme.upper()}" if label_map.roles != {"S"} else ""
    reporter.note(f"{name}: task {data.task}{spelled}, labels {', '.join(label_map.labels)}")
    if data.dev and data.dev_source is None:
        reporter.note("If the model was trained on these examples, dev scores overstate it.")

    examples = examples_of(data, tagset, pipeline.splitter, piecer)
    with workspace(inheritance.own.path) as space:
        check_exportable(tagger, piecer.framing, space.draft)
        builder = Builder(pipeline, data, examples, settings, draft=space.draft, reporter=reporter)
        builder.publish(tagger, inheritance)


def _label_map(name: str, config: Any, task: Task | None) -> LabelMap:
    if not any("TokenClassification" in kind for kind in config.architectures or ()):
        raise ModelError(
            f'"{name}" is not a token-classification model. '
            "To train on top of it, use kintag train --encoder."
        )
    names = [config.id2label[i] for i in range(len(config.id2label))]
    if all(re.fullmatch(r"LABEL_\d+", label) for label in names):
        raise ModelError(
            f'"{name}" doesn\'t name its labels. Put their names under id2label in its config.json.'
        )
    return LabelMap.of(names, task)


def _scheme(label_map: LabelMap, pipeline: Pipeline, data: Data) -> Scheme:
    """IOB1 and BIO have the same labels, so only the model's answers can tell them apart."""
    if not label_map.roles <= {"B", "I"}:
        return schemes.detect([[tag for tag in label_map.tags if tag]])
    if "B" not in label_map.roles:
        return "iob1"
    prepared = pipeline.prepare(data.train[:100] or sample_documents(data.unit))
    best = pipeline.encode(prepared.windows, ("scores",))[1].argmax(axis=1)
    return schemes.detect(
        [tag for i in own.tolist() if (tag := label_map.tags[i])]
        for own in np.split(best, prepared.bounds[1:-1])
    )
