"""From a finished network to a published build: graph, memory, calibration and the int8 check."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx

from kintag.nn.network import Tagger
from kintag.nn.saved import load_tagger, save_tagger
from kintag.render.progress import Reporter
from kintag.runtime import folder
from kintag.runtime.graph import GRAPH_FILE
from kintag.runtime.inputs import Windows
from kintag.runtime.manifest import FORMAT_VERSION, Manifest, TeacherUse
from kintag.runtime.network import OnnxNetwork, available_cores
from kintag.runtime.pieces import Pieced
from kintag.runtime.pipeline import Pipeline, Prepared
from kintag.samples import sample_documents
from kintag.scoring.scores import metric_of
from kintag.settings import Precision, Settings
from kintag.training.calibration import advice_on, voted
from kintag.training.cascading import Tutoring
from kintag.training.data import Data
from kintag.training.devset import DevSet
from kintag.training.examples import Examples
from kintag.training.export import save_graph, to_onnx
from kintag.training.inheritance import Inheritance
from kintag.training.memorising import Memoriser
from kintag.training.packing import pack
from kintag.training.quantize import Ranges, measure_ranges, quantize

_RANGE_TOKENS = 10_000
_MOST_LOSS = 0.003  # of dev score, that int8 may cost
_LEAST_AGREEMENT = 0.99  # of tokens' best tags between int8 and float, where there is no dev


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
        self._dev = DevSet(data, pipeline) if data.dev else None
        self._framing = pipeline.reader.framing

    def publish(
        self, tagger: Tagger, inheritance: Inheritance, tutoring: Tutoring | None = None
    ) -> None:
        self._reporter.note("Converting to ONNX.")
        save_tagger(tagger, self._draft / folder.WEIGHTS)
        # Exporting what was saved proves that the weights file is complete.
        graph = to_onnx(load_tagger(self._draft / folder.WEIGHTS), self._framing)
        save_graph(graph, self._draft / "float.onnx")
        if self._settings.precision != "float":
            save_graph(quantize(graph, self._ranges(graph)), self._draft / "int8.onnx")
        del graph

        precision = self._settings.precision or "int8"
        chosen = self._memorise(precision)
        if self._settings.precision is None and not self._int8_holds(chosen):
            chosen = self._memorise(precision := "float")
        for unused in self._draft.glob("float.*" if precision == "int8" else "int8.*"):
            unused.unlink()
        chosen.fit_graph(self._draft)
        if chosen.memory is not None:
            chosen.memory.index.save(self._draft)
        np.save(self._draft / folder.TRANSITIONS, self._pipeline.decoder.transitions)
        self._pipeline.splitter.save(self._draft / folder.SPLITTER)
        self._pipeline.reader.save(self._draft)
        teacher = tutoring.fit(self._dev, chosen.outcomes, self._draft) if tutoring else None
        manifest, data = self._manifest(chosen, precision, teacher), self._data
        inheritance.check(data.task)
        inheritance.hand_over()
        inheritance.own.publish(self._draft, manifest, {"train": data.train, "dev": data.dev})
        private = (
            " It contains your labelled sentences and terms, so keep it as private as they are."
        )
        self._reporter.note(
            f"Saved {inheritance.own.name}.{private * bool(data.train or data.dev)}"
        )

    def _ranges(self, graph: onnx.ModelProto) -> Ranges | None:
        if self._framing is not None:  # a transformer's outliers need a scale for each token
            return None
        sample = self._examples.sample(_RANGE_TOKENS, seed=self._settings.seed)
        batches = [sample.batch(rows)[0] for rows in sample.equal_batches()]
        return measure_ranges(graph, batches, self._draft)

    def _at(self, precision: Precision) -> Pipeline:
        network = OnnxNetwork(self._draft / f"{precision}.onnx", threads=self._threads)
        return replace(self._pipeline, network=network)

    def _memorise(self, precision: Precision) -> Memoriser:
        """The memory that this precision gives."""
        memoriser = Memoriser(
            self._at(precision),
            self._data,
            self._examples,
            self._settings,
            self._dev,
            self._reporter,
        )
        memoriser.index()
        memoriser.fit_knn(f"Dev in {precision}")
        return memoriser

    def _probes(self) -> Prepared:
        return self._pipeline.prepare(self._data.train[:200] or sample_documents(self._data.unit))

    def _int8_holds(self, int8: Memoriser) -> bool:
        exact = self._at("float")
        if self._dev is None:
            probes = self._probes()
            ours, theirs = (
                p.encode(probes.windows, ("scores",))[1] for p in (int8.pipeline, exact)
            )
            agreement = float((ours.argmax(axis=1) == theirs.argmax(axis=1)).mean())
            holds = agreement >= _LEAST_AGREEMENT
            finding = f"With no dev set: int8 and float agree on {agreement:.1%} of sample tokens"
        else:
            batches = int8.read_dev(exact, "Dev in float")
            scores = self._dev.scores_of(batches)
            outcome = int8.outcomes["knn" if int8.mode == "knn" else "none"]
            rounded, full = outcome.score, self._dev.score(scores)
            if int8.mode == "knn":
                advice = advice_on(batches, int8.voter(), outcome.voting.margin)
                with_vote = self._dev.score(voted(scores, advice, outcome.voting))
                # The vote was fitted to int8, so float may also go without where it is free to.
                full = with_vote if self._settings.memory else max(with_vote, full)
            holds = full - rounded <= _MOST_LOSS
            metric = metric_of(self._data.task)
            finding = f"Dev {metric}: float {100 * full:.2f}, int8 {100 * rounded:.2f}"
        self._reporter.note(f"{finding}. Keeping {'int8' if holds else 'float'}.")
        return holds

    def _manifest(
        self, chosen: Memoriser, precision: Precision, teacher: TeacherUse | None
    ) -> Manifest:
        fitted = chosen.conclude(self._draft)
        framing, probes = self._framing, self._probes().windows
        graph = self._draft / f"{precision}.onnx"
        if isinstance(probes, Pieced) and pack(graph, self._pipeline, probes):
            framing = probes.framing.model_copy(update={"is_packed": True})
        files = folder.files_in(self._draft)
        digest = hashlib.sha256(self._data.fingerprint().encode())
        for name in files:
            with (self._draft / name).open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
        return Manifest(
            format=FORMAT_VERSION,
            task=self._data.task,
            unit=self._data.unit,
            labels=list(self._pipeline.tagset.labels),
            settings=self._settings.model_dump(
                exclude={"threads"}, exclude_unset=True, exclude_none=True
            ),
            counts={
                "examples": len(self._data.train),
                "dev_examples": len(self._data.dev),
                "learned_corrections": len(self._data.corrections),
                "indexed_tokens": 0 if chosen.memory is None else len(chosen.memory.keys),
            },
            precision=precision,
            framing=framing,
            hashing=self._pipeline.reader.hashing,
            sparse_labels=self._data.sparse_labels,
            untrained_labels=list(self._data.untrained),
            n_renames=self._data.n_renames,
            build=digest.hexdigest()[:16],
            graphs={"encoder": f"{precision}.onnx"}
            | ({"graph": GRAPH_FILE} if chosen.graph else {}),
            files=files,
            teacher=teacher,
            **fitted,
        )
