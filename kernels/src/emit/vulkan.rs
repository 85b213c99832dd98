//! What a Vulkan device offers to a kernel, and how the kernel takes its arguments.

use crate::ir::{Kernel, Param};

/// What the SPIR-V for a Vulkan device depends on, apart from the kernel.
#[derive(Clone, Copy, Debug)]
pub struct Vulkan {
    /// The 32-bit words of push constants.
    pub push_words: usize,
    /// For `f32` and for `f64`, whether subnormal numbers can be kept.
    pub keeps_subnormals: [bool; 2],
    /// Whether rounding to the nearest even can be asked for, rather than trusted.
    pub sets_rounding: bool,
    /// Whether the driver is llvmpipe. It makes a load from a uniform address even in a short branch
    /// that no work-item takes, and folds a quotient of a constant zero whatever the divisor.
    pub is_llvmpipe: bool,
    /// Whether the driver is NVIDIA's. Its assembler can drop a negation that feeds a minimum or a
    /// maximum of integers, which it also makes of a comparison and a selection. And it can fail to
    /// wrap a result that is narrowed.
    pub is_nvidia: bool,
}

impl Vulkan {
    /// The specialisation constant that is the size of a work-group.
    pub const GROUP_SIZE_ID: u32 = 0;

    /// The words that each argument takes. They follow one with the id of the dispatch's first
    /// work-group.
    pub fn argument_words(kernel: &Kernel) -> impl Iterator<Item = usize> {
        kernel
            .params
            .iter()
            .map(|param| if let Param::Scalar(ty) = param { ty.size().div_ceil(4) } else { 2 })
    }

    /// How many of so many words are push constants. If that is not all, the next two push constants
    /// are the address of the rest.
    pub fn pushed(&self, words: usize) -> usize {
        if words <= self.push_words { words } else { self.push_words - 2 }
    }
}
