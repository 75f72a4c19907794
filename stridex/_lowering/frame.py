"""Frames: reshapes of a storage, free in XLA, in which each view axis walks one frame axis."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from stridex._core.layout import Shape, contiguous


class Frame(NamedTuple):
    """A view's geometry in a frame, apart from where it starts. Its corner is its lowest storage position."""

    shape: Shape
    axes: tuple[int | None, ...]  # the frame axis that each view axis walks; None if it never moves
    steps: Shape  # how far it moves there, with its sign
    slack: Shape  # the highest start, along each frame axis, from which the view still fits

    @property
    def pitches(self) -> Shape:
        return contiguous(self.shape).strides


def candidate_frames(storage: Shape, shape: Shape, strides: Shape, *, sharded: bool) -> list[Frame]:
    """The frames that can hold the view, best first. Which of them do depends on its corner; the last always does."""
    size = math.prod(storage)
    moving = sorted({abs(stride) for length, stride in zip(shape, strides, strict=True) if length > 1} - {0})[::-1]
    refined = tuple(
        part
        for length, pitch in zip(storage, contiguous(storage).strides, strict=True)
        for part in _split(length, [s // pitch for s in moving if s % pitch == 0 and s < pitch * length])
    )
    regrouped = _split(size, moving)
    # Only the storage's own shape is sure to keep its sharding.
    shapes = (storage, refined, regrouped) if sharded else (refined, regrouped, storage)
    frames = (_walk(frame_shape, shape, strides) for frame_shape in dict.fromkeys((*shapes, (size,))))
    return [frame for frame in frames if frame is not None]


def _split(length: int, steps: list[int]) -> Shape:
    """Split an axis so that as many as possible of `steps`, largest first, become 1: (12, [4]) -> (3, 4)."""
    pitches = [length]
    for step in steps:
        pitches.append(math.gcd(pitches[-1], step))
    return tuple(outer // inner for outer, inner in pairwise((*pitches, 1)) if outer > inner)


def _walk(frame_shape: Shape, shape: Shape, strides: Shape) -> Frame | None:
    pitches = contiguous(frame_shape).strides
    slack = [length - 1 for length in frame_shape]
    axes: list[int | None] = []
    steps = []
    for length, stride in zip(shape, strides, strict=True):
        if length == 1 or stride == 0:
            axes.append(None)
            steps.append(0)
            continue
        axis = next(k for k, pitch in enumerate(pitches) if frame_shape[k] > 1 and stride % pitch == 0)
        axes.append(axis)
        steps.append(stride // pitches[axis])
        slack[axis] -= abs(steps[-1]) * (length - 1)
    if any(room < 0 for room in slack):
        return None
    return Frame(frame_shape, tuple(axes), tuple(steps), tuple(slack))


def corner_limits(frame: Frame) -> Iterator[tuple[int, int, int]]:
    """A corner fits when `corner // pitch % length <= slack` for each of these triples."""
    for pitch, length, slack in list(zip(frame.pitches, frame.shape, frame.slack, strict=True))[1:]:
        if slack < length - 1:
            yield pitch, length, slack
