//! The crate's own worker threads.
//!
//! rayon's global pool belongs to the program, whose tasks may block for as long as they like. So
//! we keep a private pool, and wait for it with a condition variable: a rayon worker that waits in
//! rayon's way runs its own pool's tasks meanwhile.

use super::fork::ProcessLocal;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, mpsc};
use std::time::{Duration, Instant};

/// The stack that a main thread has by default on Linux, and that drivers' compilers expect.
const LARGE_STACK: usize = 8 << 20;

/// The address space that a thread takes: its stack, and the arena that glibc's `malloc` reserves.
const ADDRESS_SPACE_PER_THREAD: usize = 66 << 20;

/// How often a thread looks whether its workers are done before it sleeps. That takes about as long
/// as it would to be woken.
const SPINS: usize = 128;

/// How long a worker polls for another region. Waking one that sleeps costs about a third of this.
const POLL: Duration = Duration::from_micros(100);

/// The workers that are polling for a region, and the regions that are handed to them.
#[derive(Default)]
struct Standby {
    /// The workers that nothing has been handed to, and one entry for each of the others. `None`
    /// sends a worker back to the pool.
    state: parking_lot::Mutex<(usize, Vec<Option<Arc<ParallelRegion>>>)>,
    has_entries: AtomicBool,
}

impl Standby {
    fn get() -> &'static Self {
        static STANDBY: ProcessLocal<Standby> = ProcessLocal::new();
        STANDBY.get()
    }

    /// Hands an entry to at most so many workers, and returns how many there were.
    fn hand(&self, entry: Option<&Arc<ParallelRegion>>, workers: usize) -> usize {
        let (idle, entries) = &mut *self.state.lock();
        let handed = workers.min(*idle);
        *idle -= handed;
        entries.extend(std::iter::repeat_n(entry.cloned(), handed));
        self.has_entries.store(!entries.is_empty(), Ordering::Relaxed);
        handed
    }

    /// The next region, if one comes in time. The caller has counted itself as idle.
    fn poll(&self) -> Option<Arc<ParallelRegion>> {
        let start = Instant::now();
        loop {
            let is_late = start.elapsed() > POLL;
            if is_late || self.has_entries.load(Ordering::Relaxed) {
                let (idle, entries) = &mut *self.state.lock();
                if let Some(entry) = entries.pop() {
                    self.has_entries.store(!entries.is_empty(), Ordering::Relaxed);
                    return entry;
                } else if is_late {
                    *idle -= 1;
                    return None;
                }
            }
            (0..8).for_each(|_| std::hint::spin_loop());
        }
    }
}

/// `None` if the work should stay on the calling thread.
fn pool() -> Option<&'static ThreadPool> {
    static POOL: ProcessLocal<OnceLock<Option<ThreadPool>>> = ProcessLocal::new();
    POOL.get().get_or_init(start_pool).as_ref()
}

/// As many threads as are wanted, or fewer if the system refuses them.
fn start_pool() -> Option<ThreadPool> {
    let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|text| text.parse().ok());
    let wanted = asked.filter(|&threads| threads > 0).unwrap_or_else(available);
    // The arrays need the address space more than the threads do.
    let most = wanted.min(address_space() / 4 / ADDRESS_SPACE_PER_THREAD);
    let builder = || ThreadPoolBuilder::new().thread_name(|i| format!("usm-worker-{i}"));
    std::iter::successors(Some(most), |threads| Some(threads / 2))
        .take_while(|&threads| threads > 1)
        .find_map(|threads| builder().num_threads(threads).build().ok())
}

/// The number of CPUs that this process may use.
pub(super) fn available() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The limit that `ulimit -v` sets.
fn address_space() -> usize {
    #[cfg(unix)]
    {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` is valid for writes.
        if unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) } == 0 {
            return usize::try_from(limit.rlim_cur).unwrap_or(usize::MAX);
        }
    }
    usize::MAX
}

/// How many threads a parallel region may use, the caller's included. A caller in a rayon pool gets
/// no more than that pool has.
pub(super) fn count() -> usize {
    let own = pool().map_or(1, ThreadPool::current_num_threads);
    rayon::current_thread_index().map_or(own, |_| own.min(rayon::current_num_threads()))
}

/// A parallel region, as its workers see it.
struct ParallelRegion {
    state: Mutex<RegionState>,
    /// Signalled when the last running worker leaves.
    all_done: Condvar,
}

struct RegionState {
    /// What a worker does, until the region closes.
    work: Option<&'static (dyn Fn() + Sync)>,
    running: usize,
    panic: Option<Box<dyn Any + Send>>,
}

impl ParallelRegion {
    fn state(&self) -> MutexGuard<'_, RegionState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does a worker's part, and then counts it as idle, before the region's owner can go on.
    fn join(&self) {
        let work = {
            let mut state = self.state();
            state.running += 1;
            state.work
        };
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work.iter().for_each(|work| work())));
        Standby::get().state.lock().0 += 1;
        let mut state = self.state();
        state.panic = state.panic.take().or(outcome.err());
        state.running -= 1;
        if state.running == 0 {
            self.all_done.notify_one();
        }
    }

    /// Stops more workers from starting, waits for those that are running, and returns the payload
    /// if one panicked.
    fn close(&self) -> Option<Box<dyn Any + Send>> {
        self.state().work = None;
        for _ in (0..SPINS).take_while(|_| self.state().running > 0) {
            (0..16).for_each(|_| std::hint::spin_loop());
        }
        let all_done = self.all_done.wait_while(self.state(), |state| state.running > 0);
        all_done.unwrap_or_else(PoisonError::into_inner).panic.take()
    }
}

/// Runs `own` on this thread, while up to `workers` others each run `work`. A worker that has not
/// started when `own` returns never does, so `own` must finish whatever is left.
pub(super) fn fork_join(workers: usize, work: &(dyn Fn() + Sync), own: impl FnOnce()) {
    let Some(pool) = (workers > 0).then(pool).flatten() else { return own() };
    // SAFETY: only the lifetime changes. Nothing below unwinds before `close`, after which no
    // worker has the reference.
    let work = Some(unsafe {
        std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(work)
    });
    let state = Mutex::new(RegionState { work, running: 0, panic: None });
    let region = Arc::new(ParallelRegion { state, all_done: Condvar::new() });
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        let asleep = workers - Standby::get().hand(Some(&region), workers);
        for region in std::iter::repeat_n(region.clone(), asleep) {
            pool.spawn(move || {
                let mut next = Some(region);
                while let Some(region) = next {
                    region.join();
                    next = Standby::get().poll();
                }
            });
        }
        own();
    }));
    if let Some(payload) = region.close().or(outcome.err()) {
        panic::resume_unwind(payload);
    }
}

/// Calls `f` once with each number below `len`, in parallel. A thread takes `chunk` at a time.
pub(crate) fn for_each(len: usize, chunk: usize, f: &(dyn Fn(usize) + Sync)) {
    if len <= chunk {
        return (0..len).for_each(f);
    }
    let next = AtomicUsize::new(0);
    let work = || {
        let starts = std::iter::repeat_with(|| next.fetch_add(chunk, Ordering::Relaxed));
        for start in starts.take_while(|&start| start < len) {
            (start..len.min(start + chunk)).for_each(f);
        }
    };
    fork_join(count().min(len.div_ceil(chunk)) - 1, &work, work);
}

/// Calls `f` where a library's calls to rayon go to our pool, and tells it how many threads it may
/// use. If that is 1, it must not call rayon.
pub(super) fn in_pool(f: impl FnOnce(usize) + Send) {
    let threads = count();
    let Some(pool) = pool().filter(|_| threads > 1) else { return f(1) };
    if pool.current_thread_index().is_some() {
        return f(threads);
    }
    Standby::get().hand(None, usize::MAX);
    let task: Box<dyn FnOnce(usize) + Send + '_> = Box::new(f);
    // SAFETY: only the lifetime changes, and this thread waits below until the task is gone.
    let task: Box<dyn FnOnce(usize) + Send> = unsafe { std::mem::transmute(task) };
    let (sender, receiver) = mpsc::sync_channel(1);
    pool.spawn(move || _ = sender.send(panic::catch_unwind(AssertUnwindSafe(|| task(threads)))));
    if let Ok(Err(payload)) = receiver.recv() {
        panic::resume_unwind(payload);
    }
}

/// Calls `f` on a new thread with a large stack, or on this one if the system refuses. It is for
/// compilers and drivers, whose recursion the caller's stack may be too small for.
pub(super) fn on_large_stack<R: Send>(f: impl FnOnce() -> R + Send) -> R {
    let mut f = Some(f);
    let mut call = || f.take().expect("it is called once")();
    let outcome = std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("usm-compiler".into());
        builder.stack_size(LARGE_STACK).spawn_scoped(scope, &mut call).map(|thread| thread.join())
    });
    match outcome {
        Ok(Ok(result)) => result,
        Ok(Err(payload)) => panic::resume_unwind(payload),
        Err(_) => call(),
    }
}
