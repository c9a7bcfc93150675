"""The pass that adds words once where several digits of the weights would each add them."""

from dataclasses import replace

import numpy as np

from pocketron.hw.compiler.buckets import fill_buckets
from pocketron.hw.compiler.builder import Style
from pocketron.hw.compiler.network import Sums, rows_of, weight_matrix
from pocketron.hw.compiler.pairs import PairSearch
from pocketron.hw.compiler.triples import TripleSearch

SEARCHED_WEIGHTS = 8192
_BLOCK_WEIGHTS = 2048  # partners are sought within blocks, so that time grows in step with the layer
_FEWEST_WORDS, _MOST_WORDS = 16, 128


def share_adders(layer: Sums, style: Style) -> Sums:
    matrix = weight_matrix(layer)
    if matrix is None:
        return layer
    if np.count_nonzero(matrix) > SEARCHED_WEIGHTS:
        return fill_buckets(layer, matrix)
    shared, bias, added = list(layer.shared), list(layer.bias), []
    size = min(max(_BLOCK_WEIGHTS // len(layer.rows), _FEWEST_WORDS), _MOST_WORDS)
    for kind in (PairSearch, TripleSearch):
        words = [int(word) for word in np.flatnonzero(matrix.any(axis=1))]
        words = [word for word in words if (layer.widths[word] == 1) == (kind is TripleSearch)]
        if len(words) > size:
            words.sort(key=lambda word: abs(matrix[word, 0]))  # alike weights share the most
        blocks = -(-len(words) // size)
        for index in range(blocks):
            block = words[len(words) * index // blocks : len(words) * (index + 1) // blocks]
            search = kind(matrix[block], [layer.fields[word].top for word in block], style)
            search.run()
            first = len(layer.fields) + len(shared)
            names = [*block, *range(first, first + len(search.shared))]
            for made in search.shared:
                shared.append(replace(made, parts=tuple(replace(p, word=names[p.word]) for p in made.parts)))
            bias = [old + change for old, change in zip(bias, search.bias, strict=True)]
            matrix[block] = search.weights[: len(block)]
            added.append(search.weights[len(block) : len(names)])
    return replace(layer, shared=tuple(shared), rows=rows_of(np.vstack([matrix, *added])), bias=tuple(bias))
