//! Generates the code of a body at one point of the iteration space: its loads, terms and stores.

use super::combine::combine;
use super::context::KernelContext;
use super::{Arg, Role, Size, Term};
use crate::ir::{Buffer, Val};
use crate::ops::{Elem, Reducer, State};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::ops::Range;

/// A coordinate for each unrolled axis, which picks one copy of the unrolled code.
type UnrolledIndex = SmallVec<[usize; 4]>;

/// A point of the iteration space, or a vector of consecutive points, with the terms computed
/// there.
///
/// Coordinates are added from the outside in. A point with only its outer coordinates stands for a
/// row, and its clones for the row's elements, which so reuse what is constant along the row. A
/// point caches IR values, and so must not be used after the end of an IR scope in which it
/// computed any.
#[derive(Clone)]
pub(super) struct Point<'c, 'b> {
    cx: &'c KernelContext<'b>,
    /// The coordinate along each outer and row axis, once it is set. A vector has that of its first
    /// component.
    coords: Vec<Option<Val<'b>>>,
    /// The number of components.
    pub width: usize,
    /// The local memory that stands in for a scatter's target, if any does.
    local_bins: Option<Buffer<'b>>,
    /// The values computed so far, by term, component and unrolled index.
    cache: HashMap<(usize, usize, UnrolledIndex), Elem<'b>>,
}

/// A point, and the predicate that says whether it is in range. `None` means that it always is.
pub(super) type MaskedPoint<'c, 'b> = (Point<'c, 'b>, Option<Val<'b>>);

impl<'c, 'b> Point<'c, 'b> {
    pub fn new(cx: &'c KernelContext<'b>) -> Self {
        Self {
            cx,
            coords: vec![None; cx.spec.body.row_axes().end],
            width: 1,
            local_bins: None,
            cache: HashMap::default(),
        }
    }

    /// Sets one coordinate.
    pub fn at(mut self, axis: usize, coord: Val<'b>) -> Self {
        self.coords[axis] = Some(coord);
        self
    }

    /// Sets the coordinates along a range of axes.
    pub fn at_all(self, axes: Range<usize>, coords: &[Val<'b>]) -> Self {
        axes.zip(coords).fold(self, |point, (axis, &coord)| point.at(axis, coord))
    }

    /// Sets the coordinates along a range of axes to those of the vector with this flat index.
    pub fn at_vector(mut self, axes: Range<usize>, index: Val<'b>) -> Self {
        let extents: Vec<Size> = axes.clone().map(Size::Vectors).collect();
        for (axis, coord) in axes.zip(self.cx.unravel(index, &extents)) {
            self.width *= self.cx.spec.vector_width(axis);
            self.coords[axis] = Some(coord * self.cx.spec.vector_width(axis));
        }
        self
    }

    /// Redirects the body's scatter to local memory.
    pub fn scattering_to(self, local_bins: Buffer<'b>) -> Self {
        Self { local_bins: Some(local_bins), ..self }
    }

    pub fn context(&self) -> &'c KernelContext<'b> {
        self.cx
    }

    pub fn coordinate(&self, axis: usize) -> Val<'b> {
        self.coords[axis].expect("the coordinate is known")
    }

    fn first_unrolled(&self) -> usize {
        self.coords.len()
    }

    fn first_copy(&self) -> UnrolledIndex {
        UnrolledIndex::from_elem(0, self.cx.spec.body.unrolled.len())
    }

    fn varies_in_vector(&self, axes: u64) -> bool {
        self.cx.spec.vector.is_some_and(|(axis, _)| axes >> axis & 1 == 1)
    }

    /// A term's key in the cache. The coordinates that it does not depend on are zeroed, so that it
    /// is computed once for all of them.
    fn key(
        &self,
        term: usize,
        component: usize,
        unrolled: &UnrolledIndex,
    ) -> (usize, usize, UnrolledIndex) {
        let axes = self.cx.dependencies[term];
        let unrolled = unrolled
            .iter()
            .enumerate()
            .map(|(i, &at)| at * (axes >> (self.first_unrolled() + i) & 1) as usize);
        (term, if self.varies_in_vector(axes) { component } else { 0 }, unrolled.collect())
    }

    /// Supplies the value of a term that cannot be computed at one point, such as a reduction.
    pub fn bind(&mut self, term: usize, component: usize, value: Elem<'b>) {
        self.cache.insert(self.key(term, component, &self.first_copy()), value);
    }

    /// The value of a term in one component.
    pub fn value(&mut self, term: usize, component: usize) -> Elem<'b> {
        self.compute(term, component, &self.first_copy())
    }

    fn compute_operands(
        &mut self,
        term: usize,
        component: usize,
        unrolled: &UnrolledIndex,
    ) -> State<'b> {
        let operands = self.cx.spec.body.terms[term].0.operands();
        operands.iter().map(|&operand| self.compute(operand, component, unrolled)).collect()
    }

    /// Computes a term after its operands. The traversal is iterative, since a long chain of terms
    /// could overflow the call stack.
    fn compute(&mut self, root: usize, component: usize, unrolled: &UnrolledIndex) -> Elem<'b> {
        let mut stack = SmallVec::<[_; 8]>::new();
        stack.push((root, unrolled.clone(), false));
        while let Some((term, unrolled, has_operands)) = stack.pop() {
            let key = self.key(term, component, &unrolled);
            if has_operands {
                let value = self.apply(term, key.1, &unrolled);
                self.cache.insert(key, value);
            } else if !self.cache.contains_key(&key) {
                let kind = &self.cx.spec.body.terms[term].0;
                let axes = if let Term::UnrolledReduce(.., axes) = kind { *axes } else { 0 };
                let copies = self.unrolled_indices(&unrolled, axes);
                stack.push((term, unrolled, true));
                for copy in copies.iter().rev() {
                    stack.extend(kind.operands().iter().rev().map(|&at| (at, copy.clone(), false)));
                }
            }
        }
        self.cache[&self.key(root, component, unrolled)]
    }

    /// Computes a term whose operands are known.
    fn apply(&mut self, term: usize, component: usize, unrolled: &UnrolledIndex) -> Elem<'b> {
        let cx = self.cx;
        let (kind, dtype) = &cx.spec.body.terms[term];
        match kind {
            Term::Load(access) => self.load(*access, component, unrolled),
            Term::Scalar(i) => {
                let parts =
                    (0..dtype.parts()).map(|part| cx.arg(Arg::Scalar(*i, part), dtype.storage()));
                Elem::from_stored(*dtype, &parts.collect::<Vec<_>>())
            }
            Term::Op(op, _) => op.apply(&self.compute_operands(term, component, unrolled), *dtype),
            Term::Custom(function, _) => {
                function.0.apply(&self.compute_operands(term, component, unrolled))
            }
            Term::UnrolledReduce(reducer, _, axes) => {
                let copies = self.unrolled_indices(unrolled, *axes);
                let operands =
                    copies.iter().map(|copy| self.compute_operands(term, component, copy));
                if reducer.is_sum() {
                    // Left to right as in NumPy, so that it overflows no sooner than there.
                    // Starting from +0 decides the sign of a sum of -0.
                    let zero = Reducer::Sum.identity(cx.b, &[*dtype]);
                    return operands.fold(zero, |sum, x| Reducer::Sum.combine(&sum, &x))[0];
                }
                let states: Vec<_> = operands.map(|x| reducer.lift(&x)).collect();
                reducer.result(&reducer.combine_all(&states))
            }
            Term::Gather(access, _) => {
                let offset =
                    self.compute_operands(term, component, unrolled)[0].re.convert(cx.index);
                self.read(*access, self.position(*access, component, unrolled) + offset)
            }
            Term::Reduce(..) | Term::Scan(..) | Term::Fourier { .. } | Term::StateElement(..) => {
                unreachable!("it is bound before it is used")
            }
            Term::State(_) | Term::Scatter(..) => unreachable!("it has no value"),
        }
    }

    /// The indices that agree with `unrolled` outside a set of unrolled axes, and take every value
    /// within it.
    fn unrolled_indices(&self, unrolled: &UnrolledIndex, axes: u64) -> Vec<UnrolledIndex> {
        let mut copies = vec![unrolled.clone()];
        for (i, &extent) in self.cx.spec.body.unrolled.iter().enumerate() {
            if axes >> (self.first_unrolled() + i) & 1 == 1 {
                let with = |copy: &UnrolledIndex, at| {
                    copy.iter().enumerate().map(|(j, &old)| if j == i { at } else { old }).collect()
                };
                copies = copies
                    .iter()
                    .flat_map(|copy| (0..extent).map(move |at| with(copy, at)))
                    .collect();
            }
        }
        copies
    }

    /// Hoists each term that `roots` depend on and for which `is_early` holds, by computing it now:
    /// before a loop or a barrier, or so that several loads are in flight together.
    pub fn hoist(&mut self, roots: &[usize], is_early: impl Fn(usize) -> bool) {
        let terms = &self.cx.spec.body.terms;
        let mut needed = vec![false; terms.len()];
        roots.iter().for_each(|&root| needed[root] = true);
        let mut early = Vec::new();
        for term in (0..terms.len()).rev() {
            if needed[term] && is_early(term) && !matches!(terms[term].0, Term::State(_)) {
                early.push(term);
            } else if needed[term]
                && !terms[term].0.reduces_row()
                && !matches!(terms[term].0, Term::Fourier { .. })
            {
                terms[term].0.operands().iter().for_each(|&operand| needed[operand] = true);
            }
        }
        for &term in early.iter().rev() {
            for copy in self.unrolled_indices(&self.first_copy(), self.cx.dependencies[term]) {
                (0..self.width).for_each(|component| _ = self.compute(term, component, &copy));
            }
        }
    }

    /// Issues now the loads that `roots` depend on, apart from those that go through a tile.
    pub fn hoist_loads(&mut self, roots: &[usize]) {
        let body = &self.cx.spec.body;
        let is_direct = |term: usize| match body.terms[term].0 {
            Term::Load(access) => !body.accesses[access].staged,
            _ => false,
        };
        self.hoist(roots, is_direct);
    }

    /// Issues now every load of the body that does not go through a tile. Dead-code elimination
    /// removes those that stay unused.
    pub fn hoist_all_loads(&mut self) {
        let terms = &self.cx.spec.body.terms;
        let loads = (0..terms.len()).filter(|&term| matches!(terms[term].0, Term::Load(_)));
        self.hoist_loads(&loads.collect::<Vec<_>>());
    }

    /// The index of an access, in elements from its address.
    fn position(&self, access: usize, component: usize, unrolled: &UnrolledIndex) -> Val<'b> {
        let cx = self.cx;
        let mut position = cx.int(0);
        for (axis, coord) in self.coords.iter().enumerate() {
            if cx.spec.body.varying_axes(access) >> axis & 1 == 1 {
                position = position
                    + coord.expect("a coordinate that the access needs") * cx.stride(access, axis);
            }
        }
        let steps = unrolled.iter().enumerate().map(|(i, &at)| (self.first_unrolled() + i, at));
        let steps = steps
            .chain(cx.spec.vector.map(|(axis, _)| (axis, component)))
            .filter(|&(_, count)| count > 0);
        steps.fold(position, |position, (axis, count)| position + cx.stride(access, axis) * count)
    }

    fn is_vectorized(&self, access: usize) -> bool {
        self.width > 1 && self.cx.spec.body.accesses[access].vectorized
    }

    fn load(&self, access: usize, component: usize, unrolled: &UnrolledIndex) -> Elem<'b> {
        let cx = self.cx;
        let super::Access { dtype, role, .. } = cx.spec.body.accesses[access];
        if role == Role::Iota {
            let iota = cx.size(Size::Origin(access)) + self.position(access, component, unrolled);
            return Elem::new(dtype, iota.convert(dtype.storage()));
        }
        let (buffer, parts) = (cx.buffer(access), dtype.parts());
        if self.is_vectorized(access) {
            let vector =
                buffer.load_vector(self.position(access, 0, unrolled) * parts, self.width * parts);
            return Elem::from_stored(dtype, &vector[component * parts..][..parts]);
        }
        self.read(access, self.position(access, component, unrolled))
    }

    fn read(&self, access: usize, position: Val<'b>) -> Elem<'b> {
        Elem::load(self.cx.spec.body.accesses[access].dtype, self.cx.buffer(access), position)
    }

    /// Makes some of the body's stores, under the predicate `is_inside` if there is one. Every
    /// value is computed before the first store, since a result may overwrite an operand.
    pub fn store(&mut self, stores: &[(usize, usize)], is_inside: Option<Val<'b>>) {
        let (body, components, mut writes) = (&self.cx.spec.body, 0..self.width, Vec::new());
        for &(access, term) in stores {
            let is_scatter = matches!(body.terms[term].0, Term::Scatter(..));
            let axes =
                body.varying_axes(access) | if is_scatter { self.cx.dependencies[term] } else { 0 };
            for copy in self.unrolled_indices(&self.first_copy(), axes) {
                let at = |component| match body.terms[term].0 {
                    Term::Scatter(..) => self.compute_operands(term, component, &copy),
                    _ => [self.compute(term, component, &copy)][..].into(),
                };
                let values: Vec<_> = components.clone().map(at).collect();
                writes.push(((access, term), copy, values));
            }
        }
        let write =
            || writes.iter().for_each(|(store, copy, values)| self.write(*store, copy, values));
        match is_inside {
            Some(is_inside) if !stores.is_empty() => self.cx.b.when(is_inside, write),
            _ => write(),
        }
    }

    /// Stores to one access. For each component, `components` has the value, or a scatter's three
    /// operands.
    fn write(
        &self,
        (access, term): (usize, usize),
        unrolled: &UnrolledIndex,
        components: &[State<'b>],
    ) {
        let (cx, buffer) = (self.cx, self.cx.buffer(access));
        let position = |component| self.position(access, component, unrolled);
        if self.is_vectorized(access) {
            let parts: Vec<_> =
                components.iter().flat_map(|component| component[0].stored()).collect();
            return buffer.store_vector(position(0) * components[0][0].dtype.parts(), &parts);
        }
        for (component, values) in components.iter().enumerate() {
            match (&cx.spec.body.terms[term].0, &values[..]) {
                (&Term::Scatter(combiner, _), &[offset, value, is_wanted]) => {
                    let position = position(component) + offset.re.convert(cx.index);
                    let target = (self.local_bins.unwrap_or(buffer), self.local_bins.is_some());
                    cx.b.when(is_wanted.re, || combine(cx, combiner, target, position, value));
                }
                _ => values[0].store(buffer, position(component)),
            }
        }
    }
}

/// The terms that some stores write.
pub(super) fn stored_terms(stores: &[(usize, usize)]) -> Vec<usize> {
    stores.iter().map(|&(_, term)| term).collect()
}
