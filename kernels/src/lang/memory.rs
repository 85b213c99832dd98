//! Arrays in memory: the addresses of their elements, local allocations, and loads and stores.

use super::bounds::Indexed;
use super::data::{Data, Place};
use super::error::{Traced, reject};
use super::pointer::Pointer;
use super::syntax::Type;
use super::tracer::Tracer;
use crate::ir::{Builder, Builtin, Ty, Val};

impl<'b> Tracer<'b> {
    pub fn element_of_view(&mut self, param: usize, indices: &[Val<'b>]) -> Traced<Place<'b>> {
        let now: Vec<_> = indices.iter().map(|&index| self.ids.axis_of(index)).collect();
        let (name, view) = (self.frames[0].function.params[param].0, self.view(param));
        if indices.len() != view.shape.len() {
            let (rank, count) = (view.shape.len(), indices.len());
            return reject(format!("`{name}` has rank {rank}, but is indexed as rank {count}"));
        }
        let before = view.indexed_by.get_or_insert(now.clone());
        before.iter_mut().zip(now).filter(|(a, b)| **a != *b).for_each(|(axis, _)| *axis = None);

        let step = |pointer: Pointer<'b>, (index, &stride): (&Val<'b>, &Val<'b>)| {
            pointer.offset_by(index.bitcast(Ty::I64) * stride)
        };
        let mut pointer = indices.iter().zip(&view.strides).fold(view.first.clone(), step);
        for (axis, (&index, len)) in indices.iter().zip(view.shape.clone()).enumerate() {
            pointer.checks.extend(self.check(index, len, Indexed::View { param, axis }));
        }
        Ok(Place::Pointer(pointer))
    }

    pub fn element_of_array(
        &mut self,
        array: Pointer<'b>,
        at: Val<'b>,
        text: &str,
    ) -> Traced<Place<'b>> {
        let Some(len) = array.length() else { return reject(format!("`{text}` is not an array")) };
        let mut pointer = array.field(0).offset_by(at.bitcast(Ty::I64));
        pointer.checks.extend(self.check_array(at, len, text));
        Ok(Place::Pointer(pointer))
    }

    /// Allocates local memory, which the group zeroes cooperatively.
    pub fn local(&mut self, ty: &Type) -> Traced<Place<'b>> {
        // The device's own limit is checked later. This one keeps sizes from overflowing until
        // then.
        if ty.elements() > u32::MAX as usize {
            return reject(format!("no device has the local memory for a {ty}"));
        }
        let b = self.b;
        self.ids.uses_groups = true;
        if self.jumps.loops > 0 {
            // Some work-items may still be using it in the previous iteration.
            b.barrier();
        }
        let pointer = Pointer::new(b, ty, self.status.is_some(), |ty, len| {
            let (buffer, lane) = (b.local(ty, len), b.builtin(Builtin::LocalId, Ty::I64));
            let (size, zero) = (b.builtin(Builtin::GroupSize, Ty::I64), b.literal(ty, 0));
            // All work-items take the same number of iterations, which CPU compilers need.
            b.advance(b.var(lane.like(0)), lane.like(len), size, |first| {
                b.when((first + lane).lt(len), || buffer.store(first + lane, zero));
            });
            buffer
        });
        b.barrier();
        Ok(Place::Pointer(pointer))
    }
}

/// Loads a whole value, ignoring the pointer's bounds checks.
pub fn load<'b>(from: &Pointer<'b>) -> Data<'b> {
    let fields = |count| (0..count).map(|number| load(&from.field(number))).collect();
    match from.ty() {
        Type::Scalar(_) => Data::Elem(from.load_scalar()),
        Type::Tuple(parts) => Data::Tuple(fields(parts.len())),
        Type::Array(_, len) => Data::Array(fields(len)),
    }
}

/// Stores plain data of the pointer's type, ignoring its bounds checks.
pub fn store<'b>(b: &'b Builder, to: &Pointer<'b>, data: &Data<'b>) {
    if let Data::Elem(elem) = data {
        to.store_scalar(*elem);
    } else if let Some(repeated) = repeated(data) {
        let int = |n: usize| b.literal(Ty::I64, n);
        let store = |at| store(b, &to.field(0).offset_by(at), repeated);
        b.advance(b.var(int(0)), int(data.parts().len()), int(1), store);
    } else if let Data::Tuple(parts) | Data::Array(parts) = data {
        parts.iter().enumerate().for_each(|(number, part)| store(b, &to.field(number), part));
    }
}

/// The element of an array such as `[x; 1000]`, which a loop should store instead of unrolled code.
fn repeated<'d, 'b>(data: &'d Data<'b>) -> Option<&'d Data<'b>> {
    const UNROLLED: usize = 64;
    let Data::Array(parts) = data else { return None };
    let names = |part: &Data<'b>| part.values().into_iter().map(Val::value).collect::<Vec<_>>();
    let first = names(parts.first()?);
    (parts.len() * first.len() > UNROLLED && parts.iter().all(|part| names(part) == first))
        .then(|| &parts[0])
}
