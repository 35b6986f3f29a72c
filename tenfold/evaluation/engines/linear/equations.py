"""Each fold's normal equations from sums of products, and their solution with an error bound."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tenfold.evaluation.core.arrays import Bools, Floats
from tenfold.evaluation.engines.linear.augmented import ONE, TARGET, AugmentedMatrix
from tenfold.evaluation.engines.shortcuts.blocks import FoldRows
from tenfold.evaluation.engines.shortcuts.moments import ColumnMoments, Scaling
from tenfold.evaluation.engines.shortcuts.rounding import EPSILON, ROUNDING, reliable_values

MOST_COLUMNS = 2_000
CLEARANCE = 100
"""How far above its own error an eigenvalue must be before we divide by it."""
REFINEMENTS = 4
"""The eigenvalues of unscaled columns are rough, but each round leaves under 1% of the error."""


@dataclass(frozen=True)
class Penalty:
    alpha: float
    cutoff: float | None = None
    """LinearRegression drops each direction whose eigenvalue is under this share of the largest."""


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The eigendecomposition of each fold's Gram matrix, which serves every penalty."""

    values: Floats
    vectors: Floats
    noise: Floats
    """How far each eigenvalue may be from the one that a refit works with."""

    @classmethod
    def of(cls, gram: Floats, magnitude: Floats, offset: Floats, rows: Floats) -> Self:
        """Entry i, j of `gram` was rounded relative to `magnitude[i] * magnitude[j]`."""
        finite = np.all(np.isfinite(gram), axis=(1, 2))
        values, vectors = np.linalg.eigh(np.where(finite[:, None, None], gram, 0.0))
        summed = np.linalg.norm(magnitude, axis=1) * magnitude.max(axis=1)
        # A refit centres with a rounded mean, which leaves a faint extra direction in the data.
        off_centre = (rows * EPSILON * np.linalg.norm(offset, axis=1)) ** 2
        noise = ROUNDING * (summed + values[:, -1]) + off_centre
        return cls(values, vectors, np.where(finite, noise, np.inf)[:, None])

    def inverses(self, penalty: Penalty) -> tuple[Floats, Floats]:
        """The inverse of each penalised eigenvalue, or 0 if it is dropped; and each fold's margin.

        The margin is the factor by which eigenvalues could be out, while a refit would still keep
        and drop the same directions. Under 1, we cannot tell what it would do.
        """
        shifted = self.values + penalty.alpha
        if penalty.cutoff is None:
            return 1 / shifted, (shifted / (CLEARANCE * self.noise))[:, 0]
        cutoff = penalty.cutoff * self.values[:, -1:]
        kept = self.values > cutoff
        above = self.values / np.maximum(CLEARANCE * self.noise, 2 * cutoff)
        below = cutoff / (2 * (abs(self.values) + self.noise))
        margin = np.where(kept, above, below).min(axis=1) * kept[:, -1]
        return np.where(kept, 1 / shifted, 0.0), margin


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """Each fold's normal equations. The first axis is the fold; units are the estimator's."""

    table: AugmentedMatrix
    train: Floats
    """As `AugmentedMatrix.products` gives them."""
    summed: Floats
    """The sums that `train` was subtracted from, or else `train`: these set its rounding error."""
    medians: Floats

    @classmethod
    def of_products(cls, table: AugmentedMatrix, products: Floats) -> Self:
        """For one set of rows, which has no missing values."""
        return cls(table, products, products, np.empty((1, 0)))

    @cached_property
    def scaling(self) -> Scaling:
        plain, table = self._plain, self.table
        squares = np.diagonal(plain, axis1=1, axis2=2)[:, :TARGET]
        error = ROUNDING * self._roots(self.summed[0])[:, :TARGET] ** 2
        sums = plain[:, ONE, :TARGET]
        moments = ColumnMoments.of(self.rows, table.origin[:-1], sums, squares, error)
        return Scaling.of(table.design, moments)

    @property
    def rows(self) -> Floats:
        return self.train[0, :, ONE, ONE:]

    @property
    def weight(self) -> Floats:
        return self.train[-1, :, ONE, ONE:]

    @cached_property
    def units(self) -> Floats:
        """The factor of each column, and then the target's."""
        return np.column_stack([self.scaling.factor, np.ones(len(self.medians))])

    @cached_property
    def centre(self) -> Floats:
        """The means, from the origin, that the estimator takes from the columns and the target."""
        means: Floats = self._weighted[:, ONE, :ONE] / self.weight
        return means * self.table.has_intercept

    @cached_property
    def products(self) -> Floats:
        """The Gram matrix of the centred columns and, last, the target."""
        return self._centred(self._weighted)

    @cached_property
    def magnitude(self) -> Floats:
        """Entry i, j of `products` was rounded relative to the product of these for i and j."""
        roots = self._roots(self.summed[-1])
        return self._mixed((roots[:, :ONE] + abs(self.centre) * roots[:, ONE:]) * self.units)

    @cached_property
    def offset(self) -> Floats:
        """The means of the columns and the target that a refit is given, which set its rounding."""
        means = self.table.origin + self.centre
        means[:, :-1] -= self.scaling.shift
        return self._mixed(abs(means) * self.units)

    @cached_property
    def spectrum(self) -> Spectrum:
        gram, counted = self.products[:, :-1, :-1], np.sqrt(self.rows * self.weight)[:, 0]
        return Spectrum.of(gram, self.magnitude[:, :-1], self.offset[:, :-1], counted)

    @property
    def target_spread(self) -> Floats:
        sums = self._weighted[:, TARGET] / self.weight
        spread: Floats = np.sqrt(sums[:, TARGET] - sums[:, ONE] ** 2)
        return spread

    def rounding(self, slopes: Floats) -> tuple[Floats, Floats]:
        """For slopes by fold and model: the error of the equations, and of a refit's last sum."""

        def size(sizes: Floats) -> Floats:
            squared: Floats = (slopes**2 @ sizes[:, :-1, None] ** 2)[..., 0]
            return ROUNDING * (np.sqrt(squared) + sizes[:, -1:])

        return size(self.magnitude), size(self.offset)

    @property
    def mean_sensitivity(self) -> Floats:
        """How far an error in the equations moves the intercept."""
        return np.sqrt(self.summed[-1, :, ONE, ONE:]) / self.weight

    def second_moments(self, products: Floats) -> Floats:
        """The mean products of some rows' centred columns, given their plain products."""
        moments: Floats = self._centred(self._filled(products)) / products[:, ONE:, ONE:]
        return moments[:, :-1, :-1]

    def coefficients(self, slopes: Floats) -> Floats:
        """For each fold, model and term of the table."""
        slopes = slopes * self.scaling.factor[:, None]
        imputed = self.table.design.imputed
        for_flags = slopes[..., imputed] * self._from_origin[:, None]
        intercept = self.centre[:, -1:, None] - slopes @ self.centre[:, :-1, None]
        return np.concatenate([slopes, for_flags, np.zeros_like(intercept), intercept], axis=2)

    @cached_property
    def _plain(self) -> Floats:
        return self._filled(self.train[0])

    @cached_property
    def _weighted(self) -> Floats:
        return self._plain if len(self.train) == 1 else self._filled(self.train[-1])

    @cached_property
    def _from_origin(self) -> Floats:
        return self.medians - self.table.origin[self.table.design.imputed]

    def _filled(self, products: Floats) -> Floats:
        """Merge each missing flag into its column: imputed, it is itself plus median times flag."""
        design = self.table.design
        if not len(design.imputed):
            return products
        kept = np.r_[: design.width, TARGET, ONE]
        for _ in range(2):
            flags = products[:, design.width : TARGET]
            products = products[:, kept]
            products[:, design.imputed] += flags * self._from_origin[..., None]
            products = products.transpose(0, 2, 1)
        return products

    def _roots(self, products: Floats) -> Floats:
        design = self.table.design
        roots = np.sqrt(np.diagonal(products, axis1=1, axis2=2))
        filled = np.tile(
            roots[:, np.r_[: design.width, TARGET, ONE]], (len(self.medians) // len(roots), 1)
        )
        filled[:, design.imputed] += roots[:, design.width : TARGET] * abs(self._from_origin)
        return filled

    def _centred(self, products: Floats) -> Floats:
        halfway = products[:, ONE, :ONE] - products[:, ONE, ONE:] * self.centre / 2
        crossed = self.centre[:, :, None] * halfway[:, None]
        centred: Floats = products[:, :ONE, :ONE] - (crossed + crossed.transpose(0, 2, 1))
        return centred * (self.units[:, :, None] * self.units[:, None])

    def _mixed(self, sizes: Floats) -> Floats:
        """With no more rows than columns, a refit's solver mixes the columns and their errors."""
        columns = sizes[:, :-1]
        wide = self.rows <= columns.shape[1]
        columns[:] = np.where(wide, columns.max(axis=1, keepdims=True), columns)
        return sizes


@dataclass(frozen=True, eq=False)
class Solution(ABC):
    """The axes are the fold, the penalty, and the column or the eigenvector."""

    equations: NormalEquations
    slopes: Floats
    reliable: Bools
    warnings: Sequence[Sequence[Sequence[str]]]
    """By penalty and fold; or empty."""

    @abstractmethod
    def error(self, products: Floats) -> Floats:
        """The error of a typical prediction for the rows with these plain products."""

    def predict(self, side: FoldRows, products: Floats) -> tuple[Floats, Bools]:
        """For each penalty: the predictions, and the folds on which they are reliable."""
        equations, table = self.equations, self.equations.table
        predicted = table.predict(side, equations.coefficients(self.slopes))
        error = self.error(products)
        residuals = predicted - table.y[side.rows]
        reliable = reliable_values(side, error.T, residuals, equations.target_spread, table.weight)
        return predicted, reliable & self.reliable.T


@dataclass(frozen=True, eq=False)
class DirectSolution(Solution):
    inverses: Floats
    last_step: Floats

    def error(self, products: Floats) -> Floats:
        """A first-order bound."""
        equations, spectrum = self.equations, self.equations.spectrum
        along = equations.second_moments(products) @ spectrum.vectors
        mean_squares = abs(np.einsum("fik,fik->fk", along, spectrum.vectors))[..., None]

        def over_rows(along_vectors: Floats) -> Floats:
            squares: Floats = along_vectors**2 @ mean_squares
            return np.sqrt(squares[..., 0])

        in_equations, in_refit = equations.rounding(self.slopes)
        sensitivity = np.sqrt(equations.magnitude[:, None, :-1] ** 2 @ spectrum.vectors**2)
        of_mean = equations.mean_sensitivity
        error: Floats = in_equations * (over_rows(sensitivity * self.inverses) + of_mean)
        error += in_refit + over_rows(self.last_step)
        if (dropped := self.inverses == 0).any():
            # Which of the equally good solutions is shortest depends on the dropped directions.
            rhs = equations.products[:, -1:, :-1] @ spectrum.vectors
            null_error = np.linalg.norm(rhs * self.inverses**2, axis=2) * over_rows(dropped * 1.0)
            null_error += np.linalg.norm(rhs * dropped, axis=2) * over_rows(self.inverses**2)
            error += spectrum.noise * null_error
        return error


def solve(equations: NormalEquations, penalties: Sequence[Penalty]) -> Solution:
    """Solve for every penalty from one factorisation, with iterative refinement."""
    spectrum, products = equations.spectrum, equations.products
    by_penalty = zip(*map(spectrum.inverses, penalties), strict=True)
    inverses, margin = (np.stack(each, 1) for each in by_penalty)
    alphas = np.array([[penalty.alpha] for penalty in penalties])
    gram, rhs = np.ascontiguousarray(products[:, :-1, :-1]), products[:, -1:, :-1]
    slopes = np.zeros_like(inverses)
    for _ in range(REFINEMENTS):
        step = (rhs - slopes @ gram - alphas * slopes) @ spectrum.vectors * inverses
        slopes += step @ spectrum.vectors.transpose(0, 2, 1)
    reliable = (margin > 1) & equations.scaling.reliable[:, None]
    return DirectSolution(equations, slopes, reliable, (), inverses, step)
