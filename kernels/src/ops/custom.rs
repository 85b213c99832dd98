//! Elementwise operators from outside the operator table, such as a user's device functions.

use super::Elem;
use std::fmt;
use std::hash::{Hash, Hasher};

/// An elementwise operator that brings its own code.
pub trait Elementwise: Sync {
    /// The name that users know it by.
    fn name(&self) -> &'static str;

    /// Roughly how many simple instructions it takes.
    fn cost(&self) -> usize;

    /// Whether it uses `f64` inside, whatever the types of its operands and result.
    fn needs_f64(&self) -> bool;

    /// Computes it for one or more operands of the types that it takes.
    fn apply<'b>(&self, operands: &[Elem<'b>]) -> Elem<'b>;
}

/// A reference to an [`Elementwise`] operator, compared by address. The operator must therefore not
/// be zero-sized.
#[derive(Clone, Copy)]
pub struct Custom(pub &'static dyn Elementwise);

impl PartialEq for Custom {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self.0, other.0)
    }
}

impl Eq for Custom {}

impl Hash for Custom {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::from_ref(self.0).addr().hash(state);
    }
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.name())
    }
}

/// An operator of our own that is not in the table, because users never see it.
pub(super) struct Internal {
    pub name: &'static str,
    pub cost: usize,
    pub apply: for<'b> fn(&[Elem<'b>]) -> Elem<'b>,
}

impl Elementwise for Internal {
    fn name(&self) -> &'static str {
        self.name
    }

    fn cost(&self) -> usize {
        self.cost
    }

    fn needs_f64(&self) -> bool {
        false
    }

    fn apply<'b>(&self, operands: &[Elem<'b>]) -> Elem<'b> {
        (self.apply)(operands)
    }
}
