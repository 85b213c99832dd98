//! Local memory in which the work-items of a group leave partial results for each other.

use crate::DType;
use crate::ir::{Buffer, Builder, Ty, Val};
use crate::ops::{Elem, State};
use std::cell::RefCell;

/// A number of places, each for one state of any reducer.
pub(super) struct Shelf<'b> {
    b: &'b Builder,
    len: usize,
    /// By type and by position in a state. Each is made when it is first needed.
    arrays: RefCell<Vec<((Ty, usize), Buffer<'b>)>>,
}

impl<'b> Shelf<'b> {
    pub fn new(b: &'b Builder, len: usize) -> Self {
        Self { b, len, arrays: RefCell::default() }
    }

    fn array(&self, ty: Ty, slot: usize) -> Buffer<'b> {
        let arrays = &mut *self.arrays.borrow_mut();
        if !arrays.iter().any(|(key, _)| *key == (ty, slot)) {
            arrays.push(((ty, slot), self.b.local(ty, self.len)));
        }
        arrays.iter().find(|(key, _)| *key == (ty, slot)).expect("it was just added").1
    }

    pub fn put(&self, state: &[Elem<'b>], at: Val<'b>) {
        for (slot, part) in state.iter().flat_map(|elem| elem.stored()).enumerate() {
            self.array(part.ty(), slot).store(at, part);
        }
    }

    /// The state at a place, which has the types of `like`.
    pub fn get(&self, like: &[Elem<'b>], at: Val<'b>) -> State<'b> {
        let mut slots = 0..;
        let mut read = |dtype: DType| {
            let slots = slots.by_ref().take(dtype.parts());
            let parts = slots.map(|slot| self.array(dtype.storage(), slot).load(at));
            Elem::from_stored(dtype, &parts.collect::<Vec<_>>())
        };
        like.iter().map(|elem| read(elem.dtype)).collect()
    }
}
