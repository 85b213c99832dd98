//! Finds equal numbers by a hash table.

use crate::element::Scalar;
use crate::error::Result;
use crate::graph::{Buffer, Graph, Signature};
use crate::plan::{self, Lowering, Routine, SlotAddress};
use crate::runtime::{Argument, LaunchSize};
use usm_kernels::templates::HashTable;
use usm_kernels::{DType, Style};

/// The most keys, whose positions have 32 bits.
pub(super) const MAX_KEYS: usize = 1 << 30;

/// Up to so many slots stay in a cache, and the table is kept sparser, so that most searches end at
/// their first.
const SMALL_TABLE: usize = 1 << 16;

/// For each query, the row-major position of the last key that equals it as an `i32`, or -1. There
/// are from one to [`MAX_KEYS`] keys.
pub(super) fn last_equal(op: &'static str, keys: &Graph, queries: &Graph) -> Graph {
    queries.and_then(|node| {
        assert!((1..=MAX_KEYS).contains(&keys.node()?.len()));
        let result = Signature::row_major(DType::I32, &node.shape);
        Ok(plan::call(op, LastEqual, [result], [keys.clone(), queries.clone()]).result(0))
    })
}

#[derive(Hash)]
struct LastEqual;

impl Routine for LastEqual {
    fn lower(
        &self,
        inputs: &[Buffer],
        results: &[Option<Buffer>],
        to: &mut Lowering<'_>,
    ) -> Result<()> {
        let (keys, queries) = (to.contiguous(&inputs[0])?, to.contiguous(&inputs[1])?);
        let len = keys.layout.len();
        let slots = (2 * len).max((16 * len).min(SMALL_TABLE)).next_power_of_two();
        let table = to.temporary(&[slots], DType::U32)?;
        to.assign(&table, Graph::scalar(Scalar::new(0u32)));
        let group_size =
            to.profile().max_group.min(if to.profile().style == Style::Gpu { 256 } else { 1024 });
        let buffers =
            [&keys, &table, &queries, results[0].as_ref().expect("the only result is wanted")];
        for (searches, buffers, count) in
            [(false, &buffers[..2], len), (true, &buffers, queries.layout.len())]
        {
            let addresses = buffers.iter().map(|buffer| Argument::Address(SlotAddress::of(buffer)));
            let args = addresses.chain([count as u64, slots.ilog2().into()].map(Argument::Scalar));
            let size = LaunchSize::new(count.div_ceil(group_size), group_size);
            // SAFETY: these are the template's arguments, and the table has empty slots to spare.
            unsafe { to.launch(HashTable { dtype: keys.dtype, searches, group_size }, args, size) };
        }
        Ok(())
    }
}
