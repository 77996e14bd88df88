"""The defaults. They depend on the script, the encoder's size and the corpus's, never the clock."""

from collections.abc import Sequence
from typing import Any

import regex
import torch

from kintag.document import Document
from kintag.errors import KintagError
from kintag.settings import LATTICE, Settings
from kintag.text.forms import fold
from kintag.training.data import Data

ENGLISH = "intfloat/e5-small-v2"
CHINESE = "google-bert/bert-base-chinese"
MULTILINGUAL = "FacebookAI/xlm-roberta-base"
_CPU_LAYERS = {CHINESE: 6}  # half the cost, and no worse at segmenting
_CPU_PARAMETERS = 22e6  # trained at most: all of a small encoder, three layers of a base one
_SUBWORDS_SEEN = 800_000  # over a whole run
_FEWEST_STEPS = 200
_LATTICE_TOKENS_SEEN, _FEWEST_LATTICE_STEPS = 4_000_000, 400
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
    if encoder == LATTICE and for_transformer:
        raise KintagError(
            f"{_flag(for_transformer[0])} is for a transformer. The lattice has --lattice-layers."
        )
    if settings.lattice is False and (for_lattice or encoder == LATTICE):
        option = _flag(for_lattice[0]) if for_lattice else "--encoder lattice"
        raise KintagError(f"{option} needs the lattice. Leave out --no-lattice.")
    chosen: dict[str, Any] = {"encoder": encoder}
    if encoder == LATTICE or for_lattice or settings.lattice:
        if settings.general_lexicon and data.unit != "character":
            raise KintagError("The general lexicon is Chinese. For other text, pass --lexicon.")
        if (settings.longest_gram or 2) > 2 and data.unit != "character":
            raise KintagError("--longest-gram is for text that is tagged by the character.")
        chosen |= {
            "lattice": True,
            "general_lexicon": is_chinese,
            "mentions": True,
            "lattice_layers": 1,
            "positions": "erp",
            "head": "crf",
        }
    return settings.model_copy(update=chosen | given)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def device_of(settings: Settings) -> torch.device:
    name = settings.device or ("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise KintagError(
            f'The device "{name}" is not available here. Try --device cpu.'
        ) from error
    return device


def depth_of(name: str, settings: Settings, config: Any, device: torch.device) -> int:
    depth: int = config.num_hidden_layers
    default = _CPU_LAYERS.get(name, depth) if device.type == "cpu" else depth
    return min(settings.layers or default, depth)


def n_trained_layers(
    settings: Settings, layers: list[torch.nn.Module], device: torch.device
) -> int:
    if settings.trained_layers is not None:
        return min(settings.trained_layers, len(layers))
    if device.type != "cpu" or not layers:
        return len(layers)
    size = sum(parameter.numel() for parameter in layers[-1].parameters())
    return min(max(int(_CPU_PARAMETERS / size), 2), len(layers))


def learning_rate(n_parameters: int) -> float:
    """2e-4 for 21 million trained parameters, 5e-5 for a whole base encoder."""
    return min(max(4200 / max(n_parameters, 1), 2e-5), 2e-3)


def n_epochs(n_subwords: int, steps_an_epoch: int) -> int:
    """Two to eight, and more only where the corpus is too small to give enough steps."""
    epochs = min(max(round(_SUBWORDS_SEEN / n_subwords), 2), 8)
    return max(epochs, min(-(-_FEWEST_STEPS // steps_an_epoch), 60))


def n_lattice_epochs(n_tokens: int, steps_an_epoch: int) -> int:
    """Five to twenty, and more only where the corpus is too small to give enough steps."""
    epochs = min(max(round(_LATTICE_TOKENS_SEEN / n_tokens), 5), 20)
    return max(epochs, min(-(-_FEWEST_LATTICE_STEPS // steps_an_epoch), 60))
