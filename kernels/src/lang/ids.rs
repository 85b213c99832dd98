//! Work-item ids: maps an N-D range of up to three axes onto the IR's one-dimensional launch, in
//! row-major order.

use super::args::Arg;
use super::bounds::{Bound, RangeAnalysis};
use super::data::Data;
use super::error::{Traced, reject};
use crate::ir::{Builder, Builtin, Ty, Val};

/// The most axes that a range has.
pub const MAX_AXES: usize = 3;

/// A work-item's ids and sizes along one axis. All are `u64`.
#[derive(Clone, Copy)]
pub struct Axis<'b> {
    pub global_id: Val<'b>,
    pub local_id: Val<'b>,
    pub group_id: Val<'b>,
    pub global_size: Val<'b>,
    pub local_size: Val<'b>,
    pub group_count: Val<'b>,
}

#[derive(Default)]
pub struct Ids<'b> {
    pub axes: Vec<Axis<'b>>,
    /// One more than the last axis that the kernel has asked about.
    pub used: usize,
    /// Whether the kernel has done anything that depends on how work-items are grouped.
    pub uses_groups: bool,
}

/// Splits a linear index into mixed-radix digits, most significant first. The index and the radices
/// are `u64` below 2^32, so the division is done in 32 bits. The first radix is not used.
fn unravel<'b>(number: Val<'b>, radices: &[Val<'b>]) -> Vec<Val<'b>> {
    let mut digits = vec![number; radices.len()];
    let mut rest = number.convert(Ty::U32);
    for axis in (1..radices.len()).rev() {
        let radix = radices[axis].convert(Ty::U32);
        let above = rest / radix;
        digits[axis] = (rest - above * radix).convert(Ty::U64);
        (digits[0], rest) = (above.convert(Ty::U64), above);
    }
    digits
}

impl<'b> Ids<'b> {
    /// With `has_row_groups`, a work-group has size 1 on all axes but the last. `arg` adds a `u64`
    /// argument to the kernel.
    pub fn new(
        b: &'b Builder,
        count: usize,
        has_row_groups: bool,
        ranges: &mut RangeAnalysis<'b>,
        mut arg: impl FnMut(Arg) -> Val<'b>,
    ) -> Self {
        let [lane, group, size] = [Builtin::LocalId, Builtin::GroupId, Builtin::GroupSize]
            .map(|builtin| b.builtin(builtin, Ty::U64));
        let mut each = |which: fn(usize) -> Arg| (0..count).map(which).map(&mut arg).collect();
        let (global_sizes, counts): (Vec<_>, Vec<_>) = (each(Arg::GlobalSize), each(Arg::Groups));
        let (local_sizes, local_ids) = if has_row_groups || count == 1 {
            let row = |other: u32, last| [vec![lane.like(other); count - 1], vec![last]].concat();
            (row(1, size), row(0, lane))
        } else {
            let sizes: Vec<_> = each(Arg::LocalSize);
            let ids = unravel(lane, &sizes);
            (sizes, ids)
        };
        let group_ids = unravel(group, &counts);
        let axes = (0..count).map(|i| {
            let (local_id, group_id, local_size) = (local_ids[i], group_ids[i], local_sizes[i]);
            let (global_size, group_count) = (global_sizes[i], counts[i]);
            let global_id = group_id * local_size + local_id;
            for (id, size, which) in [
                (local_id, local_size, Arg::LocalSize(i)),
                (group_id, group_count, Arg::Groups(i)),
                (global_id, global_size, Arg::GlobalSize(i)),
            ] {
                ranges.set_bound(id, Bound::Arg(which).minus_one());
                ranges.set_bound(size, Bound::Arg(which));
            }
            Axis { global_id, local_id, group_id, global_size, local_size, group_count }
        });
        Self { axes: axes.collect(), used: 0, uses_groups: false }
    }

    /// The axis whose global id a value is.
    pub fn axis_of(&self, value: Val<'b>) -> Option<usize> {
        self.axes.iter().position(|axis| axis.global_id.value() == value.value())
    }

    /// A method of `Item`.
    pub fn method(&mut self, b: &'b Builder, name: &str, args: &[Data<'b>]) -> Traced<Data<'b>> {
        self.uses_groups |= !matches!(name, "global_id" | "global_size");
        let [axis] = args else {
            b.barrier();
            return Ok(Data::UNIT);
        };
        let number = axis.elem()?.re.constant().map(|number| number as usize);
        let Some((number, axis)) = number.and_then(|n| Some((n, self.axes.get(n)?))) else {
            return reject(format!("the axis in `{name}` must be the constant 0, 1 or 2"));
        };
        self.used = self.used.max(number + 1);
        Ok(Data::usize(match name {
            "global_id" => axis.global_id,
            "local_id" => axis.local_id,
            "group_id" => axis.group_id,
            "global_size" => axis.global_size,
            "local_size" => axis.local_size,
            "group_count" => axis.group_count,
            _ => return reject(format!("`Item` has no method `{name}`")),
        }))
    }
}
