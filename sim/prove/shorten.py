"""Restating a wide sum over the few late signals of a circuit that computes it.

Whole multiples of exact identities are subtracted from the sum, so its value cannot change. Floating
point only chooses the multiples: a bad choice gives a long form, never a wrong one.
"""

from math import gcd

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from pocketron.sim.prove import forms
from pocketron.sim.prove.budget import Deadline
from pocketron.sim.prove.forms import ONE, Form

_LEAF_COST = 8.0  # leaving a leaf in the form is worse than leaving a late signal
_END_COST = 1e-4
_TRUSTED_BITS = 30


class Shortener:
    def __init__(self, identities: list[Form], leaves: set[int], inner: set[int], deadline: Deadline) -> None:
        self._identities, self._deadline = identities, deadline
        rows: dict[int, dict[int, int]] = {}
        for column, identity in enumerate(identities):
            for node, weight in identity.items():
                rows.setdefault(node, {})[column] = weight
        rows.pop(0, None)
        self._leaves = [node for node in rows if node in leaves]
        self._scales = [max(map(abs, rows[node].values())) for node in self._leaves]
        # Inner signals that stand in the same proportions vanish together, so they share a row.
        others: dict[tuple[tuple[int, float], ...], float] = {}
        for node, row in rows.items():
            if node not in leaves:
                key = _proportions(row, max(row.values(), key=abs))
                others[key] = others.get(key, 0) + (1 if node in inner else _END_COST)
        outer = [
            _proportions(rows[node], scale) for node, scale in zip(self._leaves, self._scales, strict=True)
        ]
        self._costs = np.array([_LEAF_COST] * len(outer) + list(others.values()))
        self._matrix = sparse.lil_array((len(identities), len(self._costs)))
        for index, entries in enumerate([*outer, *others]):
            for column, share in entries:
                self._matrix[column, index] = share

    def shortened(self, form: Form) -> Form:
        """An equal form with as few terms as could be found."""
        wanted = np.zeros(len(self._costs))
        wanted[: len(self._leaves)] = [
            form.get(node, 0) / scale for node, scale in zip(self._leaves, self._scales, strict=True)
        ]
        if not wanted.any():
            return form
        size = np.median(np.abs(wanted[wanted != 0]))
        self._deadline.check()
        # Least absolute errors leave most rows exactly met. This is that problem's dual, which is smaller.
        fit = linprog(
            -wanted / size,
            A_eq=self._matrix.tocsr(),
            b_eq=np.zeros(len(self._identities)),
            bounds=np.column_stack([-self._costs, self._costs]),
            options={"time_limit": max(self._deadline.remaining(), 1e-3)},
        )
        if not fit.success:
            return form
        common = gcd(*(weight // ONE for node, weight in form.items() if node))
        multiples = _rounded(fit.eqlin.marginals * size, common // (common & -common))
        parts = [
            (identity, multiple)
            for identity, multiple in zip(self._identities, multiples, strict=True)
            if multiple
        ]
        return forms.combined([(form, 1), *parts])


def _proportions(row: dict[int, int], scale: int) -> tuple[tuple[int, float], ...]:
    return tuple((column, weight / scale) for column, weight in row.items())


def _rounded(values: np.ndarray, odd_factor: int) -> list[int]:
    """Whole numbers; where they are too long for a float, short multiples of the weights' common factor."""
    shift = int(np.abs(values).max()).bit_length() - _TRUSTED_BITS
    step = 1 if shift <= 0 else odd_factor << max(shift - odd_factor.bit_length(), 0)
    return [round(value / step) * step for value in values.tolist()]
