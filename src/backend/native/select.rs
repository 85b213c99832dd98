//! Order statistics, by the standard library's introselect. Several in one row divide it between
//! them.

use crate::backend::library::Selection;
use crate::backend::threads;
use std::slice;

/// The fewest keys that are worth a task.
const MIN_TASK: usize = 1 << 14;

/// # Safety
/// The addresses are valid as `job` describes, and nothing else uses the keys or the results.
pub unsafe fn run(job: &Selection) {
    let row = [row::<u8>, row::<u16>, row::<u32>, row::<u64>][job.dtype.size().ilog2() as usize];
    // SAFETY: the caller's promise, and each row has its own part of the memory.
    threads::for_each(job.rows, (MIN_TASK / job.len).max(1), &|at| unsafe { row(job, at) });
}

unsafe fn row<K: Ord + Copy + Send>(job: &Selection, row: usize) {
    let Selection { len, count, .. } = *job;
    // SAFETY: as for `run`.
    unsafe {
        let keys = slice::from_raw_parts_mut(job.keys.as_unified::<K>().add(row * len), len);
        let ranks = slice::from_raw_parts(job.ranks.as_unified::<i64>().add(row * count), count);
        let pair = |&rank: &i64| [rank as usize, (rank as usize + 1).min(len - 1)];
        let mut wanted: smallvec::SmallVec<[_; 8]> = ranks.iter().flat_map(pair).collect();
        wanted.sort_unstable();
        wanted.dedup();
        place(keys, &wanted, 0);
        for (at, ranks) in ranks.iter().map(pair).enumerate() {
            for (result, rank) in job.results.iter().zip(ranks) {
                result.as_unified::<K>().add(row * count + at).write(keys[rank]);
            }
        }
    }
}

/// Puts the keys of some ascending ranks in their places. The first key has the rank `first`.
fn place<K: Ord>(keys: &mut [K], ranks: &[usize], first: usize) {
    let middle = ranks.len() / 2;
    if let Some(&rank) = ranks.get(middle) {
        let (before, _, after) = keys.select_nth_unstable(rank - first);
        place(before, &ranks[..middle], first);
        place(after, &ranks[middle + 1..], rank + 1);
    }
}
