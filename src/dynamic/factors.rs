//! Factorisations that are kept, in an element type that is known only at run time.

use super::DynExpr;
use super::dtype::promote;
use crate::algorithms::linalg::functions::each;
use crate::algorithms::linalg::solves::Factors;
#[cfg(doc)]
use crate::expr::Factorized;
use crate::expr::Typed;
use crate::graph::Graph;

/// The LU or Cholesky factors of a stack of matrices, in memory. A clone shares them.
#[derive(Clone)]
pub struct DynFactorized(Factors);

impl Typed<DynFactorized> for Factors {
    fn typed(self) -> DynFactorized {
        DynFactorized(self)
    }
}

impl DynFactorized {
    /// The solutions, in the promoted type. See [`Factorized::solve`] for an example.
    pub fn solve(&self, b: impl Into<DynExpr>) -> DynExpr {
        let b = b.into().graph();
        b.and_then(|node| {
            let dtype = promote(self.0.first().dtype()?, node.dtype);
            self.0.clone().cast(dtype).solve("solve", &b.cast(dtype))
        })
        .typed()
    }

    /// The inverses. See [`Factorized::inv`] for an example.
    pub fn inv(&self) -> DynExpr {
        Graph::from(self.0.inv("inv")).typed()
    }

    /// The determinants. See [`Factorized::det`] for an example.
    pub fn det(&self) -> DynExpr {
        Graph::from(self.0.det("det")).typed()
    }

    /// Their signs and logarithms. See [`Factorized::sln_det`] for an example.
    pub fn sln_det(&self) -> (DynExpr, DynExpr) {
        each::<2>(self.0.sln_det("sln_det")).typed()
    }
}
