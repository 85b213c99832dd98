//! Variables and their parts: allocating, indexing, reading and writing places.

use super::data::{Data, Place, part};
use super::error::{Traced, check_size, mistyped, not_plain, reject};
use super::memory::{load, store};
use super::pointer::Pointer;
use super::syntax::Pattern;
use super::tracer::Tracer;
use crate::DType;
use crate::ir::Val;
use crate::ops::Elem;

/// The longest immutable array that is indexed by a chain of selects, which keeps it in registers.
const MAX_SELECTED: usize = 4;

impl<'b> Tracer<'b> {
    /// The place for a new variable. Mutable and long arrays go to private memory.
    pub fn allocate(&mut self, data: Data<'b>, is_mut: bool) -> Traced<Place<'b>> {
        Ok(match data {
            Data::Elem(elem) if is_mut => Place::Var(elem.var()),
            Data::Tuple(parts) => Place::Tuple(
                parts.into_iter().map(|part| self.allocate(part, is_mut)).collect::<Traced<_>>()?,
            ),
            Data::Array(ref parts)
                if (is_mut || parts.len() > MAX_SELECTED) && data.ty().is_some() =>
            {
                self.spill(&data)?
            }
            _ => Place::Value(data),
        })
    }

    /// Puts data in private memory.
    fn spill(&mut self, data: &Data<'b>) -> Traced<Place<'b>> {
        let Some(ty) = data.ty() else { return not_plain() };
        let place = Place::Pointer(Pointer::private(self.b, &ty));
        self.write(&place, data).map(|()| place)
    }

    pub fn index(&mut self, base: Place<'b>, index: &Data<'b>, text: &str) -> Traced<Place<'b>> {
        let indices = index.parts().iter().map(|index| match index.elem()? {
            Elem { dtype: DType::U64, re, .. } => Ok(re),
            Elem { dtype, .. } => mistyped(format!("`{text}` is indexed by {dtype}")),
        });
        let indices = indices.collect::<Traced<Vec<Val<'b>>>>()?;
        match (base, &indices[..]) {
            (Place::Value(Data::View(param)), _) => self.element_of_view(param, &indices),
            (Place::Pointer(pointer), &[index]) => self.element_of_array(pointer, index, text),
            (Place::Value(Data::Array(parts)), &[index]) => {
                if let Some(part) = index.constant().and_then(|at| parts.get(at as usize)) {
                    return Ok(Place::Value(part.clone()));
                } else if parts.is_empty() || parts.len() > MAX_SELECTED {
                    let spilled = self.spill(&Data::Array(parts))?;
                    return self.index(spilled, &Data::usize(index), text);
                }
                let checks = self.check_array(index, parts.len(), text);
                self.checked(checks.as_slice(), || {});
                let choose = |rest: Data<'b>, at: usize| parts[at].select(index.eq(at), &rest);
                let outside = checks.and(parts[0].ty()).map(|ty| Data::constant(self.b, &ty, &[]));
                let last = outside.unwrap_or_else(|| parts[0].clone());
                (0..parts.len()).try_fold(last, choose).map(Place::Value)
            }
            _ => reject(format!("`{text}` takes one `usize` as its index")),
        }
    }

    pub fn read(&mut self, place: &Place<'b>) -> Traced<Data<'b>> {
        Ok(match place {
            Place::Value(data) => data.clone(),
            Place::Var(var) => Data::Elem(var.get()),
            Place::Part(z, number) => part(z.get(), *number),
            Place::Tuple(parts) => {
                Data::Tuple(parts.iter().map(|part| self.read(part)).collect::<Traced<_>>()?)
            }
            Place::Pointer(pointer) => {
                check_size(&pointer.ty())?;
                self.checked_read(pointer, || load(pointer))
            }
        })
    }

    pub fn write(&mut self, place: &Place<'b>, data: &Data<'b>) -> Traced {
        match place {
            Place::Value(_) => return not_plain(),
            Place::Var(var) => var.set(data.elem()?),
            Place::Part(z, 0) => z.set(Elem { re: data.elem()?.re, ..z.get() }),
            Place::Part(z, _) => z.set(Elem { im: Some(data.elem()?.re), ..z.get() }),
            Place::Tuple(places) => {
                for (place, part) in places.iter().zip(data.parts()) {
                    self.write(place, part)?;
                }
            }
            Place::Pointer(_) if data.ty().is_none() => return not_plain(),
            Place::Pointer(pointer) if !data.is_of(&pointer.ty()) => {
                return mistyped(format!(
                    "something else is written where {} belongs",
                    pointer.ty()
                ));
            }
            Place::Pointer(pointer) => {
                self.checked(&pointer.checks, || store(self.b, pointer, data))
            }
        }
        Ok(())
    }

    pub fn bind(&mut self, pattern: &Pattern, value: Data<'b>) -> Traced {
        match (pattern, value) {
            (Pattern::Ignore, _) => {}
            (&Pattern::Bind(number, is_mut), value) => {
                self.frame().bindings[number] = self.allocate(value, is_mut)?;
            }
            (Pattern::Parts(_), Data::Ref(_)) => {
                return reject("a pattern cannot look through a reference: put `*` before it");
            }
            (Pattern::Parts(patterns), value) => {
                for (pattern, part) in patterns.iter().zip(value.parts()) {
                    self.bind(pattern, part.clone())?;
                }
            }
        }
        Ok(())
    }
}
