"""Loading a Hugging Face model and its tokenizer, by name or from a folder."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer

from kintag.arrays import FloatArray
from kintag.errors import ModelError, reason_of
from kintag.runtime.manifest import Framing
from kintag.runtime.pieces import Piecer
from kintag.settings import Unit
from kintag.training.vocabulary import whole_tokens
from kintag.workflows.hub import HUB_NAME

_POSITION_OFFSET = 2  # RoBERTa numbers its positions from two


def _without_loading_bar(factory: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Silences the bars of transformers itself. The hub still shows its downloads."""
    return factory(*args, **kwargs | {"disable": True})


@contextmanager
def _loading(name: str) -> Iterator[None]:
    if not Path(name).is_dir() and not HUB_NAME.fullmatch(name):
        raise ModelError(f"There is no folder {name}, and that is not a Hugging Face model name.")
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity(logging.CRITICAL)
    hook = transformers.logging.set_tqdm_hook(_without_loading_bar)
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # the hub, the network and each file format raise their own
        raise ModelError(
            f'The model "{name}" can\'t be loaded. Check the name on huggingface.co, or pass the '
            f"folder of a saved model. ({reason_of(error)})"
        ) from error
    finally:
        transformers.logging.set_verbosity(verbosity)
        transformers.logging.set_tqdm_hook(hook)


def load_config(name: str) -> Any:
    with _loading(name):
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    if getattr(config, "is_encoder_decoder", False):
        raise ModelError(f'"{name}" is an encoder-decoder. Choose an encoder, such as a BERT.')
    return config


def load_weights(auto_class: Any, name: str, config: Any) -> Any:
    """Load a model in float32, refusing one that would be left with random weights."""
    with _loading(name):
        model, report = auto_class.from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            trust_remote_code=False,
            use_kernels=False,  # on a GPU, it would fetch compiled code from the hub and run it
            output_loading_info=True,
        )
    if missing := sorted(key for key in report["missing_keys"] if "pooler" not in key):
        raise ModelError(
            f'"{name}" has no weights for {missing[0]}, so it is not a finished '
            f"{type(model).__name__}. To train on top of it, use kintag train --encoder."
        )
    return model


def load_piecer(name: str, config: Any, unit: Unit | None, *, window: int) -> Piecer:
    """With no `unit`, a mostly Chinese vocabulary means characters."""
    with _loading(name):
        wrapper = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        tokenizer = Tokenizer.from_str(wrapper.backend_tokenizer.to_str())
    if tokenizer.get_vocab_size() <= len(wrapper.all_special_ids):
        raise ModelError(f'"{name}" has no tokenizer files. Save the tokenizer beside the model.')
    tokenizer.no_padding()
    framed = tokenizer.encode("a")
    first = framed.special_tokens_mask.index(0)
    stop = first + framed.special_tokens_mask.count(0)
    padding = wrapper.pad_token_id or 0
    positions = getattr(config, "max_position_embeddings", 0)
    framing = Framing(
        prefix=framed.ids[:first],
        suffix=framed.ids[stop:],
        unknown=padding if wrapper.unk_token_id is None else wrapper.unk_token_id,
        padding=padding,
        window=min(window, positions - _POSITION_OFFSET) if positions > 0 else window,
    )
    if unit is None:
        vocabulary = tokenizer.get_vocab()
        n_chinese = sum("\u4e00" <= piece[-1:] <= "\u9fff" for piece in vocabulary)
        unit = "character" if 2 * n_chinese > len(vocabulary) else "word"
    return Piecer(tokenizer, framing, unit)


def load_embeddings(name: str, unit: Unit) -> list[tuple[str, FloatArray]]:
    config = load_config(name)
    piecer = load_piecer(name, config, unit, window=128)
    encoder = load_weights(transformers.AutoModel, name, config)
    return whole_tokens(encoder, piecer)
