//! The syntax tree that the macros make of a function. All instances of a generic function share
//! one tree. What differs between them (constants, types and callees) is in a table of [`Leaf`]s,
//! to which the tree refers by index.

use crate::DType;
use crate::ops::Op;
use std::fmt;

/// A part of a tree.
pub type Tree = &'static Expr;

/// An expression or a statement. A `usize` is an index into [`Function::leaves`], unless its
/// variant says otherwise.
#[derive(Debug)]
pub enum Expr {
    /// A [`Leaf::Constant`].
    Constant(usize),
    /// `true` or `false`.
    Bool(bool),
    /// The variable with this number.
    Binding(usize),
    /// Evaluates each in order, and has the value of the last.
    Block(&'static [Expr]),
    /// `let pattern = value;`
    Let(Pattern, Tree),
    /// `target = value`, where the target may be a tuple or an array of targets.
    Assign(Tree, Tree),
    /// `_` as a target.
    Ignore,
    /// `target op= value`
    Update(Op, Tree, Tree),
    /// An operator.
    Operator(Op, &'static [Expr]),
    /// A conversion to a [`Leaf::Type`].
    Cast(Tree, usize),
    /// The value of a [`Leaf::Type`] that has these bits.
    FromBits(Tree, usize),
    /// `(a, b)`
    Tuple(&'static [Expr]),
    /// `[a, b]`
    Array(&'static [Expr]),
    /// `[a; N]`, which has a [`Leaf::Type`].
    Repeat(Tree, usize),
    /// The field in this position of a tuple or a complex number.
    Field(Tree, usize),
    /// `base[index]`, and the text of the base.
    Index(Tree, Tree, &'static str),
    /// `&place` or `&mut place`
    Borrow(Tree),
    /// `*reference`
    Deref(Tree),
    /// A built-in method, and its operands from the receiver on.
    Method(&'static str, &'static [Expr]),
    /// A call of a [`Leaf::Callee`].
    Call(usize, &'static [Expr]),
    /// New local memory of a [`Leaf::Type`], filled with zeros.
    Local(usize),
    /// `if cond { then } else { otherwise }`
    If(Tree, Tree, Tree),
    /// `while cond { body }`. No jump leaves the condition.
    While(Tree, Tree),
    /// `loop { body }`
    Loop(Tree),
    /// `for pattern in range { body }`
    For(Pattern, &'static Range, Tree),
    /// `break value`. The number counts loops outwards, from 0 for the innermost.
    Break(usize, Tree),
    /// `continue`, with loops counted as for `Break`.
    Continue(usize),
    /// `return value`
    Return(Tree),
}

/// `(start..end).rev().step_by(step).rev()`, where each adapter may be missing.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Range {
    pub start: Expr,
    pub end: Expr,
    pub is_inclusive: bool,
    pub steps_down: bool,
    pub step: Option<Expr>,
    pub is_reversed: bool,
}

/// What a value is bound to.
#[derive(Debug)]
pub enum Pattern {
    /// `_`
    Ignore,
    /// The variable with this number, and whether it is `mut`.
    Bind(usize, bool),
    /// A pattern for each part of a tuple or an array.
    Parts(&'static [Pattern]),
}

/// The type of *plain data*: numbers, and tuples and arrays of them.
#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// An element. `usize` and `isize` have 64 bits.
    Scalar(DType),
    /// A tuple.
    Tuple(Vec<Type>),
    /// An array of this length.
    Array(Box<Type>, usize),
}

impl Type {
    /// How many numbers it needs storage for. An empty array counts as one of length 1.
    pub(super) fn elements(&self) -> usize {
        match self {
            Self::Scalar(_) => 1,
            Self::Tuple(parts) => parts.iter().map(Self::elements).fold(0, usize::saturating_add),
            Self::Array(element, len) => element.elements().saturating_mul((*len).max(1)),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(dtype) => dtype.fmt(f),
            Self::Array(element, len) => write!(f, "[{element}; {len}]"),
            Self::Tuple(parts) => {
                write!(f, "({})", parts.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// A part of one instance of a function that depends on its generic arguments or on type inference.
pub enum Leaf {
    /// A value, as the bits of each part of each of its elements in order.
    Constant(Type, Vec<u64>),
    /// A type.
    Type(Type),
    /// Returns a device function that it calls.
    Callee(fn() -> &'static Function),
}

/// What the host passes for a parameter.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// Nothing: it is the work-item.
    Item,
    /// Plain data.
    Value(Type),
    /// An array or a view.
    #[allow(missing_docs)]
    View { dtype: DType, rank: Option<usize>, writable: bool },
}

/// One instance of a kernel or a device function.
pub struct Function {
    /// Its name in the source.
    pub name: &'static str,
    /// Its generic arguments, as they are written.
    pub generics: Vec<String>,
    /// The name and the pattern of each parameter.
    pub params: &'static [(&'static str, Pattern)],
    /// One for each parameter of a kernel. A device function takes what its caller gives.
    pub inputs: Vec<Input>,
    /// How many variables it has.
    pub bindings: usize,
    /// Its code.
    pub body: Tree,
    /// What its code refers to.
    pub leaves: Vec<Leaf>,
}
