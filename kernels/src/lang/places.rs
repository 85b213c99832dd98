//! Variables and their parts: whatever can be read, written or borrowed.

use super::cell::Cell;
use super::data::{Data, Flow, check_size, mistyped, not_plain, refuse};
use super::syntax::{Expr, Type};
use super::tracer::Tracer;
use crate::DType;
use crate::ir::Val;
use crate::ops::{Elem, ElemVar};

/// The longest array that is indexed by choosing among its elements, which keeps it in registers.
const CHOSEN: usize = 4;

#[derive(Clone)]
pub enum Place<'b> {
    /// Something that never changes.
    Value(Data<'b>),
    Var(ElemVar<'b>),
    /// The real part of a complex variable, or the imaginary one if this is 1.
    Part(ElemVar<'b>, usize),
    Tuple(Vec<Place<'b>>),
    Cell(Cell<'b>),
}

fn part(z: Elem<'_>, number: usize) -> Data<'_> {
    Data::Elem(Elem::new(z.dtype.real(), z.im.filter(|_| number == 1).unwrap_or(z.re)))
}

impl Place<'_> {
    /// The place at the end of any references.
    pub fn settled(mut self) -> Self {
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
            Self::Cell(cell) => cell.is_number(),
        }
    }

    /// How many fields it has as a tuple or a complex number.
    fn fields(&self) -> usize {
        let dtype = match self {
            Self::Value(Data::Elem(z)) => z.dtype,
            Self::Var(z) => z.get().dtype,
            Self::Value(Data::Tuple(parts)) => return parts.len(),
            Self::Tuple(parts) => return parts.len(),
            Self::Cell(cell) => match cell.ty() {
                Type::Scalar(dtype) => dtype,
                Type::Tuple(parts) => return parts.len(),
                Type::Array(..) => return 0,
            },
            Self::Value(_) | Self::Part(..) => return 0,
        };
        if dtype.is_complex() { 2 } else { 0 }
    }

    fn field(self, number: usize) -> Flow<Self> {
        if number >= self.fields() {
            return mistyped("a field is taken of something that does not have it");
        }
        Ok(match self {
            Self::Value(Data::Elem(z)) => Self::Value(part(z, number)),
            Self::Value(data) => Self::Value(data.parts()[number].clone()),
            Self::Var(z) | Self::Part(z, _) => Self::Part(z, number),
            Self::Tuple(mut parts) => parts.swap_remove(number),
            Self::Cell(cell) => Self::Cell(cell.field(number)),
        })
    }
}

impl<'b> Tracer<'b> {
    /// The place that an expression names, or one that holds its value.
    pub fn place(&mut self, expr: &Expr) -> Flow<Place<'b>> {
        Ok(match *expr {
            Expr::Binding(number) => self.frame().bindings[number].clone(),
            Expr::Field(base, number) => self.place(base)?.settled().field(number)?,
            Expr::Index(base, index, text) => {
                let (base, index) = (self.place(base)?.settled(), self.expr(index)?);
                self.index(base, &index, text)?
            }
            Expr::Deref(reference) => match self.expr(reference)? {
                Data::Ref(place) => Place::clone(&place),
                view => Place::Value(view),
            },
            _ => Place::Value(self.expr(expr)?),
        })
    }

    /// Likewise for a reference, through which even a temporary can be written.
    pub fn borrow(&mut self, expr: &Expr) -> Flow<Place<'b>> {
        let is_named =
            matches!(expr, Expr::Binding(_) | Expr::Field(..) | Expr::Index(..) | Expr::Deref(_));
        match self.place(expr)? {
            Place::Value(data) if !is_named => self.keep(data, true),
            place => Ok(place),
        }
    }

    /// The place for a new variable.
    pub fn keep(&mut self, data: Data<'b>, is_mut: bool) -> Flow<Place<'b>> {
        Ok(match data {
            Data::Elem(elem) if is_mut => Place::Var(elem.var()),
            Data::Tuple(parts) => Place::Tuple(
                parts.into_iter().map(|part| self.keep(part, is_mut)).collect::<Flow<_>>()?,
            ),
            Data::Array(ref parts) if (is_mut || parts.len() > CHOSEN) && data.ty().is_some() => {
                self.spill(&data)?
            }
            _ => Place::Value(data),
        })
    }

    /// Puts data in private memory.
    fn spill(&mut self, data: &Data<'b>) -> Flow<Place<'b>> {
        let Some(ty) = data.ty() else { return not_plain() };
        let place = Place::Cell(Cell::private(self.b, &ty));
        self.write(&place, data).map(|()| place)
    }

    pub fn index(&mut self, base: Place<'b>, index: &Data<'b>, text: &str) -> Flow<Place<'b>> {
        let indices = index.parts().iter().map(|index| match index.elem()? {
            Elem { dtype: DType::U64, re, .. } => Ok(re),
            Elem { dtype, .. } => mistyped(format!("`{text}` is indexed by {dtype}")),
        });
        let indices = indices.collect::<Flow<Vec<Val<'b>>>>()?;
        match (base, &indices[..]) {
            (Place::Value(Data::View(param)), _) => self.element_of_view(param, &indices),
            (Place::Cell(cell), &[index]) => self.element_of_array(cell, index, text),
            (Place::Value(Data::Array(parts)), &[index]) => {
                if let Some(part) = index.constant().and_then(|at| parts.get(at as usize)) {
                    return Ok(Place::Value(part.clone()));
                } else if parts.is_empty() || parts.len() > CHOSEN {
                    let spilled = self.spill(&Data::Array(parts))?;
                    return self.index(spilled, &Data::usize(index), text);
                }
                let checks = self.check_array(index, parts.len(), text);
                self.checked(checks.as_slice(), || {});
                let choose = |rest: Data<'b>, at: usize| parts[at].or_else(index.eq(at), &rest);
                let outside = checks.and(parts[0].ty()).map(|ty| Data::constant(self.b, &ty, &[]));
                let last = outside.unwrap_or_else(|| parts[0].clone());
                (0..parts.len()).try_fold(last, choose).map(Place::Value)
            }
            _ => refuse(format!("`{text}` takes one `usize` as its index")),
        }
    }

    pub fn read(&mut self, place: &Place<'b>) -> Flow<Data<'b>> {
        Ok(match place {
            Place::Value(data) => data.clone(),
            Place::Var(var) => Data::Elem(var.get()),
            Place::Part(z, number) => part(z.get(), *number),
            Place::Tuple(parts) => {
                Data::Tuple(parts.iter().map(|part| self.read(part)).collect::<Flow<_>>()?)
            }
            Place::Cell(cell) => {
                check_size(&cell.ty())?;
                self.fetch(cell, || cell.load())
            }
        })
    }

    pub fn write(&mut self, place: &Place<'b>, data: &Data<'b>) -> Flow {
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
            Place::Cell(_) if data.ty().is_none() => return not_plain(),
            Place::Cell(cell) if !data.is_of(&cell.ty()) => {
                return mistyped(format!("something else is written where {} belongs", cell.ty()));
            }
            Place::Cell(cell) => self.checked(&cell.checks, || cell.store(data)),
        }
        Ok(())
    }
}
