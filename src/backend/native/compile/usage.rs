//! Finds the [`Usage`] of each array that a kernel loads from or stores to.

use crate::backend::native::program::Usage;
use foldhash::HashMap;
use usm_kernels::ir::{Kernel, Memory, Stmt, visit};

/// A buffer is an `Output` if it has one store or the kernel `writes_once`, and the kernel has no
/// atomics and loads no writable buffer. Non-temporal stores then need no fence until the end.
pub fn usages(kernel: &Kernel) -> HashMap<Memory, Usage> {
    let (mut usages, mut reads_back) = (HashMap::default(), false);
    visit(&kernel.body, &mut |stmt| {
        reads_back |= matches!(stmt, Stmt::Atomic { .. });
        let (Stmt::Load { memory, .. } | Stmt::Store { memory, .. }) = *stmt else { return };
        let usage = match (memory, stmt) {
            (Memory::Local(_), _) => Usage::Local,
            (_, Stmt::Store { .. }) if kernel.writes_once || !usages.contains_key(&memory) => {
                Usage::Output
            }
            (_, Stmt::Store { .. }) => Usage::Global,
            _ => {
                reads_back |= !kernel.is_constant(memory);
                Usage::Global
            }
        };
        usages.insert(memory, usage);
    });
    let outputs = usages.values_mut().filter(|usage| reads_back && **usage == Usage::Output);
    outputs.for_each(|usage| *usage = Usage::Global);
    usages
}
