//! The tracer's state.

use super::bounds::{CheckSite, RangeAnalysis};
use super::data::Place;
use super::ids::Ids;
use super::jumps::Jumps;
use super::pointer::Pointer;
use super::syntax::Function;
use crate::ir::{Builder, Val, Variable};

/// A call that is being inlined.
pub struct Frame<'b> {
    pub function: &'static Function,
    pub bindings: Vec<Place<'b>>,
    /// The jump target of `return`.
    pub target: usize,
}

/// An array that is an argument of the kernel.
pub struct View<'b> {
    pub first: Pointer<'b>,
    /// The lengths are `u64`, and the strides `i64`.
    pub shape: Vec<Val<'b>>,
    pub strides: Vec<Val<'b>>,
    /// For each of its axes, the axis of the range whose global id has been the index in every
    /// access so far. It is `None` before the first access.
    pub indexed_by: Option<Vec<Option<usize>>>,
}

/// A work-item's first failed bounds check: the index of its site plus one, or 0 for none, and the
/// array index.
#[derive(Clone, Copy)]
pub struct Status<'b> {
    pub site: Variable<'b>,
    pub index: Variable<'b>,
}

/// The state of the translation of one kernel, or of one mapped device function.
pub struct Tracer<'b> {
    pub b: &'b Builder,
    pub frames: Vec<Frame<'b>>,
    pub jumps: Jumps<'b>,
    pub ranges: RangeAnalysis<'b>,
    pub ids: Ids<'b>,
    /// For each parameter of the kernel, the array that it is.
    pub views: Vec<Option<View<'b>>>,
    /// The bounds checks that could not be eliminated.
    pub sites: Vec<CheckSite>,
    /// Where a failed check is recorded. It is `None` if the kernel is unchecked.
    pub status: Option<Status<'b>>,
}

impl<'b> Tracer<'b> {
    pub fn new(b: &'b Builder) -> Self {
        let (frames, jumps, ids, views, sites) = Default::default();
        Self { b, frames, jumps, ranges: RangeAnalysis::new(b), ids, views, sites, status: None }
    }

    pub fn frame(&mut self) -> &mut Frame<'b> {
        self.frames.last_mut().expect("an expression is in a function")
    }

    pub fn view(&mut self, param: usize) -> &mut View<'b> {
        self.views[param].as_mut().expect("the parameter is an array")
    }
}
