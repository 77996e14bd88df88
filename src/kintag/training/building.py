"""From a finished network to a published build: graph, memory, calibration and the int8 check."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx

from kintag.arrays import Array
from kintag.memory.index import TokenIndex
from kintag.nn.network import Tagger
from kintag.nn.saved import load_tagger, save_tagger
from kintag.render.progress import Reporter
from kintag.runtime import folder
from kintag.runtime.inputs import Windows
from kintag.runtime.lattices import Latticer
from kintag.runtime.manifest import FORMAT_VERSION, Manifest, Voting
from kintag.runtime.network import OnnxNetwork, available_cores
from kintag.runtime.pieces import Piecer
from kintag.runtime.pipeline import Pipeline
from kintag.samples import sample_documents
from kintag.settings import Precision, Settings
from kintag.text.tagset import UNKNOWN
from kintag.training.calibration import Calibration, calibrate
from kintag.training.data import Data
from kintag.training.devset import DevSet
from kintag.training.examples import Examples
from kintag.training.export import save_graph, to_onnx
from kintag.training.quantize import Ranges, measure_ranges, quantize

_RANGE_TOKENS = 10_000
_MOST_LOSS = 0.003  # of dev score, that int8 may cost
# The gain on dev that pays for a search at every token. That would take most of a lattice's time.
_TRANSFORMER_GAIN, _LATTICE_GAIN = 0.001, np.inf
_LEAST_AGREEMENT = 0.99  # of tokens' best tags between int8 and float, where there is no dev


@dataclass(frozen=True)
class _Candidate:
    """The model at one precision, with the memory that this precision gives."""

    precision: Precision
    pipeline: Pipeline
    index: TokenIndex | None
    calibration: Calibration


class Builder:
    def __init__(
        self,
        pipeline: Pipeline,
        data: Data,
        examples: Examples[Windows],
        settings: Settings,
        *,
        draft: Path,
        reporter: Reporter,
    ) -> None:
        self._pipeline = pipeline
        self._data = data
        self._examples = examples
        self._settings = settings
        self._draft = draft
        self._reporter = reporter
        self._threads = settings.threads or available_cores()
        self._dev = DevSet(data.dev, pipeline) if data.dev else None
        reader = pipeline.reader
        self._hashing = reader.hashing if isinstance(reader, Latticer) else None
        piecer = reader.piecer if isinstance(reader, Latticer) else reader
        self._framing = piecer.framing if isinstance(piecer, Piecer) else None
        self._metric = "accuracy" if data.task == "pos" else "F1"

    def publish(self, tagger: Tagger, output: Path) -> None:
        self._reporter.note("Converting to ONNX.")
        save_tagger(tagger, self._draft / folder.WEIGHTS)
        # Exporting what was saved proves that the weights file is complete.
        graph = to_onnx(load_tagger(self._draft / folder.WEIGHTS), self._framing)
        save_graph(graph, self._draft / "float.onnx")
        if self._settings.precision != "float":
            save_graph(quantize(graph, self._ranges(graph)), self._draft / "int8.onnx")
        del graph

        chosen = self._candidate(self._settings.precision or "int8")
        if self._settings.precision is None and not self._int8_holds(chosen):
            chosen = self._candidate("float")
        for unused in self._draft.glob("float.*" if chosen.precision == "int8" else "int8.*"):
            unused.unlink()
        if chosen.index is not None:
            chosen.index.save(self._draft)
        np.save(self._draft / folder.TRANSITIONS, self._pipeline.decoder.transitions)
        self._pipeline.splitter.save(self._draft / folder.SPLITTER)
        self._pipeline.reader.save(self._draft)
        folder.ModelFolder(output).publish(
            self._draft, self._manifest(chosen), {"train": self._data.train, "dev": self._data.dev}
        )
        self._announce(chosen, output)

    def _ranges(self, graph: onnx.ModelProto) -> Ranges | None:
        if self._framing is not None:  # a transformer's outliers need a scale for each token
            return None
        sample = self._examples.sample(_RANGE_TOKENS, seed=self._settings.seed)
        batches = [sample.batch(rows)[0] for rows in sample.equal_batches()]
        return measure_ranges(graph, batches, self._draft)

    def _at(self, precision: Precision) -> Pipeline:
        network = OnnxNetwork(self._draft / f"{precision}.onnx", threads=self._threads)
        return replace(self._pipeline, network=network)

    def _encode(self, pipeline: Pipeline, windows: Windows, title: str) -> list[Array]:
        with self._reporter.progress(title, int(windows.n_kept.sum())) as advance:
            return pipeline.encode(windows, ("scores", "keys"), advance)

    def _candidate(self, precision: Precision) -> _Candidate:
        pipeline = self._at(precision)
        index = self._index(pipeline)
        calibration = Calibration(Voting(mode=self._settings.memory or "none"), {})
        if self._dev is not None:
            _, scores, keys = self._encode(
                pipeline, self._dev.prepared.windows, f"Dev in {precision}"
            )
            if index is None:
                calibration = Calibration(Voting(), {"none": self._dev.score(scores)})
            else:
                neighbours = index.search(keys, threads=self._threads)
                calibration = calibrate(
                    self._dev,
                    scores,
                    neighbours,
                    self._settings.memory,
                    smallest_gain=_LATTICE_GAIN if self._framing is None else _TRANSFORMER_GAIN,
                )
        return _Candidate(precision, pipeline, index, calibration)

    def _index(self, pipeline: Pipeline) -> TokenIndex | None:
        everything = self._examples.entries
        if not len(everything):
            return None
        sample = self._examples.sample(self._settings.memory_tokens, seed=self._settings.seed)
        tokens, _, keys = self._encode(pipeline, sample, "Building the memory")
        known = everything["tag"][tokens] != UNKNOWN
        if not known.any():
            return None
        if len(tokens) < len(everything):
            self._reporter.note(
                f"The memory indexes a sample of {len(tokens):,} of {len(everything):,} "
                "tokens. Raise --memory-tokens for more."
            )
        return TokenIndex.build(keys[known], everything[tokens[known]], threads=self._threads)

    def _int8_holds(self, int8: _Candidate) -> bool:
        exact = self._at("float")
        if self._dev is None:
            probes = self._pipeline.prepare(
                self._data.train[:200] or sample_documents(self._data.unit)
            )
            ours, theirs = (
                p.encode(probes.windows, ("scores",))[1] for p in (int8.pipeline, exact)
            )
            agreement = float((ours.argmax(axis=1) == theirs.argmax(axis=1)).mean())
            holds = agreement >= _LEAST_AGREEMENT
            finding = f"With no dev set: int8 and float agree on {agreement:.1%} of sample tokens"
        else:
            voting = int8.calibration.voting
            _, scores, keys = self._encode(exact, self._dev.prepared.windows, "Dev in float")
            rounded, full = int8.calibration.dev_scores[voting.mode], self._dev.score(scores)
            if int8.index is not None and voting.mode == "knn":
                neighbours = int8.index.search(keys, threads=self._threads)
                voted = self._dev.score(voting.apply(scores, neighbours))
                # The vote was fitted to int8, so float may also go without where it is free to.
                full = voted if self._settings.memory else max(voted, full)
            holds = full - rounded <= _MOST_LOSS
            finding = f"Dev {self._metric}: float {100 * full:.2f}, int8 {100 * rounded:.2f}"
        self._reporter.note(f"{finding}. Keeping {'int8' if holds else 'float'}.")
        return holds

    def _manifest(self, chosen: _Candidate) -> Manifest:
        files = sorted(self._draft.iterdir())
        digest = hashlib.sha256(self._data.fingerprint().encode())
        for file in files:
            with file.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
        return Manifest(
            format=FORMAT_VERSION,
            task=self._data.task,
            unit=self._data.unit,
            labels=list(self._pipeline.tagset.labels),
            settings=self._settings.model_dump(
                exclude={"threads"}, exclude_unset=True, exclude_none=True
            ),
            dev_scores=chosen.calibration.dev_scores,
            counts={
                "examples": len(self._data.train),
                "dev_examples": len(self._data.dev),
                "indexed_tokens": 0 if chosen.index is None else len(chosen.index.entries),
            },
            precision=chosen.precision,
            framing=self._framing,
            hashing=self._hashing,
            voting=chosen.calibration.voting,
            build=digest.hexdigest()[:16],
            graphs={"encoder": f"{chosen.precision}.onnx"},
            files={file.name: file.stat().st_size for file in files},
        )

    def _announce(self, chosen: _Candidate, output: Path) -> None:
        voting, scores = chosen.calibration.voting, chosen.calibration.dev_scores
        if "knn" in scores:
            self._reporter.note(
                f"Dev {self._metric}: {100 * scores['none']:.2f} alone, {100 * scores['knn']:.2f} "
                f"with kNN (T = {voting.temperature:g}, λ = {voting.model_weight:g}). "
                f"Memory mode: {voting.mode}."
            )
        held = "labelled sentences and terms" if self._hashing else "labelled sentences"
        private = f" It contains your {held}, so keep it as private as they are."
        self._reporter.note(f"Saved {output}.{private * bool(self._data.train or self._data.dev)}")
