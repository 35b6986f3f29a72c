"""Each fold's normal equations, from sums of products."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tenfold.evaluation.core.arrays import Floats
from tenfold.evaluation.engines.linear.spectrum import Spectrum
from tenfold.evaluation.engines.linear.table import ONE, TARGET, Table
from tenfold.evaluation.engines.shortcuts.certainty import ROUNDING
from tenfold.evaluation.engines.shortcuts.spread import Scaling, Spread


@dataclass(frozen=True, eq=False)
class Equations:
    """The first axis is the fold. Columns are in the units that the estimator sees."""

    table: Table
    train: Floats
    """As `Table.products` gives them."""
    summed: Floats
    """The sums that `train` was subtracted from, or else `train`: these set its rounding error."""
    fills: Floats

    @classmethod
    def unfilled(cls, table: Table, products: Floats) -> Self:
        """Of one set of rows, which has no gaps."""
        return cls(table, products, products, np.empty((1, 0)))

    @cached_property
    def scaling(self) -> Scaling:
        plain, table = self._plain, self.table
        squares = np.diagonal(plain, axis1=1, axis2=2)[:, :TARGET]
        error = ROUNDING * self._roots(self.summed[0])[:, :TARGET] ** 2
        sums = plain[:, ONE, :TARGET]
        return Scaling.of(
            table.design, Spread.of(self.rows, table.origin[:-1], sums, squares, error)
        )

    @property
    def rows(self) -> Floats:
        return self.train[0, :, ONE, ONE:]

    @property
    def weight(self) -> Floats:
        return self.train[-1, :, ONE, ONE:]

    @cached_property
    def units(self) -> Floats:
        """The factor of each column, and then the target's."""
        return np.column_stack([self.scaling.factor, np.ones(len(self.fills))])

    @cached_property
    def centre(self) -> Floats:
        """The means, from the origin, that the estimator takes from the columns and the target."""
        means: Floats = self._weighted[:, ONE, :ONE] / self.weight
        return means * self.table.has_intercept

    @cached_property
    def products(self) -> Floats:
        """Of the centred columns and, last, the target."""
        return self._centred(self._weighted)

    @cached_property
    def magnitude(self) -> Floats:
        """Entry i, j of `products` was rounded relative to the product of these for i and j."""
        roots = self._roots(self.summed[-1])
        return self._mixed((roots[:, :ONE] + abs(self.centre) * roots[:, ONE:]) * self.units)

    @cached_property
    def offset(self) -> Floats:
        """The means of the columns and the target that a refit is given, which it rounds by."""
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

    def reach(self, products: Floats) -> Floats:
        """The mean square of some rows along each eigenvector, given their plain products."""
        vectors = self.spectrum.vectors
        centred = self._centred(self._filled(products))[:, :-1, :-1]
        along: Floats = abs(np.einsum("fik,fik->fk", centred @ vectors, vectors))
        return along / products[:, ONE, ONE:]

    def coefficients(self, slopes: Floats) -> Floats:
        """For each fold, model and term of the table."""
        slopes = slopes * self.scaling.factor[:, None]
        gaps = self.table.design.gaps
        for_gaps = slopes[..., gaps] * self._from_origin[:, None]
        intercept = self.centre[:, -1:, None] - slopes @ self.centre[:, :-1, None]
        return np.concatenate([slopes, for_gaps, np.zeros_like(intercept), intercept], axis=2)

    @cached_property
    def _plain(self) -> Floats:
        return self._filled(self.train[0])

    @cached_property
    def _weighted(self) -> Floats:
        return self._plain if len(self.train) == 1 else self._filled(self.train[-1])

    @cached_property
    def _from_origin(self) -> Floats:
        return self.fills - self.table.origin[self.table.design.gaps]

    def _filled(self, products: Floats) -> Floats:
        """Fold each gap's flag into its column: a filled column is itself plus fill times flag."""
        design = self.table.design
        if not len(design.gaps):
            return products
        kept = np.r_[: design.width, TARGET, ONE]
        for _ in range(2):
            flags = products[:, design.width : TARGET]
            products = products[:, kept]
            products[:, design.gaps] += flags * self._from_origin[..., None]
            products = products.transpose(0, 2, 1)
        return products

    def _roots(self, products: Floats) -> Floats:
        design = self.table.design
        roots = np.sqrt(np.diagonal(products, axis1=1, axis2=2))
        filled = np.tile(
            roots[:, np.r_[: design.width, TARGET, ONE]], (len(self.fills) // len(roots), 1)
        )
        filled[:, design.gaps] += roots[:, design.width : TARGET] * abs(self._from_origin)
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
