//! The methods of views and arrays: their shapes, and atomics.

use super::data::{Data, Place};
use super::error::{Traced, reject};
use super::pointer::Pointer;
use super::tracer::Tracer;
use crate::DType;
use crate::ir::{Atomic, Ty, Val};
use crate::ops::Elem;

impl<'b> Tracer<'b> {
    pub fn array_method(
        &mut self,
        name: &str,
        on: Place<'b>,
        args: &[Data<'b>],
    ) -> Traced<Data<'b>> {
        if let (Some(op), [index, values @ ..]) = (name.strip_prefix("atomic_"), args) {
            let values = values.iter().map(|x| Ok(x.elem()?.re)).collect::<Traced<Vec<_>>>()?;
            if let Place::Pointer(pointer) = self.index(on, index, "local memory")? {
                return self.atomic(op, &pointer, &values);
            }
            return reject(format!("`{name}` needs a view or local memory"));
        }
        let literal = |len: usize| vec![self.b.literal(Ty::U64, len)];
        let shape = match on {
            Place::Value(Data::View(param)) => self.view(param).shape.clone(),
            Place::Value(Data::Array(parts)) => literal(parts.len()),
            Place::Pointer(pointer) => pointer.length().map_or(Vec::new(), literal),
            _ => return reject(format!("a tuple has no method `{name}` in kernels")),
        };
        let one = self.b.literal(Ty::U64, 1);
        let len = shape.iter().fold(one, |len, &extent| len * extent);
        let extents = || shape.iter().copied().map(Data::usize).collect();
        Ok(match (name, &shape[..]) {
            ("len", _) | ("dim", [_]) => Data::usize(len),
            ("is_empty", _) => Data::bool(len.eq(0)),
            ("ndim", _) => Data::usize(one.like(shape.len())),
            ("shape", _) => Data::Array(extents()),
            ("dim", _) => Data::Tuple(extents()),
            ("nrows", &[extent, _]) | ("ncols", &[_, extent]) => Data::usize(extent),
            _ => return reject(format!("an array has no method `{name}` in kernels")),
        })
    }

    fn atomic(
        &mut self,
        name: &str,
        pointer: &Pointer<'b>,
        values: &[Val<'b>],
    ) -> Traced<Data<'b>> {
        let unknown = || reject(format!("{} has no method `atomic_{name}`", pointer.ty()));
        let Some((dtype, buffer, at)) = pointer.address() else { return unknown() };
        if !matches!(
            dtype,
            DType::I32 | DType::U32 | DType::F32 | DType::I64 | DType::U64 | DType::F64
        ) {
            return unknown();
        }
        let (op, value) = match (name, values) {
            ("load", []) => (Atomic::Load, at),
            ("store", &[value]) => {
                self.checked(&pointer.checks, || buffer.atomic_store(at, value));
                return Ok(Data::UNIT);
            }
            ("add", &[value]) => (Atomic::Add, value),
            ("sub", &[value]) => (Atomic::Add, -value),
            ("min", &[value]) => (Atomic::Min, value),
            ("max", &[value]) => (Atomic::Max, value),
            ("and", &[value]) => (Atomic::And, value),
            ("or", &[value]) => (Atomic::Or, value),
            ("xor", &[value]) => (Atomic::Xor, value),
            ("swap", &[value]) => (Atomic::Exchange, value),
            ("compare_exchange", &[expected, _]) => (Atomic::CompareExchange, expected),
            _ => return unknown(),
        };
        Ok(self.checked_read(pointer, || {
            let old = match op {
                Atomic::Load => buffer.atomic_load(at),
                Atomic::CompareExchange => buffer.compare_exchange(at, value, values[1]),
                _ => buffer.atomic(op, at, value),
            };
            Data::Elem(Elem::new(dtype, old))
        }))
    }
}
