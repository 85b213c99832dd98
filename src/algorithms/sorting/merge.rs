//! Bottom-up merge sort, with merges divided among work-items by merge path. A GPU first sorts
//! tiles in local memory.

use super::buffers::DoubleBuffer;
use crate::backend::library::Sorting;
use crate::error::Result;
use crate::plan::{Lowering, SlotAddress};
use crate::runtime::{Argument, LaunchSize};
use usm_kernels::templates::{MergeSort, MergeSortStep};
use usm_kernels::{DType, Style};

/// On a CPU, about how many elements one work-item merges. They amortise its merge-path search.
const PART: usize = 8192;

pub(super) fn lower(
    job: &Sorting<SlotAddress>,
    buffers: &DoubleBuffer<'_>,
    to: &mut Lowering<'_>,
) -> Result<()> {
    let (profile, Sorting { dtype, rows, len, .. }) = (to.profile(), *job);
    let plain = MergeSort {
        dtype,
        has_indices: job.indices.is_some(),
        step: MergeSortStep::Merge,
        group_size: 1,
    };
    let fits = |sort: &MergeSort| {
        sort.group_size <= profile.max_group && sort.local_bytes() <= profile.local_bytes
    };
    let sizes = [256, 128, 64, 32].into_iter().filter(|_| profile.style == Style::Gpu);
    let tiled = sizes.map(|group_size| MergeSort { group_size, ..plain }).find(fits);
    let (sort, first, part) =
        tiled.map_or((plain, 1, PART), |sort| (sort, sort.tile(), sort.tile()));
    let merges = std::iter::successors(Some(first), |width| Some(width * 2))
        .take_while(|&width| width < len);
    let steps: &[_] = if tiled.is_some() {
        &[MergeSortStep::Partition, MergeSortStep::MergeTile]
    } else {
        &[MergeSortStep::Merge]
    };
    let on_chip =
        tiled.map(|_| (&[MergeSortStep::SortTile][..], len.next_power_of_two().clamp(8, part)));
    let passes: Vec<_> = on_chip.into_iter().chain(merges.map(|width| (steps, width))).collect();

    let parts = len.div_ceil(part);
    let partitions = SlotAddress::of(&to.temporary(&[rows * parts], DType::I64)?);
    for (&(steps, width), mut args) in passes.iter().zip(buffers.passes(passes.len(), to)) {
        let sizes = [rows, len, width, parts].map(|n| n as u64);
        args.extend(
            steps.contains(&MergeSortStep::Partition).then_some(Argument::Address(partitions)),
        );
        args.extend([job.flip, job.nan].into_iter().chain(sizes).map(Argument::Scalar));
        for &step in steps {
            let groups = match step {
                MergeSortStep::Merge | MergeSortStep::Partition => {
                    (rows * parts).div_ceil(sort.group_size)
                }
                MergeSortStep::SortTile => rows.div_ceil(part / width) * parts,
                MergeSortStep::MergeTile => rows * parts,
            };
            let size = LaunchSize::new(groups, sort.group_size);
            // SAFETY: these are the template's arguments, and it stays within the rows and
            // partitions.
            unsafe { to.launch(MergeSort { step, ..sort }, args.clone(), size) };
        }
    }
    Ok(())
}
