//! What an expression evaluates to while it is traced: a value or a place, as in Rust. Their
//! structure is known at compile time, and only the numbers in them are IR values.

use super::error::{Traced, mistyped, not_plain, reject};
use super::pointer::Pointer;
use super::syntax::Type;
use crate::DType;
use crate::ir::{Builder, Rvalue, Ty, Val};
use crate::ops::{Elem, ElemVar};
use std::rc::Rc;

/// A value. Numbers, and tuples and arrays of them, are *plain data*. The other variants exist only
/// at compile time.
#[derive(Clone)]
pub enum Data<'b> {
    Elem(Elem<'b>),
    Tuple(Vec<Data<'b>>),
    Array(Vec<Data<'b>>),
    /// A reference, or local memory.
    Ref(Rc<Place<'b>>),
    /// The array that is this parameter of the kernel.
    View(usize),
    /// The work-item.
    Item,
}

impl<'b> Data<'b> {
    pub const UNIT: Self = Self::Tuple(Vec::new());

    pub fn bool(value: Val<'b>) -> Self {
        Self::Elem(Elem::new(DType::Bool, value))
    }

    pub fn usize(value: Val<'b>) -> Self {
        Self::Elem(Elem::new(DType::U64, value))
    }

    /// Data of a type, with each element from `next`.
    pub fn build(ty: &Type, next: &mut impl FnMut(DType) -> Elem<'b>) -> Self {
        match ty {
            Type::Scalar(dtype) => Self::Elem(next(*dtype)),
            Type::Tuple(parts) => Self::Tuple(parts.iter().map(|t| Self::build(t, next)).collect()),
            Type::Array(t, len) => Self::Array((0..*len).map(|_| Self::build(t, next)).collect()),
        }
    }

    /// Data of a type from the bits of its parts, which are zero where `bits` ends.
    pub fn constant(b: &'b Builder, ty: &Type, bits: &[u64]) -> Self {
        let mut bits = bits.iter().copied();
        Self::build(ty, &mut |dtype| {
            let ty = if dtype == DType::Bool { Ty::Bool } else { dtype.storage() };
            let mut part = || b.define(ty, Rvalue::Const(bits.next().unwrap_or(0)));
            Elem { dtype, re: part(), im: dtype.is_complex().then(part) }
        })
    }

    /// Its type, if it is plain data.
    pub fn ty(&self) -> Option<Type> {
        Some(match self {
            Self::Elem(elem) => Type::Scalar(elem.dtype),
            Self::Tuple(parts) => Type::Tuple(parts.iter().map(Self::ty).collect::<Option<_>>()?),
            Self::Array(parts) => {
                Type::Array(parts.first().unwrap_or(&Self::UNIT).ty()?.into(), parts.len())
            }
            Self::Ref(_) | Self::View(_) | Self::Item => return None,
        })
    }

    /// Whether it is plain data of this type.
    pub fn is_of(&self, ty: &Type) -> bool {
        match (self, ty) {
            (Self::Elem(elem), Type::Scalar(dtype)) => elem.dtype == *dtype,
            (Self::Tuple(parts), Type::Tuple(types)) => {
                parts.len() == types.len() && parts.iter().zip(types).all(|(x, ty)| x.is_of(ty))
            }
            (Self::Array(parts), Type::Array(ty, len)) => {
                parts.len() == *len && parts.iter().all(|x| x.is_of(ty))
            }
            _ => false,
        }
    }

    pub fn elem(&self) -> Traced<Elem<'b>> {
        match self {
            Self::Elem(elem) => Ok(*elem),
            _ => reject("operators and methods take single numbers: apply them to each element"),
        }
    }

    /// The parts of a tuple or an array. Anything else is its own only part.
    pub fn parts(&self) -> &[Self] {
        match self {
            Self::Tuple(parts) | Self::Array(parts) => parts,
            _ => std::slice::from_ref(self),
        }
    }

    /// The IR values of plain data, in order.
    pub fn values(&self) -> Vec<Val<'b>> {
        match self {
            Self::Elem(elem) => std::iter::once(elem.re).chain(elem.im).collect(),
            Self::Tuple(parts) | Self::Array(parts) => {
                parts.iter().flat_map(Self::values).collect()
            }
            Self::Ref(_) | Self::View(_) | Self::Item => Vec::new(),
        }
    }

    /// The inverse of [`Self::values`].
    pub fn from_values(ty: &Type, mut values: impl Iterator<Item = Val<'b>>) -> Self {
        let mut part = || values.next().expect("there is a value for each part");
        Self::build(ty, &mut |dtype| Elem {
            dtype,
            re: part(),
            im: dtype.is_complex().then(&mut part),
        })
    }

    /// `if cond { self } else { other }`
    pub fn select(&self, cond: Val<'b>, other: &Self) -> Traced<Self> {
        let Some(ty) = self.ty() else { return not_plain() };
        // A select of `bool` becomes `&` or `|` where it can, which range analysis understands.
        let pick = |(yes, no): (Val<'b>, Val<'b>)| match (yes.ty(), yes.constant(), no.constant()) {
            (Ty::Bool, _, Some(0)) => cond & yes,
            (Ty::Bool, Some(1), _) => cond | no,
            _ => cond.select(yes, no),
        };
        Ok(Self::from_values(&ty, self.values().into_iter().zip(other.values()).map(pick)))
    }
}

/// Something that can be read, written or borrowed.
#[derive(Clone)]
pub enum Place<'b> {
    /// An immutable value.
    Value(Data<'b>),
    /// A mutable number.
    Var(ElemVar<'b>),
    /// The real part of a complex variable, or the imaginary one if this is 1.
    Part(ElemVar<'b>, usize),
    Tuple(Vec<Place<'b>>),
    /// A value in memory.
    Pointer(Pointer<'b>),
}

/// The real part of a number, or the imaginary part if `number` is 1.
pub fn part(z: Elem<'_>, number: usize) -> Data<'_> {
    Data::Elem(Elem::new(z.dtype.real(), z.im.filter(|_| number == 1).unwrap_or(z.re)))
}

impl Place<'_> {
    /// Follows references to the place at their end.
    pub fn auto_deref(mut self) -> Self {
        while let Self::Value(Data::Ref(place)) = self {
            self = Self::clone(&place);
        }
        self
    }

    pub fn is_number(&self) -> bool {
        match self {
            Self::Value(data) => matches!(data, Data::Elem(_)),
            Self::Var(_) | Self::Part(..) => true,
            Self::Tuple(_) => false,
            Self::Pointer(pointer) => pointer.is_number(),
        }
    }

    /// How many fields it has as a tuple or a complex number.
    fn fields(&self) -> usize {
        let dtype = match self {
            Self::Value(Data::Elem(z)) => z.dtype,
            Self::Var(z) => z.get().dtype,
            Self::Value(Data::Tuple(parts)) => return parts.len(),
            Self::Tuple(parts) => return parts.len(),
            Self::Pointer(pointer) => match pointer.ty() {
                Type::Scalar(dtype) => dtype,
                Type::Tuple(parts) => return parts.len(),
                Type::Array(..) => return 0,
            },
            Self::Value(_) | Self::Part(..) => return 0,
        };
        if dtype.is_complex() { 2 } else { 0 }
    }

    pub fn field(self, number: usize) -> Traced<Self> {
        if number >= self.fields() {
            return mistyped("a field is taken of something that does not have it");
        }
        Ok(match self {
            Self::Value(Data::Elem(z)) => Self::Value(part(z, number)),
            Self::Value(data) => Self::Value(data.parts()[number].clone()),
            Self::Var(z) | Self::Part(z, _) => Self::Part(z, number),
            Self::Tuple(mut parts) => parts.swap_remove(number),
            Self::Pointer(pointer) => Self::Pointer(pointer.field(number)),
        })
    }
}
