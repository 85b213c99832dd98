//! Fourier transforms along one axis, by RustFFT.

use crate::backend::fork::ProcessLocal;
use crate::backend::library::Transform;
use crate::backend::{DeviceAddress, threads};
use num_complex::Complex;
use parking_lot::Mutex;
use quick_cache::unsync::Cache;
use std::any::Any;
use std::slice;
use std::sync::Arc;
use usm_libraries::fourier::{Fft, Planned};

/// The most plans that are kept. Each has a table as long as its row.
const MAX_PLANS: usize = 16;
/// The fewest elements that are worth a task.
const MIN_TASK: usize = 1 << 14;
/// Strided rows are transposed so many at a time, which fill whole cache lines.
const COLUMNS: usize = 16;

type AnyPlan = Arc<dyn Any + Send + Sync>;

struct Plans(Mutex<Cache<(usize, usize, bool), AnyPlan>>);

impl Default for Plans {
    fn default() -> Self {
        Self(Mutex::new(Cache::new(MAX_PLANS)))
    }
}

fn plan<T: Planned>(len: usize, is_inverse: bool) -> Arc<dyn Fft<T>> {
    static PLANS: ProcessLocal<Plans> = ProcessLocal::new();
    let (plans, key) = (&PLANS.get().0, (size_of::<T>(), len, is_inverse));
    let known = plans.lock().get(&key).and_then(|plan| plan.downcast_ref().cloned());
    known.unwrap_or_else(|| {
        let plan = T::plan(len, is_inverse);
        plans.lock().insert(key, Arc::new(plan.clone()));
        plan
    })
}

/// # Safety
/// The addresses are valid as `job` describes, and nothing else uses the result.
pub unsafe fn run(job: &Transform, sides: [DeviceAddress; 2]) {
    // SAFETY: the caller's promise.
    unsafe {
        if job.dtype.needs_f64() { along::<f64>(job, sides) } else { along::<f32>(job, sides) }
    }
}

unsafe fn along<T: Planned>(
    &Transform { outer, lens: [len, ..], inner, is_inverse, .. }: &Transform,
    [source, result]: [DeviceAddress; 2],
) {
    let plan = plan::<T>(len, is_inverse);
    let zeros = |len| vec![Complex::new(T::zero(), T::zero()); len];
    let (width, blocks) = (COLUMNS.min(inner), inner.div_ceil(COLUMNS));
    let (count, share) = (outer * blocks, (outer * blocks).div_ceil(8 * threads::count()));
    let share = share.max(MIN_TASK.div_ceil(len * width));
    threads::for_each(count.div_ceil(share), 1, &|task| {
        let (from, to) = (source.as_unified::<Complex<T>>(), result.as_unified::<Complex<T>>());
        // The padding keeps the transposed rows out of each other's cache sets.
        let (mut scratch, pitch) = (zeros(plan.get_inplace_scratch_len()), len + COLUMNS / 2);
        let mut rows = zeros(if inner == 1 { 0 } else { width * pitch });
        for block in task * share..count.min((task + 1) * share) {
            let (first, width) = (
                block / blocks * len * inner + block % blocks * width,
                width.min(inner - block % blocks * width),
            );
            // SAFETY: `run`'s caller promises that both arrays are valid, and blocks are disjoint.
            unsafe {
                if inner == 1 {
                    to.add(first).copy_from_nonoverlapping(from.add(first), len);
                    plan.process_with_scratch(
                        slice::from_raw_parts_mut(to.add(first), len),
                        &mut scratch,
                    );
                    continue;
                }
                for at in 0..len {
                    let line = slice::from_raw_parts(from.add(first + at * inner), width);
                    rows[at..].iter_mut().step_by(pitch).zip(line).for_each(|(own, it)| *own = *it);
                }
                rows.chunks_mut(pitch)
                    .take(width)
                    .for_each(|row| plan.process_with_scratch(&mut row[..len], &mut scratch));
                for at in 0..len {
                    let line = slice::from_raw_parts_mut(to.add(first + at * inner), width);
                    rows[at..].iter().step_by(pitch).zip(line).for_each(|(own, it)| *it = *own);
                }
            }
        }
    });
}
