import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kintag import KintagError
from kintag.federated import noising
from kintag.federated.masking import Masks, add_keystream, from_fixed, to_fixed


def meeting(n):
    sites = [Masks(f"site-{i}") for i in range(n)]
    roster = {f"site-{i}": site.public for i, site in enumerate(sites)}
    assert len({site.agree(roster) for site in sites}) == 1
    return sites


@settings(max_examples=25)
@given(st.integers(2, 12), st.integers(1, 40_000), st.integers(-12, 6), st.integers(0, 99))
def test_masked_updates_add_up_to_the_plain_sum(n_sites, size, exponent, seed):
    rng = np.random.default_rng(seed)
    updates = (rng.standard_t(2, (n_sites, size)) * 10.0**exponent).astype(np.float32)
    scale = 2**30 / float(np.abs(updates).max(1).sum())
    uploads = [
        site.hide(to_fixed(update, scale, n_bytes=4), "round 1")
        for site, update in zip(meeting(n_sites), updates, strict=True)
    ]
    total, exact = from_fixed(sum(uploads), scale), updates.sum(0, dtype=np.float64)
    assert np.linalg.norm(total - exact) < 1e-4 * np.linalg.norm(exact)


def test_the_keystream_is_chacha20():
    stream = np.zeros(8, np.uint8)
    add_keystream(bytes(32), stream)
    assert stream.tobytes().hex() == "76b8e0ada0f13d90"  # RFC 8439, appendix A.1


def test_masks_are_new_for_each_round_and_each_meeting_and_never_reused():
    zeros, site = np.zeros(100_000, np.uint32), meeting(3)[0]
    masks = [site.hide(zeros, "1"), site.hide(zeros, "2"), meeting(3)[0].hide(zeros, "1")]
    assert len(np.unique(masks)) > 0.999 * np.size(masks)
    with pytest.raises(KintagError, match="without fresh masks"):
        site.hide(zeros, "1")
    with pytest.raises(KintagError, match="without fresh masks"):
        Masks("alone").hide(zeros, "1")


def test_a_swapped_key_changes_the_code():
    a, b, c = Masks("a"), Masks("b"), Masks("c")
    roster = {"a": a.public, "b": b.public, "c": c.public}
    assert a.agree(roster | {"c": Masks("c").public}) != b.agree(roster)
    with pytest.raises(KintagError, match="not those of this meeting"):
        c.agree(roster | {"c": a.public})


def test_only_its_reader_can_open_a_sealed_message():
    writer, reader, other = meeting(3)
    sealed = writer.seal(b"the key", "site-1")
    assert reader.unseal(sealed, "site-0") == b"the key"
    with pytest.raises(KintagError, match="altered"):
        other.unseal(sealed, "site-0")


def test_noise_is_normal_and_sampling_has_its_rate():
    noise = noising.normal(bytes(32), 200_000)
    assert [noise.mean(), noise.std(), (noise**4).mean()] == pytest.approx([0, 1, 3], abs=0.05)
    assert len(noising.sample(bytes(32), 200_000, 0.1)) == pytest.approx(20_000, rel=0.03)
