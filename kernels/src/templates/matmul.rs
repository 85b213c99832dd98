//! Batched matrix products, for where no library has one.
//!
//! The kernel takes `a`, `b` and the row-major result, and then as `i64`: `m`, `n` and `k`, the
//! batch, row and column strides of `a`, and the batch and row strides of `b`, whose rows have no
//! gaps. Each group computes one tile of the result, and each work-item keeps its part in registers.

use crate::ir::{Buffer, Builder, Builtin, Kernel, Ty, Val};
use crate::ops::{Elem, ElemVar, Op};
use crate::{DType, Profile, Style};

/// On a GPU: the edge of the square of work-items, that of each one's part, and how many steps of
/// `k` go into local memory at a time.
const SIDE: usize = 16;
const PART: usize = 4;
const DEPTH: usize = 16;

/// On a CPU: the rows of a tile, each of which uses the same loads from `b`.
const ROWS: usize = 8;

/// All that a matrix product is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Matmul {
    /// The type of the elements.
    pub dtype: DType,
    /// The size of a work-group.
    pub group_size: usize,
    /// Whether the operands go through local memory.
    is_staged: bool,
}

struct Product<'b> {
    b: &'b Builder,
    dtype: DType,
    buffers: [Buffer<'b>; 3],
    /// `m`, `n` and `k`.
    sizes: [Val<'b>; 3],
    strides: [Val<'b>; 5],
    batch: Val<'b>,
    /// The first row and column of the group's tile.
    corner: [Val<'b>; 2],
}

impl Matmul {
    /// The kernel shape for a device, given the number of columns of the result.
    pub fn new(dtype: DType, n: usize, profile: &Profile) -> Self {
        let bytes = 2 * DEPTH * (SIDE * PART + 1) * dtype.accumulator().size();
        let is_staged = profile.style == Style::Gpu
            && profile.max_group >= SIDE * SIDE
            && profile.local_bytes >= bytes;
        let lanes = if n <= 64 { 64 } else { 256 };
        Self {
            dtype,
            is_staged,
            group_size: if is_staged { SIDE * SIDE } else { profile.max_group.min(lanes) },
        }
    }

    /// The rows and columns of a tile.
    pub fn tile(self) -> [usize; 2] {
        if self.is_staged { [SIDE * PART; 2] } else { [ROWS, self.group_size] }
    }

    /// The kernel.
    pub fn build(self, profile: &Profile) -> Kernel {
        let b = Builder::new("matmul", Some(self.group_size), profile.half_conversions);
        let buffers =
            [false, false, true].map(|is_written| b.buffer_param(self.dtype.storage(), is_written));
        let sizes = [(); 3].map(|()| b.scalar_param(Ty::I64));
        let strides = [(); 5].map(|()| b.scalar_param(Ty::I64));
        let (group, tile) = (b.builtin(Builtin::GroupId, Ty::I64), self.tile());
        // Tiles go down the result first, so that neighbours in time read the same columns of `b`.
        let [down, across] = [0, 1].map(|i| (sizes[i] + (tile[i] - 1)) / tile[i]);
        let corner = [group % down * tile[0], group / down % across * tile[1]];
        let product = Product {
            b: &b,
            dtype: self.dtype,
            buffers,
            sizes,
            strides,
            batch: group / down / across,
            corner,
        };
        if self.is_staged {
            product.staged()
        } else {
            product.direct(self.group_size)
        }
        b.finish()
    }
}

fn accumulate<'b>(total: ElemVar<'b>, x: Elem<'b>, y: Elem<'b>) {
    total.set(Op::MulAdd.apply(&[x, y, total.get()], x.dtype));
}

impl<'b> Product<'b> {
    fn zero(&self) -> Elem<'b> {
        Elem::literal(self.b, self.dtype.accumulator(), 0)
    }

    fn read(&self, operand: usize, at: Val<'b>) -> Elem<'b> {
        Op::Cast
            .apply(&[Elem::load(self.dtype, self.buffers[operand], at)], self.dtype.accumulator())
    }

    /// Past the last row it reads that row again.
    fn left(&self, row: Val<'b>, step: Val<'b>) -> Elem<'b> {
        let [batches, rows, steps, ..] = self.strides;
        self.read(0, self.batch * batches + row.min(self.sizes[0] - 1) * rows + step * steps)
    }

    fn right(&self, step: Val<'b>, column: Val<'b>) -> Elem<'b> {
        let [.., batches, steps] = self.strides;
        self.read(1, self.batch * batches + step * steps + column)
    }

    fn write(&self, row: Val<'b>, column: Val<'b>, total: ElemVar<'b>) {
        let [m, n, _] = self.sizes;
        let at = (self.batch * m + row) * n + column;
        Op::Cast.apply(&[total.get()], self.dtype).store(self.buffers[2], at);
    }

    fn direct(&self, group_size: usize) {
        let (b, [m, n, k], [top, first]) = (self.b, self.sizes, self.corner);
        b.lanes((n - first).min(group_size), || {
            let column = first + b.builtin(Builtin::LocalId, Ty::I64);
            let totals = [(); ROWS].map(|()| self.zero().var());
            b.advance(b.var(k.like(0)), k, k.like(1), |step| {
                let y = self.right(step, column);
                (0..ROWS).for_each(|i| accumulate(totals[i], self.left(top + i, step), y));
            });
            for (i, total) in totals.into_iter().enumerate() {
                b.when((top + i).lt(m), || self.write(top + i, column, total));
            }
        });
    }

    fn staged(&self) {
        let (b, [m, n, k], [top, first]) = (self.b, self.sizes, self.corner);
        let (dtype, pitch) = (self.dtype.accumulator(), SIDE * PART + 1);
        let [lefts, rights] =
            [(); 2].map(|()| b.local(dtype.storage(), DEPTH * pitch * dtype.parts()));
        let lane = b.builtin(Builtin::LocalId, Ty::I32);
        let [ys, xs] = [lane / SIDE, lane % SIDE]
            .map(|at| std::array::from_fn::<_, PART, _>(|i| at + i * SIDE));
        let wide = |at: Val<'b>| at.convert(Ty::I64);
        let totals = ys.map(|_| xs.map(|_| self.zero().var()));
        b.advance(b.var(k.like(0)), k, k.like(DEPTH), |done| {
            // Steps past the end are zero in both operands, so that no infinity meets them.
            let fetch = |step: Val<'b>, read: &dyn Fn(Val<'b>) -> Elem<'b>| {
                read((done + wide(step)).min(k - 1)).or_else((done + wide(step)).lt(k), self.zero())
            };
            for (y, x) in ys.into_iter().zip(xs) {
                let column = (first + wide(x)).min(n - 1);
                fetch(xs[0], &|step| self.left(top + wide(y), step))
                    .store(lefts, xs[0] * pitch + y);
                fetch(ys[0], &|step| self.right(step, column)).store(rights, ys[0] * pitch + x);
            }
            b.barrier();
            b.advance(b.var(lane.like(0)), lane.like(DEPTH), lane.like(1), |step| {
                let right = xs.map(|x| Elem::load(dtype, rights, step * pitch + x));
                for (y, totals) in ys.into_iter().zip(totals) {
                    let left = Elem::load(dtype, lefts, step * pitch + y);
                    totals
                        .into_iter()
                        .zip(right)
                        .for_each(|(total, right)| accumulate(total, left, right));
                }
            });
            b.barrier();
        });
        for (y, totals) in ys.into_iter().zip(totals) {
            for (x, total) in xs.into_iter().zip(totals) {
                let (row, column) = (top + wide(y), first + wide(x));
                b.when(row.lt(m) & column.lt(n), || self.write(row, column, total));
            }
        }
    }
}
