//! Rust's operators and short comparisons for graphs, so that an algorithm reads as its formula.

use super::Graph;
use usm_kernels::DType;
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

    /// The complex conjugate, which of a real number is no operation.
    pub(crate) fn conj(&self) -> Self {
        if self.dtype().is_ok_and(DType::is_complex) { self.unary(Op::Conj) } else { self.clone() }
    }

    pub(crate) fn re(&self) -> Self {
        Self::apply(Op::Re, [self.clone()])
    }

    pub(crate) fn im(&self) -> Self {
        Self::apply(Op::Im, [self.clone()])
    }

    pub(crate) fn abs(&self) -> Self {
        Self::apply(Op::Abs, [self.clone()])
    }

    /// The quotient by a real number, which is taken part by part.
    pub(crate) fn over(&self, divisor: &Self) -> Self {
        self.and_then(|node| Ok(self.binary(Op::DivReal, &divisor.cast(node.dtype))))
    }

    pub(crate) fn is_nan(&self) -> Self {
        self.ne(self)
    }
}
