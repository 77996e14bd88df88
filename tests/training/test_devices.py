"""Training on CUDA. Without a GPU, tensors that hold no numbers stand in for its tensors."""

from dataclasses import replace

import pytest
import tiny
import torch
from tiny import NEEDS_GPU, found
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import kintag
from kintag.nn.network import as_tensors
from kintag.training import run
from kintag.training.team import Team

KINDS = {
    "transformer": {"head": "crf", "trained_layers": 1},
    "lattice": {"encoder": "lattice"},
    "conv": {"encoder": "conv"},
    "both": {"lattice": True},
}


class OneDevice(TorchDispatchMode):
    """Refuses tensors of two devices in one operation, as CUDA does, where meta is more lenient."""

    n_checked = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [own for own in tree_leaves((args, kwargs)) if isinstance(own, torch.Tensor)]
        if any(own.is_meta for own in tensors):
            self.n_checked += 1
            assert all(own.is_meta or not own.dim() for own in tensors), operation
            if operation is torch.ops.aten._local_scalar_dense.default:
                return False  # transformers asks whether there is no padding
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("kind", KINDS)
def test_a_step_and_tagging_keep_to_the_networks_device(kind, encoder, write, tmp_path):
    file, options = write(tiny.entity_columns(60)), {"encoder": encoder} | KINDS[kind]
    job, *rest = tiny.job_of(Team(), file, tmp_path / "model", **options)
    recipe = run.new_recipe(replace(job, device=torch.device("meta")), *rest)
    body = recipe.tagger.body
    assert body is None or not body.encoder.use_kernels  # those are downloaded code
    batch = recipe.batches(0)
    with OneDevice() as mode:
        recipe.tagger.train()
        recipe.loss(batch).backward()
        with torch.no_grad():
            outputs = recipe.tagger.eval()(**as_tensors(batch.inputs, recipe.tagger))
    assert mode.n_checked > 100
    assert all(output.is_meta for output in outputs)


@NEEDS_GPU
@pytest.mark.parametrize("kind", KINDS)
def test_a_model_trained_on_a_gpu_tags_on_either_device(kind, trained, entity_file):
    model = trained(entity_file.read_text(), device="cuda", **KINDS[kind])
    for device in ("cpu", "cuda"):
        document = kintag.load(model, device=device).tag("Trip at Elm Yard.", evidence=1)
        assert found(document) == [("Elm Yard", "SITE")]
