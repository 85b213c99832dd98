//! What an expression gives while a function is traced, and why it may give nothing.

use super::places::Place;
use super::syntax::Type;
use crate::DType;
use crate::ir::{Builder, Rvalue, Ty, Val};
use crate::ops::Elem;
use std::fmt::Display;
use std::rc::Rc;

/// Why tracing does not go on to the next expression.
pub enum Stop {
    /// No work-item gets there: all have met `break`, `continue` or `return`.
    Jumped,
    /// The function cannot be compiled, for this reason.
    Refused(String),
}

pub type Flow<T = ()> = Result<T, Stop>;

pub fn refuse<T>(why: impl Into<String>) -> Flow<T> {
    Err(Stop::Refused(why.into()))
}

pub fn not_plain<T>() -> Flow<T> {
    refuse(
        "a reference, a view, an `Item` or local memory cannot be chosen or stored while the \
         kernel runs: put the code that uses it in each branch",
    )
}

/// A user's trait can give a built-in method's name to one of another type. rustc has then checked
/// other code than is traced, so whatever reaches memory has its types checked again.
pub fn mistyped<T>(what: impl Display) -> Flow<T> {
    refuse(format!(
        "{what}: a method means the built-in one of its name, even where a trait of yours has it"
    ))
}

/// Refuses a value that is too large to trace element by element. No device could hold it.
pub fn check_size(ty: &Type) -> Flow {
    const MAX_ELEMENTS: usize = 1 << 20;
    if ty.elements() > MAX_ELEMENTS {
        return refuse(format!("a work-item cannot hold a {ty}: put it in an array argument"));
    }
    Ok(())
}

#[derive(Clone)]
pub enum Data<'b> {
    Elem(Elem<'b>),
    Tuple(Vec<Data<'b>>),
    Array(Vec<Data<'b>>),
    /// A reference, or local memory.
    Ref(Rc<Place<'b>>),
    /// The array that is this parameter of the kernel.
    View(usize),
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

    pub fn elem(&self) -> Flow<Elem<'b>> {
        match self {
            Self::Elem(elem) => Ok(*elem),
            _ => refuse("operators and methods take single numbers: apply them to each element"),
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
    pub fn or_else(&self, cond: Val<'b>, other: &Self) -> Flow<Self> {
        let Some(ty) = self.ty() else { return not_plain() };
        // Conditions stay in the form that tells `bounds` the most.
        let pick = |(yes, no): (Val<'b>, Val<'b>)| match (yes.ty(), yes.constant(), no.constant()) {
            (Ty::Bool, _, Some(0)) => cond & yes,
            (Ty::Bool, Some(1), _) => cond | no,
            _ => cond.select(yes, no),
        };
        Ok(Self::from_values(&ty, self.values().into_iter().zip(other.values()).map(pick)))
    }
}
