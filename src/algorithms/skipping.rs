//! The reductions that skip NaN, by putting their identity in its place.

use super::checks::require;
use super::reductions::Reduction;
use super::sorting::Direction;
use crate::error::Result;
use crate::graph::Graph;
use usm_kernels::ops::Op;

fn replaced(x: &Graph, identity: f64) -> Graph {
    x.unless(&x.is_nan(), identity)
}

impl Reduction<'_> {
    /// How many elements are not NaN, as an `i64`.
    pub(super) fn count_numbers(self, x: &Graph) -> Result<Graph> {
        self.count_nonzero(&x.eq(x))
    }

    pub fn nansum(self, x: &Graph) -> Result<Graph> {
        self.sum(&replaced(x, 0.0))
    }

    pub fn nanproduct(self, x: &Graph) -> Result<Graph> {
        self.product(&replaced(x, 1.0))
    }

    pub fn nanmean(self, x: &Graph) -> Result<Graph> {
        let count = self.count_numbers(x)?.cast(self.dtype.accumulator());
        Ok(self.total(self.widen(&replaced(x, 0.0)))?.binary(Op::DivReal, &count).cast(self.dtype))
    }

    pub fn nanmin(self, x: &Graph) -> Result<Graph> {
        Ok(self.min(&replaced(x, f64::INFINITY))?.unless(&self.all(&x.is_nan())?, f64::NAN))
    }

    pub fn nanmax(self, x: &Graph) -> Result<Graph> {
        Ok(self.max(&replaced(x, f64::NEG_INFINITY))?.unless(&self.all(&x.is_nan())?, f64::NAN))
    }

    pub fn nanargmin(self, x: &Graph) -> Result<Graph> {
        self.first_key(x, Direction::Ascending)
    }

    pub fn nanargmax(self, x: &Graph) -> Result<Graph> {
        self.first_key(x, Direction::Descending)
    }

    /// The position of the first element in an order that has NaN last, even behind an infinity.
    fn first_key(self, x: &Graph, direction: Direction) -> Result<Graph> {
        let keys = direction.keys(x);
        let position = Self { dtype: keys.dtype()?, ..self }.argmin(&keys)?;
        let check = require(self.op, &self.any(&x.eq(x))?, "all the elements of a slice are NaN");
        Ok(position.after(self.op, check))
    }
}
