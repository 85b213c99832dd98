//! The two buffers between which the passes of a sort alternate.

use crate::graph::{Buffer, Graph};
use crate::plan::{Lowering, SlotAddress};
use crate::runtime::Argument;
use ndarray::Order;
use usm_kernels::DType;

/// The last pass writes the first of each pair.
pub(super) struct DoubleBuffer<'a> {
    pub input: &'a Buffer,
    pub values: [Buffer; 2],
    pub indices: Option<[Buffer; 2]>,
}

impl DoubleBuffer<'_> {
    /// Numbers the elements on one side, and copies them there if they must be or are not in rows.
    /// Gives the buffer that they are then in.
    pub fn load(&self, side: usize, must_copy: bool, to: &mut Lowering<'_>) -> &Buffer {
        let (shape, source) = (&self.input.layout.shape, Graph::buffer(self.input));
        if let Some(indices) = &self.indices {
            to.assign(
                &indices[side],
                source.iota("sort", shape, 1 << (shape.len() - 1), DType::I64),
            );
        }
        if !must_copy && self.input.layout.is_contiguous(Order::RowMajor) {
            return self.input;
        }
        to.assign(&self.values[side], source);
        &self.values[side]
    }

    /// Loads the elements, and gives the arguments that each of so many passes starts with: its
    /// source and its target, and then the same for the indices.
    pub fn passes(&self, count: usize, to: &mut Lowering<'_>) -> Vec<Vec<Argument<SlotAddress>>> {
        let first = self.load(count % 2, count == 0, to);
        let pass = |pass: usize| {
            let (side, pairs) =
                ((count - pass) % 2, [&self.values].into_iter().chain(&self.indices));
            let mut buffers: Vec<_> =
                pairs.flat_map(|pair| [&pair[side], &pair[1 - side]]).collect();
            if pass == 0 {
                buffers[0] = first;
            }
            buffers.into_iter().map(|buffer| Argument::Address(SlotAddress::of(buffer))).collect()
        };
        (0..count).map(pass).collect()
    }
}
