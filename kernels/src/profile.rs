//! What a template needs to know about a device.

use crate::ir::Kernel;

/// How a device runs a work-group, which decides the shape of its kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    /// Many threads in flight: neighbouring work-items should touch neighbouring memory.
    Gpu,
    /// A compiler that vectorises across the work-items of a group. Barriers are slow.
    Cpu,
    /// Each instruction runs for the whole group before the next, so barriers are free and the
    /// group can be reduced in one instruction.
    Lockstep,
}

/// The abilities and limits of a device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Profile {
    /// The family of kernel shapes that suits the device.
    pub style: Style,
    /// The largest work-group, a power of two.
    pub max_group: usize,
    /// Bytes of local memory for one work-group.
    pub local_bytes: usize,
    /// The width of a sub-group whose work-items can shuffle values, a power of two.
    pub subgroup: Option<usize>,
    /// Whether a group that has started keeps running, so that a later one may wait for it.
    pub groups_can_wait: bool,
    /// Bytes of arguments that one kernel may take.
    pub argument_bytes: usize,
    /// Multiprocessors on a GPU. Results depend on it, so a CPU's thread count never goes here.
    pub compute_units: usize,
    /// Work-items that one multiprocessor holds at once.
    pub items_per_unit: usize,
    /// Whether `f64` is supported.
    pub f64: bool,
    /// Whether 64-bit elements can be updated atomically.
    pub wide_atomics: bool,
    /// Whether the target has instructions that convert between `f16` and `f32`.
    pub half_conversions: bool,
}

impl Profile {
    /// The work-items that a multiprocessor of NVIDIA's or AMD's data-centre GPUs holds at once.
    pub const USUAL_ITEMS_PER_UNIT: usize = 2048;

    /// Work-items that the whole device holds at once.
    pub fn resident_items(&self) -> usize {
        self.compute_units * self.items_per_unit
    }

    /// What a kernel needs past these limits, if anything, in words that call it `name`.
    pub fn excess(&self, kernel: &Kernel, name: &str) -> Option<String> {
        let needs = [
            ("local memory", kernel.local_bytes(), self.local_bytes),
            ("arguments", kernel.argument_bytes(), self.argument_bytes),
        ];
        let (what, bytes, limit) = needs.into_iter().find(|(_, bytes, limit)| bytes > limit)?;
        Some(format!("{bytes} bytes of {what} in {name}: its limit is {limit}"))
    }

    /// The profile of an NVIDIA GPU with so many multiprocessors.
    pub fn cuda(compute_units: usize) -> Self {
        Self {
            style: Style::Gpu,
            max_group: 1024,
            local_bytes: 48 << 10,
            subgroup: Some(32),
            groups_can_wait: true,
            argument_bytes: 4096,
            compute_units,
            items_per_unit: Self::USUAL_ITEMS_PER_UNIT,
            f64: true,
            wide_atomics: true,
            half_conversions: true,
        }
    }
}
