//! What a template needs to know about a device.

use crate::ir::Kernel;

/// How a device runs a work-group, which decides the schedules that suit it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Style {
    /// Many work-items in flight. Consecutive ones should access consecutive memory, to coalesce.
    Gpu,
    /// A CPU whose driver vectorises across the work-items of a work-group. Barriers are slow.
    Cpu,
    /// A CPU that runs each instruction for the whole work-group before the next, as the native
    /// interpreter does. Barriers are free, and one instruction can reduce or scan the work-group.
    Lockstep,
}

/// The abilities and limits of a device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Profile {
    /// How the device runs a work-group.
    pub style: Style,
    /// The largest work-group, a power of two.
    pub max_group: usize,
    /// Bytes of local (CUDA: shared) memory for one work-group.
    pub local_bytes: usize,
    /// The size of a sub-group (warp), a power of two, if its work-items can shuffle values.
    pub subgroup: Option<usize>,
    /// Whether a work-group that has started is guaranteed forward progress, so that a later one
    /// may spin-wait for it.
    pub forward_progress: bool,
    /// Bytes of arguments that one kernel may take.
    pub argument_bytes: usize,
    /// Multiprocessors on a GPU. Results depend on it, so a CPU's thread count never goes here.
    pub compute_units: usize,
    /// Work-items that can be resident on one multiprocessor.
    pub items_per_unit: usize,
    /// Whether `f64` is supported.
    pub f64: bool,
    /// Whether 64-bit elements can be updated atomically.
    pub wide_atomics: bool,
    /// Whether the target has instructions that convert between `f16` and `f32`.
    pub half_conversions: bool,
}

impl Profile {
    /// The work-items that can be resident on a multiprocessor of NVIDIA's or AMD's data-centre
    /// GPUs.
    pub const USUAL_ITEMS_PER_UNIT: usize = 2048;

    /// Work-items that can be resident on the whole device: one full wave.
    pub fn resident_items(&self) -> usize {
        self.compute_units * self.items_per_unit
    }

    /// Describes the first limit that a kernel exceeds, if any. The message calls the kernel
    /// `name`.
    pub fn exceeded_limit(&self, kernel: &Kernel, name: &str) -> Option<String> {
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
            forward_progress: true,
            argument_bytes: 4096,
            compute_units,
            items_per_unit: Self::USUAL_ITEMS_PER_UNIT,
            f64: true,
            wide_atomics: true,
            half_conversions: true,
        }
    }
}
