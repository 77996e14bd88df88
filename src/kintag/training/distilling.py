"""`distill`, from a checked syllabus to a published student."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from kintag.document import Document
from kintag.render.progress import Reporter
from kintag.training import plan
from kintag.training.cascading import Tutoring
from kintag.training.course import with_lessons
from kintag.training.lessons import Lessons, lessons_of
from kintag.training.lexicons import general_words
from kintag.training.recipe import Job, Recipe
from kintag.training.resources import Resources
from kintag.training.run import fit, new_job, new_recipe, publish
from kintag.training.syllabus import Syllabus
from kintag.training.teacher import Teacher
from kintag.training.team import Team
from kintag.training.variations import Variations
from kintag.training.workspace import workspace


def distill_model(syllabus: Syllabus, *, resume: bool, reporter: Reporter, team: Team) -> None:
    teacher, inheritance, settings = (
        Teacher(syllabus.teacher),
        syllabus.inheritance,
        syllabus.settings,
    )
    resources = Resources("utf-8")
    with workspace(inheritance.own.path, team) as space:
        job = new_job(
            syllabus.data, resources, inheritance, settings, space, resume, reporter, team
        )
        job = replace(job, teacher=teacher)
        tutoring = None
        if syllabus.has_cascade and team.leads:
            tutoring = Tutoring(teacher, syllabus.options.teacher_share, reporter)
            tutoring.save(space.draft)
        recipe = new_recipe(job, settings, resources)
        lessons = _lessons(syllabus, job, recipe, teacher)
        recipe = with_lessons(recipe, lessons, job, epochs=settings.epochs)
        source = f"{teacher.edition.build.manifest.build} {job.tagset.labels}"
        fit(job, recipe, fingerprint=job.data.fingerprint() + lessons.fingerprint() + source)
        publish(job, recipe, inheritance, tutoring)


def _lessons(syllabus: Syllabus, job: Job, recipe: Recipe, teacher: Teacher) -> Lessons:
    """The user's text comes first, and variations of the examples fill what room is left."""
    data, seed = job.data, syllabus.settings.seed
    n_raw = sum(len(teacher.edition.pipeline.tokens(document)) for document in syllabus.texts)
    n_tokens = syllabus.options.lesson_tokens or plan.n_lesson_tokens(
        len(recipe.examples.entries),
        n_raw,
        n_tags=len(job.tagset),
        is_hashed=recipe.tagger.body is None,
    )
    if n_raw > n_tokens:
        job.reporter.note(
            f"The teacher labels a sample of {n_tokens:,} of the text's {n_raw:,} tokens. "
            "Raise --lesson-tokens for more."
        )

    def documents() -> Iterator[Document]:
        yield from Random(seed).sample(syllabus.texts, len(syllabus.texts))
        lists = [general_words()] if syllabus.settings.general_lexicon else []
        lists += [teacher.vocabulary.alike()] if teacher.vocabulary else []
        examples = [*data.train, *data.corrections]
        variations = Variations(examples, lists, data.task, job.splitter, seed=seed)
        for document in variations.first(n_tokens):  # each has a token, so these are enough
            if not data.is_in_dev(document):
                yield document

    return lessons_of(teacher.edition, documents(), n_tokens, job.tagset, job.reporter)
