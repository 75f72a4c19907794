"""The demo: clean, augment and classify scikit-learn's handwritten digits, with one code for NumPy and stridex.

The data are the UCI "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak.
"""

import os
import time

os.environ["SCIPY_ARRAY_API"] = "1"  # must be set before SciPy is imported

import numpy as np
import sklearn
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

import stridex as xp

SAMPLES = 100_000


def augment(ns, images, picks, shifted, rows, columns):
    """Resample the images, then disturb them in place."""
    batch = images[picks]  # a gather
    batch[batch < 3] = 0  # a mask: drop faint ink
    inner = batch[:, 1:-1, 1:-1]  # a view ...
    inner[ns.arange(len(picks)), rows, columns] = 16  # ... and a scatter through it: one speck each
    batch[shifted, :, 1:] = batch[shifted, :, :-1]  # move some a pixel to the right
    batch.mT[:, 0] = 0  # clear the left column, through a transpose
    return batch


def timed(job):
    job()  # the first call compiles
    times = []
    for _ in range(5):
        start = time.perf_counter()
        result = job()
        if isinstance(result, xp.Array):
            result.block_until_ready()
        times.append(time.perf_counter() - start)
    return result, min(times) * 1e3


def classify(features, labels):
    model = make_pipeline(PCA(n_components=30, svd_solver="full"), LinearDiscriminantAnalysis())
    with sklearn.config_context(array_api_dispatch=True):
        return model.fit(features[::2], labels[::2]).predict(features[1::2])


def main(samples=SAMPLES):
    digits, rng = load_digits(), np.random.default_rng(0)
    host = (
        digits.images.astype(np.float32),
        rng.integers(len(digits.images), size=samples, dtype=np.int32),
        rng.permutation(samples)[: samples // 4].astype(np.int32),
        *rng.integers(6, size=(2, samples), dtype=np.int32),
    )
    ours = [xp.asarray(array) for array in host]
    jitted = xp.jit(augment, static_argnums=0)

    print(f"Augmenting {samples:,} digits")
    expected, baseline = timed(lambda: augment(np, *host))
    print(f"  NumPy            {baseline:7.1f} ms")
    for name, function in (("stridex, eager", augment), ("stridex.jit", jitted)):
        result, elapsed = timed(lambda function=function: function(xp, *ours))
        np.testing.assert_array_equal(result, expected)
        print(f"  {name:16} {elapsed:7.1f} ms   {baseline / elapsed:.1f}x NumPy's speed, same values")

    print("\nHow the speck is written, batch[:, 1:-1, 1:-1][i, rows, columns]:")
    print(xp.explain(result[:, 1:-1, 1:-1], (xp.arange(samples), *ours[3:])))

    predicted = classify(xp.asarray(digits.data), xp.asarray(digits.target))
    np.testing.assert_array_equal(predicted, classify(digits.data, digits.target))
    accuracy = np.mean(predicted.to_numpy() == digits.target[1::2])
    print(f"\nscikit-learn's PCA and LDA on stridex arrays: accuracy {accuracy:.3f}, same predictions as on NumPy")


if __name__ == "__main__":
    main()
