"""A generator's state and stream, and the methods that write."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from helpers import assert_same, count_compilations, counting
from jax.extend.random import threefry_2x32

import stridex as xp
import stridex.numpy.random as legacy
from stridex.random import RandomState, SeedSequence, default_rng


def upcoming(rng):
    return rng.random(3).tolist()


def test_the_stream_is_threefry_of_the_seed_the_draw_and_the_position():
    key = np.zeros(2, np.uint32)
    for block in (7, 0), (1, 0), (2, 0):
        key = threefry_2x32(key, np.array(block, np.uint32))
    rng = default_rng(7)
    rng.random()
    assert rng.integers(2**32, size=3)[2] == int(key[0])


def test_seeds():
    same = [5, np.uint8(5), [5], np.array([5]), xp.asarray(5), SeedSequence(5), np.random.SeedSequence(5)]
    assert all(upcoming(default_rng(seed)) == upcoming(RandomState(5)) for seed in same)
    others = [5, 6, [5, 0], 2**64 + 5, None, None, *SeedSequence(5).spawn(2)]
    assert len({tuple(upcoming(default_rng(seed))) for seed in others}) == len(others)
    rng = default_rng(5)
    assert default_rng(rng) is rng


@pytest.mark.parametrize("kind", [default_rng, RandomState])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda rng: pickle.loads(pickle.dumps(rng))], ids=["copy", "pickle"])
def test_a_clone_goes_on_alike_and_apart(kind, clone):
    rng = kind(0)
    rng.random()
    twin = clone(rng)
    assert type(twin) is type(rng)
    assert [upcoming(twin), upcoming(twin)] == [upcoming(rng), upcoming(rng)]


def test_a_shallow_copy_shares_the_stream():
    rng, alone = default_rng(0), default_rng(0)
    assert [upcoming(copy.copy(rng)), upcoming(rng)] == [upcoming(alone), upcoming(alone)]


def test_spawn():
    parent = default_rng(0)
    first = parent.spawn(1)
    assert upcoming(parent) == upcoming(default_rng(0))
    later = pickle.loads(pickle.dumps(parent)).spawn(2)
    streams = [upcoming(child) for child in first + later]
    assert streams == [upcoming(child) for child in default_rng(0).spawn(3)]
    assert len(set(map(tuple, streams))) == 3


def test_the_count_of_draws_carries():
    rng = RandomState(0)
    rng.set_state({**rng.get_state(), "draws": 2**32 - 1})
    rng.random()
    assert rng.get_state()["draws"] == 2**32


def test_the_global_generator():
    xp.random.seed(3)
    own = RandomState(3)
    assert_same(xp.random.rand(2, 3), own.rand(2, 3))
    saved = xp.random.get_state()
    expected = own.randn(2)
    assert_same(xp.random.randn(2), expected)
    xp.random.set_state(saved)
    assert_same(pickle.loads(pickle.dumps(xp.random.randn))(2), expected)
    assert_same(pickle.loads(pickle.dumps(xp.random.randint))(9, size=4), own.randint(9, size=4))
    assert all(callable(getattr(legacy, name)) for name in xp.random.__all__)


def test_threads_share_a_stream_without_repeats():
    rng, alone = default_rng(0), default_rng(0)
    with ThreadPoolExecutor(4) as pool:
        drawn = sorted(pool.map(lambda _: float(rng.random()), range(200)))
    assert drawn == sorted(float(alone.random()) for _ in range(200))


def test_shuffle_writes_through_a_view():
    twin, x = counting(6, 8)
    order = default_rng(0).permutation(4).to_numpy()
    assert default_rng(0).shuffle(x[1:, ::2], axis=1) is None
    twin[1:, ::2] = twin[1:, ::2][:, order]
    assert_same(x, twin)


@pytest.mark.parametrize("make", [list, np.array, xp.asarray])
def test_shuffle_is_a_permutation_in_place(make):
    items = make(range(20))
    default_rng(0).shuffle(items)
    assert list(map(int, items)) == default_rng(0).permutation(20).tolist() != list(range(20))
    assert sorted(map(int, items)) == list(range(20))


def test_out():
    x = xp.zeros((3, 2))
    column = x[:, 1]
    assert default_rng(0).random(out=column) is column
    assert x.T.tolist() == [[0, 0, 0], upcoming(default_rng(0))]
    before = x.to_numpy()
    assert default_rng(0).permuted(x, axis=0, out=x) is x
    np.testing.assert_array_equal(np.sort(x.to_numpy(), axis=0), np.sort(before, axis=0))


def test_a_refused_write_draws_nothing():
    rng, read_only = default_rng(0), xp.broadcast_to(xp.zeros(1), (3,))
    for error, call in [
        (ValueError, lambda: rng.shuffle(read_only)),
        (ValueError, lambda: rng.random(out=read_only)),
        (ValueError, lambda: rng.random(2, out=xp.zeros(3))),
        (TypeError, lambda: rng.random(out=xp.zeros(3, dtype=xp.int32))),
        (ValueError, lambda: rng.permuted(xp.zeros(2), out=xp.zeros(3))),
    ]:
        with pytest.raises(error):
            call()
    assert upcoming(rng) == upcoming(default_rng(0))


@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_integers_reach_both_ends_of_a_dtype(dtype):
    rng, info = default_rng(0), np.iinfo(dtype)
    for low, high in (info.min, info.min + 1), (info.max - 1, info.max):
        sample = rng.integers(low, high + 1, 60, dtype)
        assert (sample.dtype, set(sample.tolist())) == (dtype, {low, high})
    whole = rng.integers(info.min, info.max + 1, 60, dtype).tolist()
    assert max(whole) - min(whole) > 0.8 * (info.max - info.min)


def test_bytes():
    drawn = default_rng(0).bytes(50)
    assert (type(drawn), len(drawn)) == (bytes, 50)
    assert len(set(drawn)) > 35


def test_uniform_never_rounds_up_to_its_end():
    with jax.enable_x64(False):
        assert set(default_rng(0).uniform(2**23, 2**23 + 2, 60).tolist()) == {2**23, 2**23 + 1}


def test_both_precisions_give_the_same_but_for_rounding():
    def draws():
        rng = default_rng(0)
        return [rng.random(9).tolist(), rng.integers(-5, 99, 9).tolist(), rng.choice(3, 9, p=[0.2, 0.3, 0.5]).tolist()]

    with jax.enable_x64(False):
        narrow = draws()
    np.testing.assert_allclose(narrow, draws(), atol=1e-6)


def test_a_changing_size_or_bound_does_not_compile():
    rng = default_rng(0)

    def draw(n):
        rng.normal(np.arange(n), n, (2, n))
        rng.integers(-n, n, n)
        rng.choice(n, n // 2, replace=False)
        rng.choice(n, n, p=np.full(n, 1 / n))
        rng.shuffle(xp.arange(n))

    draw(2)
    with count_compilations() as compilations:
        for n in range(3, 32):
            draw(n)
    assert compilations.count == 0


def test_weights_of_a_changing_length_share_kernels_off_the_host():
    def draw(n):
        return default_rng(n).choice(n, 3, p=np.full(n, 1 / n)).tolist()

    with xp.always_compile():
        draw(9)
        with count_compilations() as compilations:
            drawn = [draw(n) for n in range(10, 20)]
    assert compilations.count == 0
    assert drawn == [draw(n) for n in range(10, 20)]


def test_large_sizes_share_kernels_and_padding_changes_no_number():
    longest = default_rng(0).random(2**17).to_numpy()
    with count_compilations() as compilations:
        for n in range(35_000, 35_020):
            assert_same(default_rng(0).random((2, n)), longest[: 2 * n].reshape(2, n))
    assert compilations.count <= 4


def test_a_pinned_argument_does_not_pin_later_draws():
    rng, x = default_rng(0), xp.asarray(1.0, device=jax.devices()[-1])
    xp.jit(lambda rng, x: x + rng.random())(rng, x)
    alone = default_rng(0)
    alone.random()
    later = rng.random(3)
    assert (later.device, later.tolist()) == (jax.devices()[0], upcoming(alone))
