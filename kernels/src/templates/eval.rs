//! Computes the terms of a body at one place in the iteration space.

use super::args::Frame;
use super::{Arg, Role, Size, Term};
use crate::ir::Val;
use crate::ops::{Elem, Reducer, State};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// A coordinate for each fold axis.
type Folds = SmallVec<[usize; 4]>;

/// A place in the iteration space, or a pack of neighbouring places, and what is known there. A
/// copy of a site serves for places within it, but must not outlive the block it was used in.
#[derive(Clone)]
pub(super) struct Site<'f, 'b> {
    f: &'f Frame<'b>,
    /// For each outer and row axis, once it is known. Along a pack it is that of the first place.
    coords: Vec<Option<Val<'b>>>,
    /// The number of places.
    pub width: usize,
    /// By term, place in the pack, and fold coordinates.
    known: HashMap<(usize, usize, Folds), Elem<'b>>,
}

impl<'f, 'b> Site<'f, 'b> {
    pub fn new(f: &'f Frame<'b>) -> Self {
        Self {
            f,
            coords: vec![None; f.spec.body.row_axes().end],
            width: 1,
            known: HashMap::default(),
        }
    }

    /// The single place with this coordinate too.
    pub fn at(mut self, axis: usize, coord: Val<'b>) -> Self {
        self.coords[axis] = Some(coord);
        self
    }

    /// The single place with these coordinates too, from the first axis of `axes` on.
    pub fn at_all(self, axes: Range<usize>, coords: &[Val<'b>]) -> Self {
        axes.zip(coords).fold(self, |site, (axis, &coord)| site.at(axis, coord))
    }

    /// The pack that has this number among the packs of some axes.
    pub fn at_pack(mut self, axes: Range<usize>, number: Val<'b>) -> Self {
        let radices: Vec<Size> = axes.clone().map(Size::Packs).collect();
        for (axis, digit) in axes.zip(self.f.digits(number, &radices)) {
            self.width *= self.f.spec.width(axis);
            self.coords[axis] = Some(digit * self.f.spec.width(axis));
        }
        self
    }

    pub fn frame(&self) -> &'f Frame<'b> {
        self.f
    }

    pub fn coordinate(&self, axis: usize) -> Val<'b> {
        self.coords[axis].expect("the coordinate is known")
    }

    fn first_fold(&self) -> usize {
        self.coords.len()
    }

    fn no_folds(&self) -> Folds {
        Folds::from_elem(0, self.f.spec.body.folds.len())
    }

    fn varies_in_pack(&self, axes: u64) -> bool {
        self.f.spec.pack.is_some_and(|(axis, _)| axes >> axis & 1 == 1)
    }

    /// Leaves out of a key whatever the term does not depend on.
    fn key(&self, term: usize, place: usize, folds: &Folds) -> (usize, usize, Folds) {
        let axes = self.f.dependencies[term];
        let folds = folds
            .iter()
            .enumerate()
            .map(|(i, &at)| at * (axes >> (self.first_fold() + i) & 1) as usize);
        (term, if self.varies_in_pack(axes) { place } else { 0 }, folds.collect())
    }

    /// Says what a term is, where it cannot be computed here.
    pub fn bind(&mut self, term: usize, place: usize, value: Elem<'b>) {
        self.known.insert(self.key(term, place, &self.no_folds()), value);
    }

    /// The value of a term at one place of the pack.
    pub fn value(&mut self, term: usize, place: usize) -> Elem<'b> {
        self.compute(term, place, &self.no_folds())
    }

    fn compute_operands(&mut self, term: usize, place: usize, folds: &Folds) -> State<'b> {
        let operands = self.f.spec.body.terms[term].0.operands();
        operands.iter().map(|&operand| self.compute(operand, place, folds)).collect()
    }

    /// A depth-first traversal with a stack of its own, since a chain of terms may be too long for
    /// the thread's.
    fn compute(&mut self, root: usize, place: usize, folds: &Folds) -> Elem<'b> {
        let mut stack = SmallVec::<[_; 8]>::new();
        stack.push((root, folds.clone(), false));
        while let Some((term, folds, has_operands)) = stack.pop() {
            let key = self.key(term, place, &folds);
            if has_operands {
                let value = self.apply(term, key.1, &folds);
                self.known.insert(key, value);
            } else if !self.known.contains_key(&key) {
                let kind = &self.f.spec.body.terms[term].0;
                let axes = if let Term::Fold(.., axes) = kind { *axes } else { 0 };
                let points = self.fold_points(&folds, axes);
                stack.push((term, folds, true));
                for point in points.iter().rev() {
                    stack
                        .extend(kind.operands().iter().rev().map(|&at| (at, point.clone(), false)));
                }
            }
        }
        self.known[&self.key(root, place, folds)]
    }

    /// Computes a term whose operands are known.
    fn apply(&mut self, term: usize, place: usize, folds: &Folds) -> Elem<'b> {
        let f = self.f;
        let (kind, dtype) = &f.spec.body.terms[term];
        match kind {
            Term::Load(access) => self.load(*access, place, folds),
            Term::Scalar(i) => {
                let parts =
                    (0..dtype.parts()).map(|part| f.arg(Arg::Scalar(*i, part), dtype.storage()));
                Elem::from_stored(*dtype, &parts.collect::<Vec<_>>())
            }
            Term::Op(op, _) => op.apply(&self.compute_operands(term, place, folds), *dtype),
            Term::Custom(f, _) => f.0.apply(&self.compute_operands(term, place, folds)),
            Term::Fold(reducer, _, axes) => {
                let points = self.fold_points(folds, *axes);
                let operands = points.iter().map(|point| self.compute_operands(term, place, point));
                if reducer.is_sum() {
                    // In NumPy's order, so that it overflows no sooner. It starts from +0, which
                    // decides the sign of a sum of -0.
                    let zero = Reducer::Sum.identity(f.b, &[*dtype]);
                    return operands.fold(zero, |sum, x| Reducer::Sum.combine(&sum, &x))[0];
                }
                let states: Vec<_> = operands.map(|x| reducer.lift(&x)).collect();
                reducer.result(&reducer.combine_all(&states))
            }
            Term::Gather(access, _) => {
                let distance = self.compute_operands(term, place, folds)[0].re.convert(f.index);
                self.read(*access, self.position(*access, place, folds) + distance)
            }
            Term::Reduce(..) | Term::Scan(..) | Term::Partial(..) => {
                unreachable!("it is bound before it is used")
            }
            Term::State(_) | Term::Scatter(_) => unreachable!("it has no value"),
        }
    }

    /// `folds` with every combination of coordinates on a set of fold axes.
    fn fold_points(&self, folds: &Folds, axes: u64) -> Vec<Folds> {
        let mut points = vec![folds.clone()];
        for (i, &extent) in self.f.spec.body.folds.iter().enumerate() {
            if axes >> (self.first_fold() + i) & 1 == 1 {
                let with = |point: &Folds, at| {
                    point
                        .iter()
                        .enumerate()
                        .map(|(j, &old)| if j == i { at } else { old })
                        .collect()
                };
                points = points
                    .iter()
                    .flat_map(|point| (0..extent).map(move |at| with(point, at)))
                    .collect();
            }
        }
        points
    }

    /// Computes now each term under `roots` for which `is_early` holds, so that it comes before a
    /// loop or a barrier, or so that loads are in flight together.
    pub fn compute_early(&mut self, roots: &[usize], is_early: impl Fn(usize) -> bool) {
        let terms = &self.f.spec.body.terms;
        let mut needed = vec![false; terms.len()];
        roots.iter().for_each(|&root| needed[root] = true);
        let mut early = Vec::new();
        for term in (0..terms.len()).rev() {
            if needed[term] && is_early(term) && !matches!(terms[term].0, Term::State(_)) {
                early.push(term);
            } else if needed[term] && !terms[term].0.reduces_row() {
                terms[term].0.operands().iter().for_each(|&operand| needed[operand] = true);
            }
        }
        for &term in early.iter().rev() {
            for point in self.fold_points(&self.no_folds(), self.f.dependencies[term]) {
                (0..self.width).for_each(|place| _ = self.compute(term, place, &point));
            }
        }
    }

    /// Issues the loads under `roots` that go straight to memory.
    pub fn load_early(&mut self, roots: &[usize]) {
        let body = &self.f.spec.body;
        let is_direct = |term: usize| matches!(body.terms[term].0, Term::Load(access) if !body.accesses[access].staged);
        self.compute_early(roots, is_direct);
    }

    /// Issues all such loads of the body. Those that stay unused are dropped.
    pub fn load_all_early(&mut self) {
        let terms = &self.f.spec.body.terms;
        let loads = (0..terms.len()).filter(|&term| matches!(terms[term].0, Term::Load(_)));
        self.load_early(&loads.collect::<Vec<_>>());
    }

    /// The position of an access, in elements.
    fn position(&self, access: usize, place: usize, folds: &Folds) -> Val<'b> {
        let f = self.f;
        let mut position = f.int(0);
        for (axis, coord) in self.coords.iter().enumerate() {
            if f.spec.body.moves(access) >> axis & 1 == 1 {
                position = position
                    + coord.expect("a coordinate that the access needs") * f.stride(access, axis);
            }
        }
        let steps = folds.iter().enumerate().map(|(i, &at)| (self.first_fold() + i, at));
        let steps =
            steps.chain(f.spec.pack.map(|(axis, _)| (axis, place))).filter(|&(_, count)| count > 0);
        steps.fold(position, |position, (axis, count)| position + f.stride(access, axis) * count)
    }

    fn is_packed(&self, access: usize) -> bool {
        self.width > 1 && self.f.spec.body.accesses[access].packed
    }

    fn load(&self, access: usize, place: usize, folds: &Folds) -> Elem<'b> {
        let f = self.f;
        let super::Access { dtype, role, .. } = f.spec.body.accesses[access];
        if role == Role::Count {
            let count = f.size(Size::Origin(access)) + self.position(access, place, folds);
            return Elem::new(dtype, count.convert(dtype.storage()));
        }
        let (buffer, parts) = (f.buffer(access), dtype.parts());
        if self.is_packed(access) {
            let pack =
                buffer.load_pack(self.position(access, 0, folds) * parts, self.width * parts);
            return Elem::from_stored(dtype, &pack[place * parts..][..parts]);
        }
        self.read(access, self.position(access, place, folds))
    }

    fn read(&self, access: usize, position: Val<'b>) -> Elem<'b> {
        Elem::load(self.f.spec.body.accesses[access].dtype, self.f.buffer(access), position)
    }

    /// Computes some of the body's stores, at each point of the folds that they move along, and
    /// then makes them if `is_inside`.
    pub fn store(&mut self, stores: &[(usize, usize)], is_inside: Option<Val<'b>>) {
        let (body, places, mut writes) = (&self.f.spec.body, 0..self.width, Vec::new());
        for &(access, term) in stores {
            for point in self.fold_points(&self.no_folds(), body.moves(access)) {
                let at = |place| match body.terms[term].0 {
                    Term::Scatter(_) => self.compute_operands(term, place, &point),
                    _ => [self.compute(term, place, &point)][..].into(),
                };
                let values: Vec<_> = places.clone().map(at).collect();
                writes.push((access, point, values));
            }
        }
        let write =
            || writes.iter().for_each(|(access, point, values)| self.write(*access, point, values));
        match is_inside {
            Some(is_inside) if !stores.is_empty() => self.f.b.when(is_inside, write),
            _ => write(),
        }
    }

    /// Each place has its value, or the operands of its scatter.
    fn write(&self, access: usize, folds: &Folds, places: &[State<'b>]) {
        let (f, buffer) = (self.f, self.f.buffer(access));
        let position = |place| self.position(access, place, folds);
        if self.is_packed(access) {
            let parts: Vec<_> = places.iter().flat_map(|place| place[0].stored()).collect();
            return buffer.store_pack(position(0) * places[0][0].dtype.parts(), &parts);
        }
        for (place, values) in places.iter().enumerate() {
            match values[..] {
                [distance, value, is_wanted] => {
                    let position = position(place) + distance.re.convert(f.index);
                    f.b.when(is_wanted.re, || value.store(buffer, position));
                }
                _ => values[0].store(buffer, position(place)),
            }
        }
    }
}

/// The terms that some stores write.
pub(super) fn stored_terms(stores: &[(usize, usize)]) -> Vec<usize> {
    stores.iter().map(|&(_, term)| term).collect()
}
