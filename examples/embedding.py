"""An embedding table trained with `grad`: each step touches only the rows of its batch."""

import jax

import stridex as xp


def loss(vectors, targets):
    return xp.mean((vectors - targets) ** 2).to_jax()  # grad wants a plain JAX scalar


@xp.jit
def train(table, tokens, targets, rate):
    value, gradient = jax.value_and_grad(loss)(table[tokens], targets)
    xp.index_add_(table, tokens, -rate * gradient, axis=0)  # a repeated token gets each of its updates
    return value


def main():
    table = xp.zeros((1000, 8))
    tokens, targets = xp.asarray([3, 14, 3, 159]), xp.ones((4, 8))
    losses = [train(table, tokens, targets, 4.0) for _ in range(20)]
    print(f"loss {losses[0]:.3f} -> {losses[-1]:.6f}")


if __name__ == "__main__":
    main()
