//! Splits a launch that has more work-items than a driver takes at once.
//!
//! A global offset does not move `get_group_id`, so the parts run a variant of the kernel that adds
//! an argument to it. Ordinary launches do not pay for that. The number of work-groups needs no
//! such care, since a kernel that uses it gets it as an argument.

use std::ops::Range;
use usm_kernels::ir::{Binary, Block, Builtin, Kernel, Param, Rvalue, Stmt, Ty, Value};

/// AMD's driver refuses a larger global size, and OpenCL has no query for the limit.
const MAX_ITEMS: usize = u32::MAX as usize;

/// The most work-groups of this size in one part.
pub(super) fn max_groups(group_size: usize) -> usize {
    MAX_ITEMS / group_size
}

/// The work-groups of each part, in order.
pub(super) fn parts(groups: usize, group_size: usize) -> impl Iterator<Item = Range<usize>> {
    let most = max_groups(group_size);
    (0..groups).step_by(most).map(move |first| first..first + most.min(groups - first))
}

/// The kernel with one more argument, a `u64` that is the id of its first work-group.
pub(super) fn with_group_offset(kernel: &Kernel) -> Kernel {
    let mut kernel = kernel.clone();
    let param = kernel.params.len() as u32;
    kernel.params.push(Param::Scalar(Ty::U64));
    add_offset(&mut kernel.body, &mut kernel.values, param);
    kernel
}

fn add_offset(block: &mut Block, values: &mut Vec<Ty>, param: u32) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().into_iter().for_each(|inner| add_offset(inner, values, param));
        if let Stmt::Let(id, rvalue @ Rvalue::Builtin(Builtin::GroupId)) = &mut stmt {
            let ty = values[id.0 as usize];
            let mut define = |ty, rvalue| {
                let value = Value(values.len() as u32);
                values.push(ty);
                block.push(Stmt::Let(value, rvalue));
                value
            };
            let (in_part, first) = (define(ty, *rvalue), define(Ty::U64, Rvalue::Param(param)));
            let first = if ty == Ty::U64 { first } else { define(ty, Rvalue::Convert(first)) };
            *rvalue = Rvalue::Binary(Binary::Add, first, in_part);
        }
        block.push(stmt);
    }
}
