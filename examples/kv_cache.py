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
    keys, values = cache[:, :, : position + 1]
    return attention(keys, values, query)


def attention(keys, values, query):
    scores = (keys @ query[..., None])[..., 0]
    weights = xp.exp(scores - xp.max(scores, axis=-1, keepdims=True))
    return (weights[..., None, :] @ values)[..., 0, :] / xp.sum(weights, axis=-1, keepdims=True)


@xp.jit
def decode(cache, tokens):
    """Each of `tokens`, in turn, is appended as key and value, and attends to those so far."""
    outputs = xp.zeros_like(tokens)
    for t, token in enumerate(tokens):
        outputs[t] = attend(cache, t, token, token, token)
    return outputs


def main():
    cache = xp.zeros((2, 4, 128, 16))
    for position in range(10):
        token = xp.full((4, 16), position / 10)
        output = attend(cache, position, token, token, token)
    print(f"after ten steps the first head gives {output[0, 0]:.3f}")


if __name__ == "__main__":
    main()
