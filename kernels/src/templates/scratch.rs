//! Scratch space in local (shared) memory, through which work-items exchange reducers' states.

use crate::DType;
use crate::ir::{Buffer, Builder, Ty, Val};
use crate::ops::{Elem, State};
use std::cell::RefCell;

/// An array of `len` states of any reducer, stored as a structure of arrays.
pub(super) struct Scratch<'b> {
    b: &'b Builder,
    len: usize,
    /// One array for each type and field of a state, declared when it is first needed.
    arrays: RefCell<Vec<((Ty, usize), Buffer<'b>)>>,
}

impl<'b> Scratch<'b> {
    pub fn new(b: &'b Builder, len: usize) -> Self {
        Self { b, len, arrays: RefCell::default() }
    }

    fn array(&self, ty: Ty, field: usize) -> Buffer<'b> {
        let arrays = &mut *self.arrays.borrow_mut();
        if !arrays.iter().any(|(key, _)| *key == (ty, field)) {
            arrays.push(((ty, field), self.b.local(ty, self.len)));
        }
        arrays.iter().find(|(key, _)| *key == (ty, field)).expect("it was just added").1
    }

    pub fn store(&self, state: &[Elem<'b>], at: Val<'b>) {
        for (field, part) in state.iter().flat_map(|elem| elem.stored()).enumerate() {
            self.array(part.ty(), field).store(at, part);
        }
    }

    /// Loads the state at an index. Its elements have the types of `like`.
    pub fn load(&self, like: &[Elem<'b>], at: Val<'b>) -> State<'b> {
        let mut fields = 0..;
        let mut read = |dtype: DType| {
            let fields = fields.by_ref().take(dtype.parts());
            let parts = fields.map(|field| self.array(dtype.storage(), field).load(at));
            Elem::from_stored(dtype, &parts.collect::<Vec<_>>())
        };
        like.iter().map(|elem| read(elem.dtype)).collect()
    }
}
