//! The range of a launch, and its division into work-groups.

use crate::error::{Error, Result};
use crate::runtime::Device;
use ndarray::{Dimension, IntoDimension};
use smallvec::{SmallVec, smallvec};
use usm_kernels::Style;
use usm_kernels::lang::Lowered;

type Extents = SmallVec<[usize; 3]>;

/// The most work-groups in a launch, which is CUDA's limit.
const MAX_GROUPS: usize = i32::MAX as usize;

/// A CPU keeps the private arrays of a whole group on one thread's stack.
const MAX_PRIVATE_BYTES: usize = 1 << 20;

/// The work-items of a launch, along one to three axes.
///
/// Any shape converts to one, so `launch(n, ..)`, `launch((rows, cols), ..)` and
/// `launch(x.dim(), ..)` run exactly that many work-items, in groups that suit the device. A kernel
/// that uses local memory, a barrier, or the ids and sizes of groups needs [`NdRange::new`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NdRange {
    global: Extents,
    local: Option<Extents>,
}

fn extents(shape: impl IntoDimension) -> Extents {
    let shape = shape.into_dimension();
    if shape.ndim() == 0 { smallvec![1] } else { shape.slice().into() }
}

impl NdRange {
    /// `global` work-items in all, in work-groups of `local`. Each length in `local` must divide
    /// that in `global`, or the launch is an error.
    ///
    /// ```
    /// # use usm_ndarray::{kernel::{Item, NdRange, kernel}, prelude::*};
    /// #[kernel]
    /// fn groups(item: Item, out: &mut UsmRef<u32, Ix1>) {
    ///     out[item.global_id(0)] = item.group_id(0) as u32;
    /// }
    ///
    /// let mut out = UsmArray::zeros(6, &Queue::new()?)?;
    /// groups::launch(NdRange::new(6, 2), &mut out)?;
    /// assert_eq!(out.to_vec()?, [0, 0, 1, 1, 2, 2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn new<S: IntoDimension>(global: S, local: S) -> Self {
        Self { global: extents(global), local: Some(extents(local)) }
    }

    /// As [`new`](Self::new), with each length in `global` rounded up to whole work-groups.
    ///
    /// ```
    /// # use usm_ndarray::kernel::NdRange;
    /// assert_eq!(NdRange::covering((30, 100), (16, 16)), NdRange::new((32, 112), (16, 16)));
    /// ```
    pub fn covering<S: IntoDimension>(global: S, local: S) -> Self {
        let mut range = Self::new(global, local);
        for (len, &group) in range.global.iter_mut().zip(range.local.iter().flatten()) {
            *len = len.checked_next_multiple_of(group).unwrap_or(*len);
        }
        range
    }
}

impl<S: IntoDimension> From<S> for NdRange {
    fn from(global: S) -> Self {
        Self { global: extents(global), local: None }
    }
}

/// A range divided into work-groups, and checked against a kernel and a device.
pub(super) struct Grid {
    pub global: Extents,
    pub local: Extents,
    pub groups: Extents,
}

fn product(extents: &[usize]) -> usize {
    extents.iter().fold(1, |product, &len| product.saturating_mul(len))
}

impl Grid {
    pub fn new(name: &'static str, range: &NdRange, code: &Lowered, on: &Device) -> Result<Self> {
        let (global, private) = (&range.global, code.kernel.private_bytes());
        let max_size = on.max_work_group_size().min(MAX_PRIVATE_BYTES / private.max(1));
        let invalid = |fault: String| {
            let limits = format!(
                "on {on}, this kernel takes up to {MAX_GROUPS} work-groups of up to {max_size} \
                 work-items"
            );
            Err(Error::invalid(name, format!("{fault}; {limits}")))
        };
        if max_size == 0 {
            return invalid(format!("the arrays of one work-item take {private} bytes"));
        } else if global.len() != code.axes {
            let axes = code.axes;
            return invalid(format!(
                "the range {global:?} is not {axes}-D, as the kernel's ids are"
            ));
        }
        match &range.local {
            Some(local) if !(1..=max_size).contains(&product(local)) => {
                return invalid(format!("a work-group cannot have the size {local:?}"));
            }
            Some(local)
                if local.len() != global.len()
                    || global.iter().zip(local).any(|(all, group)| all % group != 0) =>
            {
                return invalid(format!(
                    "work-groups of {local:?} do not divide the range {global:?}: see \
                     `NdRange::covering`"
                ));
            }
            None if code.uses_groups => {
                return invalid(
                    "the kernel uses work-groups: size them with `NdRange::new`".into(),
                );
            }
            _ => {}
        }
        let local = match &range.local {
            Some(local) if !code.has_row_groups => local.clone(),
            _ => choose_group(global, code.has_row_groups, on, max_size),
        };
        let groups: Extents = global.iter().zip(&local).map(|(all, n)| all.div_ceil(*n)).collect();
        if product(&groups) > MAX_GROUPS {
            return invalid(format!("the range {global:?} is too large for groups of {local:?}"));
        }
        Ok(Self { global: global.clone(), local, groups })
    }

    pub fn group_count(&self) -> usize {
        product(&self.groups)
    }

    pub fn group_size(&self) -> usize {
        product(&self.local)
    }
}

/// Chooses a work-group size, for a kernel whose results do not depend on it.
fn choose_group(
    global: &[usize],
    has_row_groups: bool,
    device: &Device,
    max_size: usize,
) -> Extents {
    let mut remaining = match device.profile().style {
        // Every GPU can run this many work-items in a group, however many registers each needs.
        Style::Gpu => 256,
        // A driver may recompile for each size, so only four are used. Even a short range gets
        // several groups for each thread, since a work-item may run for long.
        _ => {
            let share = product(global) / (4 * device.compute_units().max(1));
            let wanted = share.min(global[global.len() - 1].saturating_mul(2));
            [1024, 256, 64].into_iter().find(|&size| size <= wanted).unwrap_or(16)
        }
    }
    .min(1 << max_size.ilog2());
    let mut local: Extents = smallvec![1; global.len()];
    for (group, &len) in local.iter_mut().zip(global).rev() {
        *group =
            if has_row_groups { remaining } else { len.clamp(1, remaining).next_power_of_two() };
        remaining /= *group;
    }
    local
}
