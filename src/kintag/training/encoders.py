"""Which encoder a run uses. It follows from the script and the options, before PyTorch loads."""

from collections.abc import Sequence
from typing import Any

import regex

from kintag.document import Document
from kintag.errors import KintagError
from kintag.settings import CONV, HASHED, LATTICE, Settings
from kintag.text.forms import fold
from kintag.training.data import Data

ENGLISH = "intfloat/e5-small-v2"
CHINESE = "google-bert/bert-base-chinese"
MULTILINGUAL = "FacebookAI/xlm-roberta-base"
_ATTENTION = {"lattice_layers": 1, "positions": "erp"}
_TRANSFORMER_ONLY = ("layers", "trained_layers")
_LATTICE_ONLY = (
    *("lexicon", "general_lexicon", "mentions", "vectors", "text", "lattice_layers", "positions"),
    "longest_gram",
)


def script_encoder(documents: Sequence[Document]) -> str:
    """The transformer for the letters of the text: Chinese, unaccented Latin, or anything else."""
    sample = fold("".join(d.text[:500] for d in documents[:: max(len(documents) // 1000, 1)]))
    n_letters, n_han, n_ascii = (
        len(regex.findall(letters, sample)) for letters in (r"\p{L}", r"\p{Han}", "[A-Za-z]")
    )
    n_others = n_letters - n_han - n_ascii
    if n_others > 0.01 * n_letters:
        return MULTILINGUAL
    return CHINESE if n_han > 0.05 * n_letters else ENGLISH


def with_encoder(settings: Settings, data: Data) -> Settings:
    """Choose the encoder, whether there is a lattice, and the lattice's own defaults."""
    given = settings.model_dump(exclude_defaults=True)
    for_transformer = [name for name in _TRANSFORMER_ONLY if name in given]
    for_lattice = [name for name in _LATTICE_ONLY if name in given]
    by_script = script_encoder(data.train)
    is_chinese = by_script == CHINESE and data.unit == "character"
    # A learning rate that suits one encoder would ruin the other, so it never picks the lattice.
    alone = is_chinese and not (for_transformer or given.keys() & {"lattice", "learning_rate"})
    encoder = settings.encoder or (LATTICE if alone else by_script)
    if encoder in HASHED and for_transformer:
        raise KintagError(
            f"{_flag(for_transformer[0])} is for a transformer. The lattice has --lattice-layers."
        )
    if settings.lattice is False and (for_lattice or encoder in HASHED):
        option = _flag(for_lattice[0]) if for_lattice else f"--encoder {encoder}"
        raise KintagError(f"{option} needs the lattice. Leave out --no-lattice.")
    if encoder == CONV and settings.positions:
        raise KintagError("--positions is for the lattice's attention, and conv has none.")
    chosen: dict[str, Any] = {"encoder": encoder}
    if encoder in HASHED or for_lattice or settings.lattice:
        if settings.general_lexicon and data.unit != "character":
            raise KintagError("The general lexicon is Chinese. For other text, pass --lexicon.")
        if (settings.longest_gram or 2) > 2 and data.unit != "character":
            raise KintagError("--longest-gram is for text that is tagged by the character.")
        chosen |= {
            "lattice": True,
            "general_lexicon": is_chinese,
            "mentions": True,
            "head": "crf",
        }
        chosen |= {"lattice_layers": 3} if encoder == CONV else _ATTENTION
    return settings.model_copy(update=chosen | given)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
