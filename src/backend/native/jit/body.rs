//! What a compiled loop computes for each lane.

use foldhash::HashMap;
use usm_kernels::ir::{Rvalue, Ty, Value, Values};

/// Where a value that the loop does not compute comes from. A slot is a position in its table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Leaf {
    /// The scalar register with this number, in every lane.
    Uniform(u32),
    /// These bits, in every lane.
    Constant(u64),
    /// A vector register: the slot has its pointer, and the next has the mask of its lane numbers.
    Register(usize),
    /// Consecutive elements, from the pointer in the slot.
    Memory(usize),
    /// The element at the pointer in the slot, in every lane. The loop does not write it.
    Element(usize),
    /// Consecutive pairs of elements, such as complex numbers, which give these two values.
    Pairs(usize, [Value; 2]),
}

pub enum Step {
    Compute(Value, Rvalue),
    /// Writes a value to a register's buffer, which nothing in the loop reads.
    Output(usize, Value),
    /// Writes one value, or a pair of them, to consecutive elements.
    Store(usize, Values),
}

pub struct Body<'k> {
    /// The type of each value.
    pub types: &'k [Ty],
    pub leaves: HashMap<Value, Leaf>,
    pub steps: Vec<Step>,
}

impl Step {
    pub fn operands(&self) -> Values {
        match self {
            Self::Compute(_, rvalue) => rvalue.operands(),
            Self::Output(_, value) => [*value][..].into(),
            Self::Store(_, values) => values.clone(),
        }
    }
}

impl Body<'_> {
    pub fn ty(&self, value: Value) -> Ty {
        self.types[value.0 as usize]
    }
}
