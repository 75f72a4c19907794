"""Attention over a key-value cache that each step extends by one row, in place."""

import stridex as xp


@xp.jit
def append(cache, position, key, value):
    """`cache` is (2, heads, length, width); `key` and `value` are (heads, width)."""
    cache[0, :, position] = key
    cache[1, :, position] = value


@xp.jit
def attend(cache, position, key, value, query):
    append(cache, position, key, value)
    scores = xp.sum(cache[0] * query[:, None], axis=-1)
    scores[:, xp.arange(cache.shape[2]) > position] = -xp.inf
    weights = xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))
    return xp.sum(weights[..., None] * cache[1], axis=1) / xp.sum(weights, axis=-1, keepdims=True)


def main():
    cache = xp.zeros((2, 4, 128, 16))
    for position in range(10):
        token = xp.full((4, 16), position / 10)
        output = attend(cache, position, token, token, token)
    print(f"after ten steps the first head gives {output[0, 0]:.3f}")


if __name__ == "__main__":
    main()
