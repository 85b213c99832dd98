//! A matrix in global memory, and the work-items that share it.

use crate::DType;
use crate::ir::{Buffer, Operand, Ty, Val};
use crate::ops::Elem;

#[derive(Clone, Copy)]
pub(super) struct Matrix<'b> {
    pub dtype: DType,
    buffer: Buffer<'b>,
    first: Val<'b>,
    strides: [Val<'b>; 2],
}

impl<'b> Matrix<'b> {
    pub fn new(
        dtype: DType,
        buffer: Buffer<'b>,
        [batches, rows, columns]: [Val<'b>; 3],
        batch: Val<'b>,
    ) -> Self {
        Self { dtype, buffer, first: batch * batches, strides: [rows, columns] }
    }

    fn place(self, row: impl Operand<'b>, column: impl Operand<'b>) -> Val<'b> {
        self.first + self.strides[0] * row + self.strides[1] * column
    }

    pub fn get(self, row: impl Operand<'b>, column: impl Operand<'b>) -> Elem<'b> {
        Elem::load(self.dtype, self.buffer, self.place(row, column))
    }

    pub fn set(self, row: impl Operand<'b>, column: impl Operand<'b>, value: Elem<'b>) {
        value.store(self.buffer, self.place(row, column));
    }

    /// Exchanges two elements of a column.
    pub fn swap(self, [i, j]: [Val<'b>; 2], column: impl Operand<'b> + Copy) {
        let (first, second) = (self.get(i, column), self.get(j, column));
        self.set(i, column, second);
        self.set(j, column, first);
    }

    pub fn literal(self, n: i32) -> Elem<'b> {
        Elem::literal(self.first.builder(), self.dtype, n)
    }
}

/// A loop that a work-item runs by itself.
pub(super) fn for_each<'b>(start: impl Operand<'b>, end: Val<'b>, body: impl FnOnce(Val<'b>)) {
    let b = end.builder();
    b.advance(b.var(end.like(start)), end, end.like(1), body);
}

/// A whole work-group, or else one work-item, which needs no barrier.
#[derive(Clone, Copy)]
pub(super) struct Group<'b> {
    pub lane: Val<'b>,
    pub size: usize,
}

impl<'b> Group<'b> {
    /// A loop whose iterations the lanes share out, each taking every `size`th from its own.
    pub fn share(self, start: impl Operand<'b>, end: Val<'b>, body: impl FnOnce(Val<'b>)) {
        let b = end.builder();
        b.advance(b.var(self.lane + start), end, end.like(self.size), body);
    }

    pub fn once(self, body: impl FnOnce()) {
        if self.size == 1 { body() } else { self.lane.builder().when(self.lane.eq(0), body) }
    }

    pub fn barrier(self) {
        if self.size > 1 {
            self.lane.builder().barrier();
        }
    }

    /// Folds `term` over a shared loop, and then the lanes' results in a fixed order. Each lane gets
    /// the total. It is also a barrier.
    pub fn reduce(
        self,
        (start, end): (impl Operand<'b>, Val<'b>),
        identity: &[Val<'b>],
        term: impl FnOnce(Val<'b>) -> Vec<Val<'b>>,
        combine: impl Fn(&[Val<'b>], &[Val<'b>]) -> Vec<Val<'b>>,
    ) -> Vec<Val<'b>> {
        let b = end.builder();
        let state: Vec<_> = identity.iter().map(|&first| b.var(first)).collect();
        let get = || Vec::from_iter(state.iter().map(|var| var.get()));
        let set = |values: &[Val<'b>]| state.iter().zip(values).for_each(|(var, &it)| var.set(it));
        self.share(start, end, |at| {
            let term = term(at);
            set(&combine(&get(), &term));
        });
        if self.size > 1 {
            let scratch: Vec<_> = identity.iter().map(|it| b.local(it.ty(), self.size)).collect();
            scratch.iter().zip(get()).for_each(|(array, own)| array.store(self.lane, own));
            b.barrier();
            set(identity);
            for_each(0, b.literal(Ty::I32, self.size), |lane| {
                set(&combine(
                    &get(),
                    &Vec::from_iter(scratch.iter().map(|array| array.load(lane))),
                ));
            });
            b.barrier();
        }
        get()
    }

    pub fn sum(
        self,
        range: (Val<'b>, Val<'b>),
        zero: Elem<'b>,
        term: impl FnOnce(Val<'b>) -> Elem<'b>,
    ) -> Elem<'b> {
        let add = |a: &[Val<'b>], b: &[Val<'b>]| a.iter().zip(b).map(|(&a, &b)| a + b).collect();
        Elem::from_stored(
            zero.dtype,
            &self.reduce(range, &zero.stored(), |at| term(at).stored().to_vec(), add),
        )
    }

    /// The greatest of some magnitudes that is not NaN, and its first position.
    pub fn greatest(
        self,
        range: (Val<'b>, Val<'b>),
        zero: Val<'b>,
        term: impl FnOnce(Val<'b>) -> Val<'b>,
    ) -> (Val<'b>, Val<'b>) {
        let better = |a: &[Val<'b>], b: &[Val<'b>]| {
            let wins = b[0].gt(a[0]) | b[0].eq(a[0]) & b[1].lt(a[1]);
            vec![wins.select(b[0], a[0]), wins.select(b[1], a[1])]
        };
        let best = self.reduce(range, &[zero, range.0], |at| vec![term(at), at], better);
        (best[0], best[1])
    }
}
