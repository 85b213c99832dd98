//! Typed pointers into global, local or private memory.

use super::syntax::Type;
use crate::DType;
use crate::ir::{Buffer, Builder, Ty, Val};
use crate::ops::Elem;
use std::rc::Rc;

/// Memory for values of a type, as a structure of arrays: each number in the type has a buffer,
/// which holds that field of every array element.
enum Storage<'b> {
    Scalar(DType, Buffer<'b>),
    Tuple(Vec<Rc<Storage<'b>>>),
    Array(Rc<Storage<'b>>, usize),
}

impl<'b> Storage<'b> {
    /// Allocates `copies` values of a type.
    fn new(ty: &Type, copies: usize, buffer: &mut impl FnMut(Ty, usize) -> Buffer<'b>) -> Rc<Self> {
        Rc::new(match ty {
            Type::Scalar(dtype) => {
                Self::Scalar(*dtype, buffer(dtype.storage(), copies.max(1) * dtype.parts()))
            }
            Type::Tuple(parts) => {
                Self::Tuple(parts.iter().map(|part| Self::new(part, copies, buffer)).collect())
            }
            Type::Array(element, len) => {
                Self::Array(Self::new(element, copies * len, buffer), *len)
            }
        })
    }

    fn ty(&self) -> Type {
        match self {
            Self::Scalar(dtype, _) => Type::Scalar(*dtype),
            Self::Tuple(parts) => Type::Tuple(parts.iter().map(|part| part.ty()).collect()),
            Self::Array(element, len) => Type::Array(element.ty().into(), *len),
        }
    }
}

/// The address of one value in some storage.
#[derive(Clone)]
pub struct Pointer<'b> {
    storage: Rc<Storage<'b>>,
    /// The index of the value, as an `i64`.
    offset: Val<'b>,
    /// The bounds checks that must pass before it is dereferenced.
    pub checks: Vec<BoundsCheck<'b>>,
    /// Whether other work-items may access it concurrently, so that loads and stores must be
    /// atomic.
    may_race: bool,
}

impl<'b> Pointer<'b> {
    /// Allocates one value, whose buffers come from `buffer`.
    pub fn new(
        b: &'b Builder,
        ty: &Type,
        may_race: bool,
        mut buffer: impl FnMut(Ty, usize) -> Buffer<'b>,
    ) -> Self {
        let storage = Storage::new(ty, 1, &mut buffer);
        Self { storage, offset: b.literal(Ty::I64, 0), checks: Vec::new(), may_race }
    }

    pub fn private(b: &'b Builder, ty: &Type) -> Self {
        Self::new(b, ty, false, |ty, len| b.private(ty, len))
    }

    /// Pointer arithmetic, in units of the type pointed to.
    pub fn offset_by(&self, distance: Val<'b>) -> Self {
        Self { offset: self.offset + distance, ..self.clone() }
    }

    pub fn ty(&self) -> Type {
        self.storage.ty()
    }

    pub fn is_number(&self) -> bool {
        matches!(*self.storage, Storage::Scalar(..))
    }

    /// Its length, if it is an array.
    pub fn length(&self) -> Option<usize> {
        match *self.storage {
            Storage::Array(_, len) => Some(len),
            _ => None,
        }
    }

    /// The buffer of a number, and its first index there.
    pub fn address(&self) -> Option<(DType, Buffer<'b>, Val<'b>)> {
        match *self.storage {
            Storage::Scalar(dtype, buffer) => Some((dtype, buffer, self.offset * dtype.parts())),
            _ => None,
        }
    }

    /// Loads the number that it points to, ignoring its bounds checks.
    pub fn load_scalar(&self) -> Elem<'b> {
        let (dtype, buffer, first) = self.address().expect("it points to a number");
        let load = if self.may_race { Buffer::atomic_load } else { Buffer::load };
        let parts: Vec<_> = (0..dtype.parts()).map(|i| load(buffer, first + i)).collect();
        Elem::from_stored(dtype, &parts)
    }

    /// Stores the number that it points to, ignoring its bounds checks.
    pub fn store_scalar(&self, elem: Elem<'b>) {
        let Some((_, buffer, first)) = self.address() else { return };
        let store = if self.may_race { Buffer::atomic_store } else { Buffer::store };
        (0usize..).zip(elem.stored()).for_each(|(i, part)| store(buffer, first + i, part));
    }

    /// A field of a tuple or a complex number, or an element of an array.
    pub fn field(&self, number: usize) -> Self {
        let (storage, offset) = match &*self.storage {
            Storage::Scalar(dtype, buffer) => {
                let part = Storage::Scalar(dtype.real(), *buffer);
                (part.into(), self.offset * dtype.parts() + number)
            }
            Storage::Tuple(parts) => (parts[number].clone(), self.offset),
            Storage::Array(element, len) => (element.clone(), self.offset * *len + number),
        };
        Self { storage, offset, ..self.clone() }
    }
}

/// A bounds check that has been computed but not yet branched on.
#[derive(Clone, Copy)]
pub struct BoundsCheck<'b> {
    pub is_in_bounds: Val<'b>,
    pub index: Val<'b>,
    /// Its index among the kernel's check sites.
    pub site: usize,
}
