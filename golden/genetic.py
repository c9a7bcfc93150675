"""A genetic trainer for networks of threshold units, which have no gradient to follow."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pocketron.golden.dataset import Dataset
from pocketron.golden.errors import InputError
from pocketron.golden.inference import NO_LABEL, activate, decisions
from pocketron.golden.learning import Learning
from pocketron.golden.model import Activation, Layer
from pocketron.golden.numbers import Ints, Span
from pocketron.golden.operands import learning_rows
from pocketron.golden.picker import COST_BITS
from pocketron.golden.settings import Training

POPULATION = 64
WEIGHT_BITS = 4
MAX_WEIGHT_BITS, MAX_WEIGHTS = 16, 1 << 16
_ELITE, _TOURNAMENT = 2, 6
_CROSSED, _TWINNED = 0.25, 0.2  # shares of the children
_MUTATIONS, _CLEARED = 1.0, 0.1  # for each child, and the share of them that make a weight zero
_LEAST_PATIENCE, _PATIENCE_PER_WEIGHT = 200, 4  # generations
_BUDGET_PRODUCTS, _LEAST_STEPS, _MOST_STEPS = 1 << 34, 2_000, 300_000
_MOST_DEFAULT_UNITS = 8
_BLOCK_VALUES = 1 << 17


@dataclass(frozen=True)
class Generation:
    """The best network so far, and what it has taken to find. A step scores one network."""

    genes: Ints
    correct: int
    cost: int
    steps: int = 0
    updates: int = 0  # generations that improved on the best
    restarts: int = 0


class _Scores(NamedTuple):
    """An entry for each network."""

    correct: Ints
    merit: Ints  # the worth of the rows that it gets right
    shared_merit: Ints  # the same, if all the networks that get a row right share its worth


class Evolution:
    """A population is `genes[network, gene]`: each layer's neurons in turn, each with its bias first."""

    def __init__(self, data: Dataset, settings: Training, neurons: int, activation: Activation) -> None:
        self.hidden = settings.hidden or (min(2 * data.inputs.count, _MOST_DEFAULT_UNITS),)
        self.weight_bits = settings.weight_bits or WEIGHT_BITS
        self._shapes = [(size, 1 + fed) for fed, size in pairwise((data.inputs.count, *self.hidden, neurons))]
        self._size = sum(size * weights for size, weights in self._shapes)
        _check(data, settings, activation, self._size)
        affordable = min(max(_BUDGET_PRODUCTS // (data.rows * self._size), _LEAST_STEPS), _MOST_STEPS)
        self.budget = affordable if settings.steps is None else settings.steps
        self._seed, self._activation, self._span = settings.seed, activation, Span.of_signed(self.weight_bits)
        self._first = Learning.from_zero(data.inputs, self.hidden[0], "bipolar", self.weight_bits, None)
        self._u = learning_rows(self._first, data.x, self._first.input_span.signed_bits <= 16)
        # Products of floats are far quicker than those of integers, and exact while the sums are narrow.
        bits = max(self._first.sum_span.signed_bits, self.weight_bits + max(self.hidden).bit_length())
        self._number = np.float32 if bits <= 24 else np.float64 if bits <= 53 else np.int64
        self._targets, self._worth = data.targets, _row_worth(data.targets, settings.balance)
        self._input_bits = np.array([port.bits for port in data.inputs.ports])

    def generations(self) -> Iterator[Generation]:
        """The whole run, from a network of zeros. The same arguments always give the same generations."""
        random = np.random.default_rng(self._seed)
        patience = max(_LEAST_PATIENCE, _PATIENCE_PER_WEIGHT * self._size)
        genes: Ints = np.zeros((1, self._size), np.int64)
        scores = self._scores(genes)
        yield (best := Generation(genes[0], int(scores.correct[0]), 0))
        record, genes = (scores.merit[0], 0), self._founders(random)
        leading, idle = (-1, 0), 0  # the best of this population, and for how long it has been that
        while best.steps < self.budget:
            genes = genes[: self.budget - best.steps]
            scores, costs = self._scores(genes), self.costs(genes)
            by_fitness = np.lexsort((costs, -scores.merit))
            top = by_fitness[0]
            if (fitness := (scores.merit[top], -costs[top])) > record:
                found = Generation(genes[top], int(scores.correct[top]), int(costs[top]))
                record = fitness
                best = replace(found, steps=best.steps, updates=best.updates + 1, restarts=best.restarts)
            yield (best := replace(best, steps=best.steps + len(genes)))

            # Until every row is right, breeding for cost or for the same rows would wipe out variety.
            solved = scores.correct[top] == len(self._u)
            ranked = by_fitness if solved else np.argsort(-scores.shared_merit, kind="stable")
            standing = fitness if solved else (fitness[0], 0)
            leading, idle = standing, 0 if standing > leading else idle + 1
            if idle < patience:
                genes = np.vstack([genes[by_fitness[:_ELITE]], self._children(genes[ranked], random)])
            elif solved:
                return
            else:
                genes, leading = self._founders(random), (-1, 0)
                best = replace(best, restarts=best.restarts + 1)

    def layers(self, genes: Ints) -> tuple[Layer, ...]:
        """One network on port values, with no weights in the units that nothing reads."""
        first, *others = (tuple(map(tuple, matrix[0].tolist())) for matrix in self._pruned(genes[None]))
        activations: list[Activation] = ["bipolar" for _ in others[1:]]
        activations.append(self._activation)
        later = (
            Layer(weights=tuple(row[1:] for row in rows), bias=tuple(row[0] for row in rows), activation=name)
            for rows, name in zip(others, activations, strict=True)
        )
        return (self._first.layer(first), *later)

    def costs(self, genes: Ints) -> Ints:
        """The bits that each network's adders take in: an input's width for each signed digit of a weight."""
        total = np.zeros(len(genes), np.int64)
        for depth, matrix in enumerate(self._pruned(genes)):
            sizes = np.abs(matrix[:, :, 1:])
            digits = np.bitwise_count(sizes ^ 3 * sizes).astype(np.int64)  # of the non-adjacent form
            total += (digits if depth else digits * self._input_bits).sum(axis=(1, 2))
        return total

    def _matrices(self, genes: Ints) -> list[Ints]:
        """Views `[network, neuron, weight]`, one for each layer."""
        matrices, first = [], 0
        for size, weights in self._shapes:
            matrices.append(genes[:, first : first + size * weights].reshape(len(genes), size, weights))
            first += size * weights
        return matrices

    def _pruned(self, genes: Ints) -> list[Ints]:
        matrices = self._matrices(genes)
        for depth in reversed(range(len(self.hidden))):
            matrices[depth] = matrices[depth] * np.expand_dims(matrices[depth + 1][:, :, 1:].any(axis=1), 2)
        return matrices

    def _scores(self, genes: Ints) -> _Scores:
        first, *others = self._matrices(genes.astype(self._number))
        totals = np.zeros((3, len(genes)), np.int64)
        block = max(_BLOCK_VALUES // (len(genes) * max(size for size, _ in self._shapes)), 16)
        for start in range(0, len(self._u), block):
            rows = slice(start, start + block)
            u, targets = self._u[rows].astype(self._number), self._targets[rows]
            sums = np.matmul(first.reshape(-1, u.shape[1]), u.T).reshape(len(genes), -1, len(u))
            for matrix in others:  # w . (2 on - 1) + bias
                weights, on = matrix[:, :, 1:], (sums >= 0).astype(self._number)
                sums = 2 * weights @ on + (matrix[:, :, :1] - weights.sum(axis=2, keepdims=True))
            by_row = sums.transpose(0, 2, 1).reshape(-1, sums.shape[1])
            answers = decisions(self._activation, activate(self._activation, by_row))
            right = ((answers.reshape(len(genes), len(u), -1) == targets) | (targets == NO_LABEL)).all(axis=2)
            worth = self._worth[rows]
            totals[0] += right.sum(axis=1)
            totals[1] += right @ worth
            totals[2] += right @ (worth // np.maximum(right.sum(axis=0), 1))
        return _Scores(*totals)

    def _founders(self, random: np.random.Generator) -> Ints:
        reach = max(self._span.high // 4, 1)
        return random.integers(-reach, reach + 1, (POPULATION, self._size))

    def _children(self, ranked: Ints, random: np.random.Generator) -> Ints:
        count = POPULATION - _ELITE
        mothers, fathers = ranked[random.integers(len(ranked), size=(_TOURNAMENT, 2, count)).min(axis=0)]
        # A hidden unit passes on whole, with the weights that read it.
        crossed = random.random((count, 1)) < _CROSSED
        layers = zip(self._matrices(mothers), self._matrices(fathers), strict=True)
        for (mother, father), (next_mother, next_father) in pairwise(layers):
            units = (random.random(mother.shape[:2]) < 0.5) & crossed
            np.copyto(mother, father, where=units[:, :, None])
            np.copyto(next_mother[:, :, 1:], next_father[:, :, 1:], where=units[:, None, :])
        for matrix in self._matrices(mothers)[:-1]:  # a twin unit is one mutation from a parallel plane
            twinned = np.flatnonzero(random.random(count) < _TWINNED)
            source, twin = random.integers(matrix.shape[1], size=(2, len(twinned)))
            matrix[twinned, twin] = matrix[twinned, source]
            matrix[twinned, twin, 0] = random.integers(self._span.low, self._span.high + 1, len(twinned))
        mutated = np.repeat(np.arange(count), random.poisson(_MUTATIONS, count))
        places = mutated, random.integers(self._size, size=len(mutated))
        moves = random.geometric(min(4 / self._span.high, 0.6), len(mutated))
        moved = mothers[places] + np.where(random.random(len(mutated)) < 0.5, moves, -moves)
        mothers[places] = moved.clip(self._span.low, self._span.high) * (random.random(len(moved)) > _CLEARED)
        return mothers


def _check(data: Dataset, settings: Training, activation: Activation, weights: int) -> None:
    if settings.rate:
        raise InputError("the genetic rule has no learning rate, so it takes no --rate")
    if (settings.weight_bits or WEIGHT_BITS) > MAX_WEIGHT_BITS:
        raise InputError(f"the genetic rule takes up to {MAX_WEIGHT_BITS} --weight-bits")
    if weights > MAX_WEIGHTS:
        raise InputError(
            f"{data.name}: {weights:,} weights are past the genetic rule's limit of {MAX_WEIGHTS:,}; "
            "use a smaller --hidden, or --rule backprop"
        )
    if activation not in ("sign", "step", "bipolar", "argmax"):
        raise InputError(f"the genetic rule needs a last layer that decides, not {activation}")
    if not (data.targets >= 0).any():
        raise InputError("there is nothing to learn: no row has a target")
    if settings.balance:
        settings.check_outputs(len(data.outputs))


def _row_worth(targets: Ints, balance: bool) -> Ints:
    if not balance:
        return np.full(len(targets), 1 << COST_BITS)
    classes = targets[:, 0] - NO_LABEL
    return (1 << COST_BITS) // np.bincount(classes)[classes]
