"""Fitting on dev when a student asks its teacher, and putting the teacher into its build."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from kintag.arrays import BoolArray, FloatArray
from kintag.render.progress import Reporter
from kintag.runtime.cascade import Cascade, doubts_of, largest_in
from kintag.runtime.folder import graph_files
from kintag.runtime.manifest import TEACHER, TeacherUse
from kintag.scoring.scores import metric_of
from kintag.settings import MemoryMode
from kintag.training.calibration import Outcome
from kintag.training.devset import DevSet
from kintag.training.teacher import Teacher

_STUDENT_WEIGHTS = (0.5, 0.25, 0.1)
_LEAST_CHANGES = 0.85  # of those that the teacher would make if it saw everything
_MOST_LOSS = 0.001  # of dev score, against the teacher's
_STEP = 0.05  # of the text
_USUAL_DOUBT = 0.05  # where there is no dev set


@dataclass(frozen=True)
class Tutoring:
    teacher: Teacher
    share: float | None  # of dev, for the teacher to see; None for as little as will do
    reporter: Reporter

    def fit(
        self, dev: DevSet | None, outcomes: dict[MemoryMode, Outcome], draft: Path
    ) -> TeacherUse | None:
        """None if the student is as good alone. Else the outcomes become the cascade's."""
        cascade = self._cascade()
        use, teacher = cascade.use, cascade.teacher
        if dev is None:
            return use
        windows, plain = teacher.reader(dev.prepared.tokenized), outcomes["none"]
        with self.reporter.progress("Asking the teacher about dev", len(plain.scores)) as advance:
            opinions = teacher.encode(windows, ("scores",), advance)[1]

        def mixed(scores: FloatArray, weight: float, asks: BoolArray | None = None) -> FloatArray:
            weighted = replace(cascade, use=use.model_copy(update={"student_weight": weight}))
            both = weighted.mixed(scores, opinions)
            return (
                both
                if asks is None
                else np.where(asks.repeat(windows.n_kept)[:, None], both, scores)
            )

        def doubts(scores: FloatArray) -> FloatArray:
            return largest_in(windows, doubts_of(dev.pipeline, dev.prepared, scores))

        by_weight = {weight: dev.score(mixed(plain.scores, weight)) for weight in _STUDENT_WEIGHTS}
        weight = max(by_weight, key=by_weight.__getitem__)
        wanted = min(dev.score(mixed(plain.scores, 0)), by_weight[weight]) - _MOST_LOSS
        if self.share is None and plain.score >= wanted:
            self.reporter.note("On dev the student does as well alone, so it keeps no teacher.")
            shutil.rmtree(draft / TEACHER)
            return None

        own = doubts(plain.scores)
        order = np.argsort(-own, kind="stable")
        shares = windows.lengths[order].cumsum() / windows.lengths.sum()

        def limit_for(share: float) -> float:
            """The largest doubt among the windows beyond this share of the text."""
            n_asking = np.searchsorted(shares, share, side="right")
            return float(own[order[n_asking]]) if n_asking < len(order) else -1

        share = self.share
        if share is None:
            differs = dev.decode(mixed(plain.scores, weight)).path != dev.decode(plain.scores).path
            n_changed = largest_in(windows, differs.astype(int))[order].cumsum()
            share = float(shares[np.searchsorted(n_changed, _LEAST_CHANGES * n_changed[-1])])
            while dev.score(mixed(plain.scores, weight, own > limit_for(share))) < wanted:
                share += _STEP
        limit = limit_for(share)
        for mode, outcome in outcomes.items():
            scores = mixed(outcome.scores, weight, doubts(outcome.scores) > limit)
            outcomes[mode] = replace(outcome, scores=scores, tally=dev.tally(dev.decode(scores)))
        share = float(windows.lengths[own > limit].sum() / windows.lengths.sum())
        self.reporter.note(
            f"Dev {metric_of(dev.data.task)}: {100 * plain.score:.2f} for the student alone, and "
            f"{100 * outcomes['none'].score:.2f} when it asks the teacher about {share:.0%} of "
            "the text."
        )
        chosen = {"most_doubt": limit, "student_weight": weight, "dev_share": round(share, 3)}
        return use.model_copy(update=chosen)

    def save(self, draft: Path) -> None:
        """Before any long work, since the teacher's folder may be trained into meanwhile."""
        build, cascade = self.teacher.edition.build, self._cascade()
        source = build.folder.build_path(build.manifest.build) / (TEACHER if build.cascade else "")
        (folder := draft / TEACHER).mkdir()
        cascade.teacher.reader.save(folder)
        for name in graph_files(cascade.use.graph):
            shutil.copyfile(source / name, folder / name)

    def _cascade(self) -> Cascade:
        """Not yet fitted. The student of a cascade gets that cascade's teacher."""
        build = self.teacher.edition.build
        usual = {"most_doubt": _USUAL_DOUBT, "student_weight": _STUDENT_WEIGHTS[0]}
        if build.cascade is not None:
            use = build.cascade.use.model_copy(update=usual | {"dev_share": None})
            return replace(build.cascade, use=use)
        manifest = build.manifest
        untaught = build.pipeline.tagset.with_labels(manifest.untrained_labels)
        use = TeacherUse(
            framing=manifest.framing,
            hashing=manifest.hashing,
            graph=manifest.graphs["encoder"],
            untaught_tags=np.flatnonzero(untaught).tolist(),
            **usual,
        )
        return Cascade(build.pipeline, use)
