"""The greedy pass of a perceptron tagger."""

import numpy as np

from stylo_spark.kernels.compiled import F64, I32, I64, U8, compiled


@compiled
def choose_tags(
    tokens: I32, places: I64, features: tuple[I32, I32, I32, I32, I64], weights: F64, scores: F64, tags: U8
) -> None:
    """Tags the tokens at these places in turn. Each feature is a row of `weights`; `scores` is room for one.

    Reference:
        own, by_history, after_tag, around, offsets = features
        for at in places:
            token, previous, earlier = tokens[at], tags[at - 1], tags[at - 2]
            rows = [*own[token, :-1], *by_history[previous, earlier], own[token, -1]]
            rows += [after_tag[token, previous], *around[tokens[at + offsets], range(len(offsets))]]
            scores[:] = sum(weights[rows])
            tags[at] = scores.argmax()
    """
    own, by_history, after_tag, around, offsets = features
    for at in places:
        token, previous = tokens[at], tags[at - 1]
        scores[:] = 0
        for i in range(own.shape[1] - 1):
            _add(weights, own[token, i], scores)
        for i in range(by_history.shape[2]):
            _add(weights, by_history[previous, tags[at - 2], i], scores)
        _add(weights, own[token, -1], scores)
        _add(weights, after_tag[token, previous], scores)
        for i in range(len(offsets)):
            _add(weights, around[tokens[at + offsets[i]], i], scores)
        tags[at] = np.argmax(scores)


@compiled
def _add(weights: F64, row: int, scores: F64) -> None:
    for tag in range(len(scores)):
        scores[tag] += weights[np.uint32(row), tag]
