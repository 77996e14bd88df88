"""Tiny encoders and synthetic corpora, so that the tests need no network and no data."""

import json
import random
import re
import string
from dataclasses import replace

import pytest
import torch
import transformers

from kintag.document import Document, Span
from kintag.render.progress import Reporter
from kintag.settings import Reading, Settings
from kintag.training import run
from kintag.training.data import Data
from kintag.training.encoders import with_encoder
from kintag.training.inputs import gather_inputs
from kintag.training.workspace import workspace

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")
DEVICES = ["cpu:0", pytest.param("cuda", marks=NEEDS_GPU)]

SITES = ["Elm Yard", "Oak Hill", "Fenwick", "Marsh End", "Redwater", "Stony Ford", "Gull Bay"]
PARTS = ["breaker", "main transformer", "relay", "busbar", "surge arrester", "cable"]
FRAMES = [
    "Trip at {SITE} .",
    "The {PART} at {SITE} failed .",
    "Crews from {SITE} checked the {PART} today .",
    "A new {PART} reached {SITE} .",
    "{SITE} lost its {PART} overnight .",
    "The line is clear .",
    "We replaced the {PART} .",
]
ENGLISH_WORDS = {
    "DET": ["the", "a"],
    "NOUN": ["pump", "crew", "line", "relay", "fan", "cable"],
    "VERB": ["trip", "run", "stop", "fail", "start"],
    "ADV": ["today", "often", "again"],
}
CHINESE_WORDS = {
    "PROPN": ["青石站", "柳河", "白沙镇"],
    "NOUN": ["主变", "母线", "断路器", "电缆", "门"],
    "ADV": ["已", "再次", "突然"],
    "VERB": ["跳闸", "复电", "漏油", "坏"],
}


def marked(markup):
    """A document from text such as "Trip at [Elm Yard|SITE]"."""
    text, spans = "", []
    for i, part in enumerate(re.split(r"\[(.*?\|.*?)\]", markup)):
        if i % 2:
            part, label = part.split("|")
            spans.append(Span(len(text), len(text) + len(part), label, part))
        text += part
    return Document(text, spans)


def partly(markup):
    return replace(marked(markup), partial=True)


def contents(path):
    return {str(f.relative_to(path)): f.read_bytes() for f in path.rglob("*") if f.is_file()}


def data_of(documents):
    return Data(task="ner", unit="word", labels=[], train=documents, dev=[])


def job_of(team, file, folder, **options):
    reporter, settings = Reporter(quiet=True), Settings(device="cpu", threads=1, **options)
    data, resources, inheritance = gather_inputs(
        [file], None, folder, None, reading=Reading(), settings=settings, reporter=reporter
    )
    settings = with_encoder(settings, data)
    with workspace(folder, team) as space:
        job = run.new_job(data, resources, inheritance, settings, space, False, reporter, team)
    return job, settings, resources


def found(document):
    return [(span.text, span.label) for span in document.spans]


def entity_columns(n, seed=0):
    rng, lines = random.Random(seed), []
    for _ in range(n):
        for word in rng.choice(FRAMES).split():
            if word[0] == "{":
                parts = rng.choice(SITES if word == "{SITE}" else PARTS).split()
                lines += [f"{part} {'BI'[i > 0]}-{word[1:-1]}" for i, part in enumerate(parts)]
            else:
                lines.append(f"{word} O")
        lines.append("")
    return "\n".join(lines) + "\n"


def english_pos_columns(n, seed=0):
    """Its convention, unlike the built-in rules, splits words at hyphens."""
    rng, lines = random.Random(seed), []
    for _ in range(n):
        frame = ["DET", "NOUN", *rng.choice([[], ["-", "NOUN"]]), "do", "n't", "VERB", "ADV", "."]
        fixed = {"-": "PUNCT", ".": "PUNCT", "do": "AUX", "n't": "PART"}
        for slot in frame:
            word = slot if slot in fixed else rng.choice(ENGLISH_WORDS[slot])
            lines.append(f"{word}\t{fixed.get(slot, slot)}")
        lines.append("")
    return "\n".join(lines) + "\n"


def chinese_sentences(n, seed=0):
    rng = random.Random(seed)
    for _ in range(n):
        words = [(rng.choice(options), tag) for tag, options in CHINESE_WORDS.items()]
        number = (rng.choice(["１", "２３", "１１０"]), "NUM")
        yield [words[0], number, *words[1:], ("。", "PUNCT")]


def chinese_entities(n, seed=0):
    """Made-up names in the same places, so that only a lexicon can tell a site from a part."""
    rng = random.Random(seed)
    names = list(dict.fromkeys(made_up_name(rng) for _ in range(99)))
    for _ in range(n):
        words = [rng.choice(CHINESE_WORDS[tag]) for tag in ("ADV", "VERB")]
        a, b = rng.sample(range(80), 2)
        first, second = (f"[{names[i]}|{('SITE', 'PART')[i % 2]}]" for i in (a, b))
        yield marked(f"{first}和{second}{''.join(words)}。")


def made_up_name(rng):
    return "".join(rng.choices("甲乙丙丁戊己庚辛壬癸", k=rng.choice([3, 4])))


def write_jsonl(path, documents):
    lines = [json.dumps(document.to_dict(), ensure_ascii=False) + "\n" for document in documents]
    path.write_text("".join(lines), encoding="utf-8")
    return path


def vocabulary():
    english = " ".join([*SITES, *PARTS, *FRAMES, *map(" ".join, ENGLISH_WORDS.values())]).lower()
    chinese = "".join(word for words in CHINESE_WORDS.values() for word in words) + "。"
    letters = string.ascii_lowercase + string.digits
    pieces = {*re.findall("[a-z]+", english), *chinese, *letters, *string.punctuation}
    pieces |= {f"##{letter}" for letter in letters}
    return ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(pieces)]


def config(kind="bert", **extra):
    sizes = {
        "vocab_size": len(vocabulary()),
        "hidden_size": 96,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "max_position_embeddings": 66,
        "pad_token_id": 0,
    }
    if kind == "distilbert":
        sizes["hidden_dim"] = sizes.pop("intermediate_size")
    return transformers.AutoConfig.for_model(kind, **sizes | extra)


def save_tokenizer(folder):
    pieces = {piece: i for i, piece in enumerate(vocabulary())}
    transformers.BertTokenizer(vocab=pieces).save_pretrained(folder)


def save_encoder(folder, kind="bert"):
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config(kind)).save_pretrained(folder)
    save_tokenizer(folder)
    return folder


def save_classifier(folder, tagged_sentences, names):
    """Fit a Hugging Face token classifier with nothing of kintag's, for `import` to take."""
    torch.manual_seed(0)
    save_tokenizer(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForTokenClassification.from_config(
        config(id2label=dict(enumerate(names)))
    )
    words = [[word for word, _ in sentence] for sentence in tagged_sentences]
    inputs = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
    labels = [
        [-100 if w is None else names.index(sentence[w][1]) for w in inputs.word_ids(i)]
        for i, sentence in enumerate(tagged_sentences)
    ]
    optimiser = torch.optim.Adam(model.parameters(), 2e-3)
    for _ in range(40):
        optimiser.zero_grad()
        model(**inputs, labels=torch.tensor(labels)).loss.backward()
        optimiser.step()
    model.save_pretrained(folder)
    return folder
