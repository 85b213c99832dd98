//! Rust's operators and short comparisons for graphs, so that an algorithm reads as its formula.

use super::Graph;
use usm_kernels::ops::Op;

/// A graph, or a number that takes the type of the other operand.
pub(crate) trait Term {
    fn like(self, other: &Graph) -> Graph;
}

impl Term for Graph {
    fn like(self, _: &Graph) -> Graph {
        self
    }
}

impl Term for &Graph {
    fn like(self, _: &Graph) -> Graph {
        self.clone()
    }
}

impl Term for f64 {
    fn like(self, other: &Graph) -> Graph {
        other.constant(self)
    }
}

impl Term for usize {
    fn like(self, other: &Graph) -> Graph {
        other.integer(self)
    }
}

macro_rules! operators {
    ($($op:ident $method:ident),*) => { $(
        operators!(@each $op $method Graph, &Graph);
    )* };
    (@each $op:ident $method:ident $($type:ty),*) => { $(
        impl<R: Term> std::ops::$op<R> for $type {
            type Output = Graph;

            fn $method(self, other: R) -> Graph {
                self.binary(Op::$op, &other.like(&self))
            }
        }
    )* };
}

operators!(Add add, Sub sub, Mul mul, Div div, Rem rem, BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl, Shr shr);

macro_rules! methods {
    ($via:ident: $($name:ident $op:ident),*) => { $(
        pub(crate) fn $name(&self, other: impl Term) -> Self {
            self.$via(Op::$op, &other.like(self))
        }
    )* };
}

impl Graph {
    methods!(compare: eq Equal, ne NotEqual, lt Less, le LessEqual, gt Greater, ge GreaterEqual);
    methods!(binary: min Minimum, max Maximum);

    /// `other` where `is_wanted`, and this elsewhere.
    pub(crate) fn unless(&self, is_wanted: &Self, other: impl Term) -> Self {
        is_wanted.if_else(&other.like(self), self)
    }

    pub(crate) fn is_nan(&self) -> Self {
        self.ne(self)
    }
}
