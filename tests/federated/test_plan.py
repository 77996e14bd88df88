import pytest
from hypothesis import given
from hypothesis import strategies as st

from kintag import KintagError
from kintag.federated.plan import GRAMS_A_TOKEN, LEAST_LOAD, Profile, make_plan
from kintag.settings import Federation
from kintag.text.tables import GRAM_ROWS


def plan(sizes, *, exposed=False, **settings):
    profiles = {f"s{i}": Profile("ner", "character", n, 30 * n) for i, n in enumerate(sizes)}
    return make_plan(Federation(**settings), profiles, exposed=exposed)


@given(
    st.lists(st.integers(10, 200_000), min_size=3, max_size=12),
    st.none() | st.integers(1, 3000),
    st.none() | st.integers(1, 100_000),
    st.none() | st.integers(1, 9),
)
def test_every_round_holds_enough_text_without_its_largest_site(sizes, local_steps, batch, epochs):
    try:
        made = plan(sizes, local_steps=local_steps, batch=batch, epochs=epochs)
    except KintagError:
        assert local_steps
        assert batch
        return
    n_tokens = 30 * (sum(sizes) - max(sizes)) * min(1 / made.rounds_an_epoch, 1)
    assert n_tokens * GRAMS_A_TOKEN / (GRAM_ROWS / made.n_folds) >= LEAST_LOAD - 1e-9
    assert made.local_steps == (local_steps or made.local_steps) or made.n_rounds == 1
    assert made.n_rounds / made.rounds_an_epoch >= (epochs or 5) - 1e-9
    assert sum(made.shares.values()) == pytest.approx(1)


def test_too_small_a_round_is_refused_with_the_steps_that_would_do():
    with pytest.raises(KintagError, match=r"rows that move show.*--local-steps to (\d+)") as caught:
        plan([3000] * 3, batch=64, local_steps=1)
    enough = int(str(caught.value).split()[-1].rstrip("."))
    assert plan([3000] * 3, batch=64, local_steps=enough).load >= LEAST_LOAD
    with pytest.raises(KintagError):
        plan([3000] * 3, batch=64, local_steps=enough - 1)


def test_too_few_sites_or_too_little_text_is_refused_with_the_reason():
    with pytest.raises(KintagError, match=r"3 sites or more.*taking its own from the sum"):
        plan([5000, 5000])
    with pytest.raises(KintagError, match="Without the largest site there are 480 tokens"):
        plan([50_000, 6, 5, 5])
    with pytest.raises(KintagError, match="All but two of the sites have 30 tokens"):
        plan([5000, 5000, 1])


def test_the_paper_s_scheme_takes_64_sentences_a_round():
    made = plan([640, 640], exposed=True, epochs=2)
    assert (made.local_steps, made.n_rounds, made.n_folds) == (1, 40, 1)


def test_sites_of_another_task_or_script_are_named():
    ours = Profile("ner", "character", 1000, 30_000)
    for odd in (Profile("pos", "character", 9, 99), Profile("ner", "word", 9, 99)):
        with pytest.raises(KintagError, match=r"a .* c "):
            make_plan(Federation(), {"a": ours, "b": ours, "c": odd}, exposed=False)


def test_the_noise_spends_the_budget_and_no_more():
    from opacus.accountants import RDPAccountant

    made, accountant = plan([1000] * 3, epsilon=8), RDPAccountant()
    for _ in range(made.n_rounds):
        accountant.step(noise_multiplier=made.noise, sample_rate=1 / made.steps_an_epoch)
    assert 7.8 < accountant.get_epsilon(made.delta) <= 8
    assert made.delta < 1 / 3000
