//! Batched matrix products (GEMM), for devices and types that no library serves.
//!
//! Each work-group computes one tile of the result, and each work-item accumulates its part of that
//! in registers. A GPU stages both operands through local memory.
//!
//! The arguments are `a`, `b` and the row-major result, and then as `i64`: `m`, `n` and `k`, the
//! batch, row and column strides of `a`, and the batch, row and panel strides of `b`. A panel
//! has the columns of one tile, and its rows are contiguous.

use crate::ir::{Buffer, Builder, Builtin, Kernel, Ty, Val};
use crate::ops::{Elem, ElemVar, Op};
use crate::{DType, Profile, Style};

/// On a GPU, a work-group is a square of work-items with this edge.
const GROUP_EDGE: usize = 16;
/// On a GPU, each work-item accumulates a square of results with this edge, or twice that from so many
/// columns of a narrow type on.
const THREAD_EDGE: usize = 4;
const MIN_LARGE_TILED: usize = 2048;
/// On a GPU, how many steps of `k` are staged in local memory at a time.
const TILE_DEPTH: usize = 16;

/// On a CPU, the work-items of a group, which fill one SIMD vector.
const CPU_LANES: usize = 16;
/// On a CPU, the rows that are accumulated at once, which share each load from `b`.
const CPU_ROWS: usize = 6;
/// On a CPU, the rows of a tile.
const CPU_TILE_ROWS: usize = 8 * CPU_ROWS;

/// Everything that the code of a matrix product depends on, apart from the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Matmul {
    /// The type of the elements.
    pub dtype: DType,
    /// The size of a work-group.
    pub group_size: usize,
    /// Whether the operands go through local memory.
    pub is_staged: bool,
    /// The columns that each work-item takes.
    columns: usize,
}

/// A matrix product kernel under construction.
struct Product<'b> {
    b: &'b Builder,
    dtype: DType,
    buffers: [Buffer<'b>; 3],
    /// `m`, `n` and `k`.
    sizes: [Val<'b>; 3],
    strides: [Val<'b>; 6],
    batch: Val<'b>,
    panel: Val<'b>,
    /// The first row and column of the work-group's tile.
    corner: [Val<'b>; 2],
}

impl Matmul {
    /// Chooses the tiling for a device, given the number of columns of the result.
    pub fn new(dtype: DType, n: usize, profile: &Profile) -> Self {
        let edge = THREAD_EDGE << usize::from(n >= MIN_LARGE_TILED && dtype.size() <= 4);
        let bytes = 2 * TILE_DEPTH * (GROUP_EDGE * edge + 1) * dtype.accumulator().size();
        let is_staged = profile.style == Style::Gpu
            && profile.max_group >= GROUP_EDGE * GROUP_EDGE
            && profile.local_bytes >= bytes;
        let group_size =
            if is_staged { GROUP_EDGE * GROUP_EDGE } else { profile.max_group.min(CPU_LANES) };
        // All the sums should fit in the vector registers.
        let most = (12 / dtype.accumulator().size()).clamp(1, 3);
        let columns = if is_staged { edge } else { n.div_ceil(group_size).min(most) };
        Self { dtype, group_size, is_staged, columns }
    }

    /// The rows and columns of a tile.
    pub fn tile(self) -> [usize; 2] {
        if self.is_staged {
            [GROUP_EDGE * self.columns; 2]
        } else {
            [CPU_TILE_ROWS, self.group_size * self.columns]
        }
    }

    /// Builds the kernel.
    pub fn build(self, profile: &Profile) -> Kernel {
        let b = Builder::new("matmul", Some(self.group_size), profile.half_conversions);
        let buffers =
            [false, false, true].map(|is_written| b.buffer_param(self.dtype.storage(), is_written));
        let sizes = [(); 3].map(|()| b.scalar_param(Ty::I64));
        let strides = [(); 6].map(|()| b.scalar_param(Ty::I64));
        let (group, tile) = (b.builtin(Builtin::GroupId, Ty::I64), self.tile());
        // Consecutive work-groups go down the result, so that they read the same columns of `b`.
        let [down, across] = [0, 1].map(|i| (sizes[i] + (tile[i] - 1)) / tile[i]);
        let corner = [group % down * tile[0], group / down % across * tile[1]];
        let product = Product {
            b: &b,
            dtype: self.dtype,
            buffers,
            sizes,
            strides,
            batch: group / down / across,
            panel: group / down % across,
            corner,
        };
        if self.is_staged {
            product.staged(self.columns)
        } else {
            product.direct(self.group_size, self.columns)
        }
        b.finish()
    }
}

fn accumulate<'b>(sum: ElemVar<'b>, x: Elem<'b>, y: Elem<'b>) {
    sum.set(Op::MulAdd.apply(&[x, y, sum.get()], x.dtype));
}

impl<'b> Product<'b> {
    fn zero(&self) -> Elem<'b> {
        Elem::literal(self.b, self.dtype.accumulator(), 0)
    }

    fn read(&self, operand: usize, at: Val<'b>) -> Elem<'b> {
        Op::Cast
            .apply(&[Elem::load(self.dtype, self.buffers[operand], at)], self.dtype.accumulator())
    }

    /// Loads an element of `a`. The row is clamped to the last.
    fn left(&self, row: Val<'b>, step: Val<'b>) -> Elem<'b> {
        let [batches, rows, steps, ..] = self.strides;
        self.read(0, self.batch * batches + row.min(self.sizes[0] - 1) * rows + step * steps)
    }

    /// Loads an element of `b`, in a column of the tile.
    fn right(&self, step: Val<'b>, column: Val<'b>) -> Elem<'b> {
        let [.., batches, steps, panels] = self.strides;
        self.read(1, self.batch * batches + self.panel * panels + step * steps + column)
    }

    fn write(&self, row: Val<'b>, column: Val<'b>, sum: ElemVar<'b>) {
        let [m, n, _] = self.sizes;
        let at = (self.batch * m + row) * n + column;
        Op::Cast.apply(&[sum.get()], self.dtype).store(self.buffers[2], at);
    }

    /// The kernel with no local memory. The last panel of `b` is padded to the width of a tile.
    fn direct(&self, group_size: usize, columns: usize) {
        let (b, [m, n, k], [top, first]) = (self.b, self.sizes, self.corner);
        let columns: Vec<_> =
            (0..columns).map(|j| b.builtin(Builtin::LocalId, Ty::I64) + j * group_size).collect();
        b.advance(b.var(top), m.min(top + CPU_TILE_ROWS), m.like(CPU_ROWS), |top| {
            let sums =
                [(); CPU_ROWS].map(|()| Vec::from_iter(columns.iter().map(|_| self.zero().var())));
            b.advance(b.var(k.like(0)), k, k.like(1), |step| {
                let right: Vec<_> =
                    columns.iter().map(|&column| self.right(step, column)).collect();
                for (i, sums) in sums.iter().enumerate() {
                    let left = self.left(top + i, step);
                    sums.iter().zip(&right).for_each(|(&sum, &right)| accumulate(sum, left, right));
                }
            });
            for (i, sums) in sums.into_iter().enumerate() {
                for (sum, column) in sums.into_iter().zip(columns.iter().map(|&at| first + at)) {
                    b.when((top + i).lt(m) & column.lt(n), || self.write(top + i, column, sum));
                }
            }
        });
    }

    /// The kernel that stages its operands in local memory.
    fn staged(&self, edge: usize) {
        let (b, [m, n, k], [top, first]) = (self.b, self.sizes, self.corner);
        let (dtype, pitch) = (self.dtype.accumulator(), GROUP_EDGE * edge + 1);
        let [lefts, rights] =
            [(); 2].map(|()| b.local(dtype.storage(), TILE_DEPTH * pitch * dtype.parts()));
        let local_id = b.builtin(Builtin::LocalId, Ty::I32);
        let [ys, xs] = [local_id / GROUP_EDGE, local_id % GROUP_EDGE]
            .map(|at| Vec::from_iter((0..edge).map(|i| at + i * GROUP_EDGE)));
        let wide = |at: Val<'b>| at.convert(Ty::I64);
        let sums =
            Vec::from_iter(ys.iter().map(|_| Vec::from_iter(xs.iter().map(|_| self.zero().var()))));
        b.advance(b.var(k.like(0)), k, k.like(TILE_DEPTH), |done| {
            // Both operands are padded with zeros past `k`, so that no zero is multiplied by an
            // infinity.
            let fetch = |step: Val<'b>, read: &dyn Fn(Val<'b>) -> Elem<'b>| {
                read((done + wide(step)).min(k - 1)).or_else((done + wide(step)).lt(k), self.zero())
            };
            for (&y, &x) in ys.iter().zip(&xs) {
                let column = wide(x).min(n - 1 - first);
                fetch(xs[0], &|step| self.left(top + wide(y), step))
                    .store(lefts, xs[0] * pitch + y);
                fetch(ys[0], &|step| self.right(step, column)).store(rights, ys[0] * pitch + x);
            }
            b.barrier();
            b.advance(
                b.var(local_id.like(0)),
                local_id.like(TILE_DEPTH),
                local_id.like(1),
                |step| {
                    let right = Vec::from_iter(
                        xs.iter().map(|&x| Elem::load(dtype, rights, step * pitch + x)),
                    );
                    for (&y, sums) in ys.iter().zip(&sums) {
                        let left = Elem::load(dtype, lefts, step * pitch + y);
                        sums.iter()
                            .zip(&right)
                            .for_each(|(&sum, &right)| accumulate(sum, left, right));
                    }
                },
            );
            b.barrier();
        });
        for (y, sums) in ys.into_iter().zip(sums) {
            for (&x, sum) in xs.iter().zip(sums) {
                let (row, column) = (top + wide(y), first + wide(x));
                b.when(row.lt(m) & column.lt(n), || self.write(row, column, sum));
            }
        }
    }
}
