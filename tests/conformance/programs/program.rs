//! A program as plain data.

use super::dtype::{DType, Family};
use std::collections::BTreeSet;
use std::fmt;
use usm_ndarray::UsmKind;
use usm_ndarray::ndarray::{Order, SliceInfoElem};

/// The steps define expressions, each known by its number. The actions then run in turn, and each
/// sees the inputs as those before it have left them.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub steps: Vec<Step>,
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub op: Op,
    /// Earlier steps.
    pub operands: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Action {
    pub verb: Verb,
    /// Steps. Unless the verb is `Eval`, the first is the input to write.
    pub operands: Vec<usize>,
}

/// Indices are `i64`s, and are taken `%` the length of their axis.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Input(Input),
    /// The coordinate along an axis of a shape.
    Indices(Vec<usize>, usize),
    Eval,
    Cast(DType),
    Unary(Unary),
    Binary(Binary),
    ScalarLeft(Binary, i32),
    ScalarRight(Binary, i32),
    /// The condition is the last operand.
    IfElse,
    Slice(Vec<SliceInfoElem>),
    Permute(Vec<usize>),
    /// The axis with no length takes what is left.
    Reshape(Vec<Option<usize>>, Order),
    Broadcast(Vec<usize>),
    Diag,
    Reduce(Reducer, Over),
    Cumsum(usize),
    Cumprod(usize),
    Sort {
        axis: usize,
        is_descending: bool,
        gives_indices: bool,
    },
    Roll(usize, isize),
    Select(usize),
    TakeAlong(usize),
    Extract,
    Concatenate(usize),
    Dot,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verb {
    /// Up to three values together. They have one type, but a third may be `bool`, `i64` or `f32`.
    Eval,
    /// Writes a value, which may read the input, to a part of it.
    Update(Vec<SliceInfoElem>),
    /// Takes indices and values, as does `ScatterAdd`.
    Put(usize),
    ScatterAdd(usize),
    /// Takes a mask and values.
    Place,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub dtype: DType,
    pub shape: Vec<usize>,
    pub layout: Layout,
    pub fill: Fill,
    pub seed: u16,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    RowMajor(UsmKind),
    ColumnMajor(UsmKind),
    /// What [`scattered`](crate::support::scattered) makes from the seed.
    Scattered,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fill {
    /// Small integers, whose sums are exact in any order.
    Small,
    /// Integers that seldom repeat, so that an extreme may be anywhere.
    Wide,
    /// 1 and -1, whose products stay in range.
    Signs,
    /// Powers of two of either sign, whose partial products and sums leave the type's range in
    /// some orders. Each second element undoes the one before.
    Powers,
    /// Small integers, and one or two of any value.
    Rare,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unary {
    Neg,
    Abs,
    Floor,
    Not,
    Sqrt,
    Exp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Minimum,
    Maximum,
    And,
    Xor,
    Shl,
    Shr,
    Less,
    Equal,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reducer {
    Sum,
    Product,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Any,
    All,
    CountNonzero,
    Mean,
    Var,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Over {
    All,
    Axis(usize),
    Keep(Vec<usize>),
}

impl Op {
    /// The types that its first operand may have.
    pub fn family(&self) -> Family {
        use {Binary::*, Reducer::*, Unary::*};
        match self {
            Self::Binary(op) | Self::ScalarLeft(op, _) | Self::ScalarRight(op, _) => match op {
                Add | Sub | Mul | Div => Family::Numeric,
                Rem => Family::Real,
                Minimum | Maximum | Less => Family::Ordered,
                And | Xor => Family::Bits,
                Shl | Shr => Family::Integer,
                Equal => Family::Any,
            },
            Self::Unary(Neg) | Self::Reduce(Sum | Product, _) => Family::Numeric,
            Self::Cumsum(_) | Self::Cumprod(_) | Self::Dot => Family::Numeric,
            Self::Unary(Abs | Floor) => Family::Real,
            Self::Unary(Not) => Family::Bits,
            Self::Unary(Sqrt | Exp) | Self::Reduce(Mean | Var, _) => Family::Float,
            Self::Reduce(Min | Max | ArgMin | ArgMax, _) | Self::Sort { .. } => Family::Ordered,
            _ => Family::Any,
        }
    }
}

/// The shape that [`Op::Reshape`] gives to so many elements, if they can have it.
pub fn resolve(lengths: &[Option<usize>], count: usize) -> Option<Vec<usize>> {
    let rest = count.checked_div(lengths.iter().flatten().product()).unwrap_or(1);
    let shape: Vec<_> = lengths.iter().map(|len| len.unwrap_or(rest)).collect();
    (shape.iter().product::<usize>() == count).then_some(shape)
}

impl Program {
    /// For each step, whether some of these steps depend on it.
    pub fn needed_by<'a>(&self, roots: impl IntoIterator<Item = &'a usize>) -> Vec<bool> {
        let mut needed = vec![false; self.steps.len()];
        roots.into_iter().for_each(|&root| needed[root] = true);
        for (at, step) in self.steps.iter().enumerate().rev() {
            if needed[at] {
                step.operands.iter().for_each(|&operand| needed[operand] = true);
            }
        }
        needed
    }

    /// Every reference to a step.
    pub fn references(&mut self) -> impl Iterator<Item = &mut usize> {
        let in_steps = self.steps.iter_mut().flat_map(|step| &mut step.operands);
        in_steps.chain(self.actions.iter_mut().flat_map(|action| &mut action.operands))
    }

    fn lengths_mut(&mut self) -> Vec<&mut usize> {
        let mut lengths = Vec::new();
        for step in &mut self.steps {
            match &mut step.op {
                Op::Input(Input { shape, .. }) | Op::Indices(shape, _) | Op::Broadcast(shape) => {
                    lengths.extend(shape);
                }
                Op::Reshape(shape, _) => lengths.extend(shape.iter_mut().flatten()),
                _ => {}
            }
        }
        lengths
    }

    /// The lengths of axes that it names.
    pub fn lengths(&self) -> BTreeSet<usize> {
        self.clone().lengths_mut().into_iter().map(|len| *len).collect()
    }

    /// With one length changed wherever it stands, so that most shapes still agree.
    pub fn resized(&self, old: usize, new: usize) -> Self {
        let mut program = self.clone();
        program.lengths_mut().into_iter().filter(|len| **len == old).for_each(|len| *len = new);
        program
    }

    /// Without the steps that no action needs.
    pub fn pruned(mut self) -> Self {
        let needed = self.needed_by(self.actions.iter().flat_map(|action| &action.operands));
        let mut is_needed = needed.iter();
        self.steps.retain(|_| *is_needed.next().unwrap());
        self.references().for_each(|at| *at = needed[..*at].iter().filter(|&&is| is).count());
        self
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = |steps: &[usize]| steps.iter().map(|at| format!(" v{at}")).collect::<String>();
        for (at, Step { op, operands }) in self.steps.iter().enumerate() {
            writeln!(f, "v{at} = {op:?}{}", names(operands))?;
        }
        for (at, Action { verb, operands }) in self.actions.iter().enumerate() {
            writeln!(f, "action {at}: {verb:?}{}", names(operands))?;
        }
        Ok(())
    }
}
