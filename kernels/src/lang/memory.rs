//! Views and arrays: their elements, the checks on their indices, and their methods.

use super::bounds::Bound;
use super::cell::Cell;
use super::data::{Data, Flow, refuse};
use super::places::Place;
use super::syntax::Type;
use super::tracer::Tracer;
use crate::DType;
use crate::ir::{Atomic, Builtin, Ty, Val, Variable};
use crate::ops::Elem;

/// An array that is an argument of the kernel.
pub struct View<'b> {
    pub first: Cell<'b>,
    /// `u64` and `i64`.
    pub shape: Vec<Val<'b>>,
    pub strides: Vec<Val<'b>>,
    /// For each of its axes, the axis of the range whose global id has been every index so far.
    pub followed: Option<Vec<Option<usize>>>,
}

/// What is indexed.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Subject {
    /// An axis of the array that is this parameter of the kernel.
    View { param: usize, axis: usize },
    /// A local or private array, by its text in the source.
    Array { text: String, len: usize },
}

/// An index that is not known to be in range when the kernel is compiled.
#[derive(Clone, Debug)]
pub struct Site {
    /// What it must be in range for.
    pub subject: Subject,
    /// The most that it can be.
    pub bound: Bound,
}

#[derive(Clone, Copy)]
pub struct Check<'b> {
    is_inside: Val<'b>,
    index: Val<'b>,
    site: usize,
}

/// A work-item's first failed check: one more than the number of its site, or 0, and the index.
#[derive(Clone, Copy)]
pub struct Verdict<'b> {
    pub site: Variable<'b>,
    pub index: Variable<'b>,
}

impl<'b> Tracer<'b> {
    fn check(&mut self, index: Val<'b>, len: Val<'b>, subject: Subject) -> Option<Check<'b>> {
        if self.facts.is_less(index, len) {
            return None;
        }
        self.sites.push(Site { subject, bound: self.facts.bound(index) });
        let site = self.sites.len() - 1;
        self.verdict.map(|_| Check { is_inside: index.lt(len), index, site })
    }

    pub fn check_array(&mut self, index: Val<'b>, len: usize, text: &str) -> Option<Check<'b>> {
        self.check(index, index.like(len), Subject::Array { text: text.into(), len })
    }

    /// Makes an access if its checks pass, and notes the failure if not.
    pub fn checked(&self, checks: &[Check<'b>], access: impl FnOnce()) {
        let all = checks.iter().map(|check| check.is_inside).reduce(|a, b| a & b);
        let Some((all, verdict)) = all.zip(self.verdict) else { return access() };
        self.b.branch(all, access, || {
            let (mut site, mut index) = (verdict.site.get(), verdict.index.get());
            for check in checks {
                let is_first = site.eq(0) & !check.is_inside;
                site = site.unless(is_first, check.site + 1);
                index = index.unless(is_first, check.index);
            }
            verdict.site.set(site);
            verdict.index.set(index);
        });
    }

    /// What `access` gives of a cell, or zero if the cell does not exist.
    pub fn fetch(&self, cell: &Cell<'b>, access: impl FnOnce() -> Data<'b>) -> Data<'b> {
        if cell.checks.is_empty() {
            return access();
        }
        let ty = cell.ty();
        let zeros = Data::constant(self.b, &ty, &[]).values();
        let vars: Vec<_> = zeros.into_iter().map(|zero| self.b.var(zero)).collect();
        self.checked(&cell.checks, || {
            vars.iter().zip(access().values()).for_each(|(var, value)| var.set(value));
        });
        Data::from_values(&ty, vars.iter().map(|var| var.get()))
    }

    fn view(&mut self, param: usize) -> &mut View<'b> {
        self.views[param].as_mut().expect("the parameter is an array")
    }

    pub fn element_of_view(&mut self, param: usize, indices: &[Val<'b>]) -> Flow<Place<'b>> {
        let now: Vec<_> = indices.iter().map(|&index| self.ids.axis_of(index)).collect();
        let (name, view) = (self.frames[0].function.params[param].0, self.view(param));
        if indices.len() != view.shape.len() {
            let (rank, count) = (view.shape.len(), indices.len());
            return refuse(format!("`{name}` has rank {rank}, but is indexed as rank {count}"));
        }
        let before = view.followed.get_or_insert(now.clone());
        before.iter_mut().zip(now).filter(|(a, b)| **a != *b).for_each(|(axis, _)| *axis = None);

        let step = |cell: Cell<'b>, (index, &stride): (&Val<'b>, &Val<'b>)| {
            cell.moved(index.bitcast(Ty::I64) * stride)
        };
        let mut cell = indices.iter().zip(&view.strides).fold(view.first.clone(), step);
        for (axis, (&index, len)) in indices.iter().zip(view.shape.clone()).enumerate() {
            cell.checks.extend(self.check(index, len, Subject::View { param, axis }));
        }
        Ok(Place::Cell(cell))
    }

    pub fn element_of_array(
        &mut self,
        array: Cell<'b>,
        at: Val<'b>,
        text: &str,
    ) -> Flow<Place<'b>> {
        let Some(len) = array.length() else { return refuse(format!("`{text}` is no array")) };
        let mut cell = array.field(0).moved(at.bitcast(Ty::I64));
        cell.checks.extend(self.check_array(at, len, text));
        Ok(Place::Cell(cell))
    }

    /// New local memory, which the group fills with zeros.
    pub fn local(&mut self, ty: &Type) -> Flow<Place<'b>> {
        // Far past any device's limit, which is checked later, sizes would overflow.
        if ty.elements() > u32::MAX as usize {
            return refuse(format!("no device has the local memory for a {ty}"));
        }
        let b = self.b;
        self.ids.is_grouped = true;
        if self.jumps.loops > 0 {
            // Some work-items may still be using it in the turn before.
            b.barrier();
        }
        let cell = Cell::new(b, ty, self.verdict.is_some(), |ty, len| {
            let (buffer, lane) = (b.local(ty, len), b.builtin(Builtin::LocalId, Ty::I64));
            let (size, zero) = (b.builtin(Builtin::GroupSize, Ty::I64), b.literal(ty, 0));
            // All work-items take the same number of turns, which CPU compilers need.
            b.advance(b.var(lane.like(0)), lane.like(len), size, |first| {
                b.when((first + lane).lt(len), || buffer.store(first + lane, zero));
            });
            buffer
        });
        b.barrier();
        Ok(Place::Cell(cell))
    }

    pub fn array_method(&mut self, name: &str, on: Place<'b>, args: &[Data<'b>]) -> Flow<Data<'b>> {
        if let (Some(op), [index, values @ ..]) = (name.strip_prefix("atomic_"), args) {
            let values = values.iter().map(|x| Ok(x.elem()?.re)).collect::<Flow<Vec<_>>>()?;
            if let Place::Cell(cell) = self.index(on, index, "local memory")? {
                return self.atomic(op, &cell, &values);
            }
            return refuse(format!("`{name}` needs a view or local memory"));
        }
        let literal = |len: usize| vec![self.b.literal(Ty::U64, len)];
        let shape = match on {
            Place::Value(Data::View(param)) => self.view(param).shape.clone(),
            Place::Value(Data::Array(parts)) => literal(parts.len()),
            Place::Cell(cell) => cell.length().map_or(Vec::new(), literal),
            _ => return refuse(format!("a tuple has no method `{name}` in kernels")),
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
            _ => return refuse(format!("an array has no method `{name}` in kernels")),
        })
    }

    fn atomic(&mut self, name: &str, cell: &Cell<'b>, values: &[Val<'b>]) -> Flow<Data<'b>> {
        let unknown = || refuse(format!("{} has no method `atomic_{name}`", cell.ty()));
        let Some((dtype, buffer, at)) = cell.address() else { return unknown() };
        if !matches!(
            dtype,
            DType::I32 | DType::U32 | DType::F32 | DType::I64 | DType::U64 | DType::F64
        ) {
            return unknown();
        }
        let (op, value) = match (name, values) {
            ("load", []) => (Atomic::Load, at),
            ("store", &[value]) => {
                self.checked(&cell.checks, || buffer.atomic_store(at, value));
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
        Ok(self.fetch(cell, || {
            let old = match op {
                Atomic::Load => buffer.atomic_load(at),
                Atomic::CompareExchange => buffer.compare_exchange(at, value, values[1]),
                _ => buffer.atomic(op, at, value),
            };
            Data::Elem(Elem::new(dtype, old))
        }))
    }
}
