//! Least-significant-digit radix sort. Each byte takes a histogram, an exclusive scan of its counts
//! and a scatter.

use super::buffers::DoubleBuffer;
use crate::backend::library::Sorting;
use crate::error::Result;
use crate::graph::Graph;
use crate::plan::{Lowering, SlotAddress};
use crate::runtime::{Argument, LaunchSize};
use usm_kernels::templates::RadixSort;
use usm_kernels::{DType, Profile};

/// The shortest row that is sorted by radix, for each byte of an element. A shorter one takes
/// fewer merges than that takes passes.
const MIN_RADIX: usize = 4096;

/// The most elements that the radix kernels take at once, since their positions have 32 bits.
const MAX_RADIX: usize = 1 << 30;

fn scatter_kernel(job: &Sorting<SlotAddress>) -> RadixSort {
    RadixSort { dtype: job.dtype, has_indices: job.indices.is_some(), scatters: true }
}

pub(super) fn suits(job: &Sorting<SlotAddress>, profile: &Profile) -> bool {
    scatter_kernel(job).suits(profile)
        && job.len >= MIN_RADIX * job.dtype.size()
        && job.rows * job.len <= MAX_RADIX
}

pub(super) fn lower(
    job: &Sorting<SlotAddress>,
    buffers: &DoubleBuffer<'_>,
    to: &mut Lowering<'_>,
) -> Result<()> {
    let scatter = scatter_kernel(job);
    // Enough spans for several waves of groups. More would only lengthen the counts.
    let chunk_len = (job.rows * job.len / (32 * to.profile().compute_units))
        .clamp(1, job.len)
        .next_multiple_of(scatter.tile());
    let chunks = job.len.div_ceil(chunk_len);
    let counts = to.temporary(&[job.rows, RadixSort::DIGITS * chunks], DType::I32)?;
    let size = LaunchSize::new(job.rows * chunks, RadixSort::DIGITS);
    for (byte, mut args) in buffers.passes(job.dtype.size(), to).into_iter().enumerate() {
        let sizes = [job.len, chunk_len, chunks, 8 * byte].map(|n| n as u64);
        args.push(Argument::Address(SlotAddress::of(&counts)));
        args.extend([job.flip, job.nan].into_iter().chain(sizes).map(Argument::Scalar));
        // SAFETY: these are the template's arguments, and it stays within the rows and counts.
        unsafe {
            to.launch(RadixSort { scatters: false, ..scatter }, args.clone(), size);
            to.assign(&counts, Graph::buffer(&counts).exclusive_sum("sort"));
            to.launch(scatter, args, size);
        }
    }
    Ok(())
}
