//! The callbacks by which other crates recognise their own types as USM.

use super::UsmInterface;
use parking_lot::Mutex;
use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

type Checker = Arc<dyn Fn(&dyn Any) -> Option<UsmInterface> + Send + Sync>;

/// How many times one checker may be running on a thread, on the nested parts of an object.
const MAX_NESTING: usize = 32;

/// In the order of registration. No checker is called or dropped under the lock.
static CHECKERS: Mutex<BTreeMap<u64, Checker>> = Mutex::new(BTreeMap::new());

/// A registered checker. Dropping this leaves the checker registered.
#[derive(Debug)]
pub struct CheckerId(u64);

impl CheckerId {
    /// Removes the checker. A search that has already begun may still call it.
    ///
    /// ```
    /// # use usm_ndarray::add_external_usm_checker;
    /// let state = std::sync::Arc::new(());
    /// let held = state.clone();
    /// // SAFETY: it never answers.
    /// let checker = unsafe { add_external_usm_checker(move |_| { let _held = &held; None }) };
    /// checker.remove();
    /// assert_eq!(std::sync::Arc::strong_count(&state), 1); // the checker has been dropped
    /// ```
    pub fn remove(self) {
        let checker = CHECKERS.lock().remove(&self.0);
        drop(checker);
    }
}

/// Registers a callback that is called with each [`Link::Foreign`](crate::Link::Foreign), and
/// describes the objects that it knows to be USM.
///
/// Checkers run in the order of registration, until one answers. One that panics has not answered.
/// A checker may add and remove checkers, and may chase bases itself: it is not called again with
/// an object that it is already examining.
///
/// ```
/// # use usm_ndarray::{add_external_usm_checker, prelude::*};
/// struct Tensor(UsmArray<f32, Ix1>);
///
/// // SAFETY: a borrowed `Tensor` keeps its array alive and unwritten.
/// let checker = unsafe {
///     add_external_usm_checker(|object| Some(object.downcast_ref::<Tensor>()?.0.usm_interface()))
/// };
/// checker.remove();
/// ```
///
/// # Safety
/// The checker's answers are trusted as those of a [`UsmSource`](crate::UsmSource) are.
pub unsafe fn add_external_usm_checker(
    checker: impl Fn(&dyn Any) -> Option<UsmInterface> + Send + Sync + 'static,
) -> CheckerId {
    static NEXT_ID: AtomicU64 = AtomicU64::new(0);
    let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
    CHECKERS.lock().insert(id, Arc::new(checker));
    CheckerId(id)
}

/// The first answer that a checker gives.
pub(super) fn recognise(object: &dyn Any) -> Option<UsmInterface> {
    type Call = (u64, usize, std::any::TypeId);
    thread_local!(static RUNNING: RefCell<Vec<Call>> = const { RefCell::new(Vec::new()) });

    let checkers = CHECKERS.lock().clone();
    checkers.into_iter().find_map(|(id, checker)| {
        let call = (id, std::ptr::from_ref(object).addr(), object.type_id());
        let is_looping = RUNNING.with_borrow(|running| {
            running.contains(&call) || running.iter().filter(|c| c.0 == id).count() >= MAX_NESTING
        });
        if is_looping {
            return None;
        }
        RUNNING.with_borrow_mut(|running| running.push(call));
        let answer = catch_unwind(AssertUnwindSafe(|| checker(object)));
        RUNNING.with_borrow_mut(Vec::pop);
        answer.ok().flatten()
    })
}
