//! Factorisations in place, for any device. They recurse on halves, so that most of the work is
//! matrix products, down to panels for the unblocked kernels. Every buffer is a stack of matrices.

use super::stacks::{adjoint, is_diagonal, transposed, unit_lower};
use crate::algorithms::products::matmul;
use crate::error::Result;
use crate::graph::{Buffer, Graph};
use crate::layout::Reindex;
use crate::plan::{Lowering, SlotAddress};
use crate::runtime::{Argument, LaunchSize};
use ndarray::Slice;
use std::ops::Range;
use usm_kernels::templates::{Dense, DenseKernel};
use usm_kernels::{DType, Style};

const OP: &str = "a factorisation";
/// The most columns that an unblocked kernel takes.
const PANEL: usize = 32;
/// On a GPU, a matrix of up to this order has one work-item.
pub(super) const MAX_SERIAL: usize = 8;

fn rows(x: &Buffer) -> usize {
    x.layout.shape[1]
}

fn columns(x: &Buffer) -> usize {
    x.layout.shape[2]
}

fn block(x: &Buffer, rows: Range<usize>, columns: Range<usize>) -> Buffer {
    x.slice(1, rows).slice(2, columns)
}

pub(super) fn flipped(x: &Buffer) -> Buffer {
    let mut x = x.clone();
    x.layout.shape.swap(1, 2);
    x.layout.strides.swap(1, 2);
    x
}

/// # Safety
/// The stacks have one length, and the types and sizes that the kernel is given.
pub(super) unsafe fn launch(
    kernel: DenseKernel,
    [a, b]: [&Buffer; 2],
    [m, n, k]: [usize; 3],
    to: &mut Lowering<'_>,
) {
    let (profile, batches) = (to.profile(), a.layout.shape[0]);
    let is_cooperative = !kernel.is_by_columns()
        && kernel != DenseKernel::Banded
        && m > MAX_SERIAL
        && (profile.style == Style::Gpu || profile.style == Style::Lockstep && batches < PANEL);
    let group_size = match profile.style {
        _ if is_cooperative && m <= 128 => 32,
        _ if is_cooperative => 256,
        Style::Gpu => 64,
        Style::Lockstep => 256,
        Style::Cpu => 1,
    }
    .min(profile.max_group)
    .min(profile.local_bytes / 64);
    let tasks = if kernel.is_by_columns() { batches * n } else { batches };
    let numbers = [a, b]
        .into_iter()
        .flat_map(|x| x.layout.strides.clone())
        .chain([batches, m, n, k].map(|it| it as isize));
    let args = [a, b]
        .map(|x| Argument::Address(SlotAddress::of(x)))
        .into_iter()
        .chain(numbers.map(|it| Argument::Scalar(it as u64)));
    let size = LaunchSize::new(
        if is_cooperative { tasks } else { tasks.div_ceil(group_size) },
        group_size,
    );
    if tasks > 0 {
        // SAFETY: the caller's promise.
        unsafe {
            to.launch(Dense { kernel, dtype: a.dtype, group_size, is_cooperative }, args, size)
        };
    }
}

/// The product is taken transposed, since the target is mostly column-major.
fn subtract_product(
    target: &Buffer,
    left: &Graph,
    right: &Graph,
    to: &mut Lowering<'_>,
) -> Result<()> {
    let product = matmul(OP, &transposed(OP, right), &transposed(OP, left))?;
    to.assign(target, Graph::buffer(target) - transposed(OP, &product));
    Ok(())
}

/// Overwrites the right sides with the solutions for a triangle.
pub(super) fn substitute(
    triangle: &Buffer,
    x: &Buffer,
    [is_upper, is_unit]: [bool; 2],
    to: &mut Lowering<'_>,
) -> Result<()> {
    let n = rows(x);
    if n <= PANEL {
        // An upper triangle is a lower one from the other end.
        let reversed = |x: &Buffer, axis| {
            let view = Reindex::slice_axis(
                OP,
                &x.layout.shape,
                axis,
                Slice::new(0, None, if is_upper { -1 } else { 1 }).into(),
            );
            view.map(|view| Buffer { layout: x.layout.reindex(&view), ..*x })
        };
        let stacks = [reversed(&reversed(triangle, 1)?, 2)?, reversed(x, 1)?];
        // SAFETY: the triangle has the order of the right sides' rows.
        unsafe {
            launch(DenseKernel::Substitution { is_unit }, stacks.each_ref(), [n, columns(x), 0], to)
        };
        return Ok(());
    }
    let (first, second) = if is_upper { (n / 2..n, 0..n / 2) } else { (0..n / 2, n / 2..n) };
    let [early, late] = [&first, &second].map(|range| x.slice(1, range.clone()));
    substitute(&block(triangle, first.clone(), first.clone()), &early, [is_upper, is_unit], to)?;
    subtract_product(
        &late,
        &Graph::buffer(&block(triangle, second.clone(), first)),
        &Graph::buffer(&early),
        to,
    )?;
    substitute(&block(triangle, second.clone(), second), &late, [is_upper, is_unit], to)
}

/// Fills a column with the row that each one came from, given pivots that count from `first`.
pub(super) fn permutation(pivots: &Buffer, first: usize, sources: &Buffer, to: &mut Lowering<'_>) {
    // SAFETY: both hold `i32`, and the sizes are their own.
    unsafe {
        launch(
            DenseKernel::Permutation,
            [pivots, &flipped(sources)],
            [rows(pivots), rows(sources), first],
            to,
        )
    };
}

fn exchange_rows(x: &Buffer, pivots: &Buffer, first: usize, to: &mut Lowering<'_>) -> Result<()> {
    let sources = to.temporary(&[x.layout.shape[0], rows(x), 1], DType::I32)?;
    permutation(pivots, first, &sources, to);
    // SAFETY: each source is a row.
    to.assign(x, unsafe { Graph::buffer(x).gather_along(OP, 1, &Graph::buffer(&sources), None) });
    Ok(())
}

/// Toledo's recursion. The pivots count from `first`.
pub(super) fn lu(a: &Buffer, pivots: &Buffer, first: usize, to: &mut Lowering<'_>) -> Result<()> {
    let (m, n, count) = (rows(a), columns(a), rows(pivots));
    if n <= PANEL {
        // SAFETY: there is a pivot for each element of the diagonal.
        unsafe { launch(DenseKernel::Lu, [a, pivots], [m, n, first], to) };
        return Ok(());
    }
    let half = if count > PANEL { count / 2 } else { count };
    let (early, late) = (pivots.slice(1, 0..half), pivots.slice(1, half..count));
    let (below, top, rest) =
        (block(a, half..m, 0..half), block(a, 0..half, half..n), block(a, half..m, half..n));
    lu(&a.slice(2, 0..half), &early, first, to)?;
    exchange_rows(&a.slice(2, half..n), &early, first, to)?;
    substitute(&block(a, 0..half, 0..half), &top, [false, true], to)?;
    if half < count {
        subtract_product(&rest, &Graph::buffer(&below), &Graph::buffer(&top), to)?;
        lu(&rest, &late, first + half, to)?;
        exchange_rows(&below, &late, first + half, to)?;
    }
    Ok(())
}

/// Of the lower triangle. It leaves anything in the upper one.
pub(super) fn cholesky(a: &Buffer, to: &mut Lowering<'_>) -> Result<()> {
    let (n, half) = (rows(a), rows(a) / 2);
    if n <= PANEL {
        // SAFETY: the matrix is square, and the second stack is not used.
        unsafe { launch(DenseKernel::Cholesky, [a, a], [n, n, 0], to) };
        return Ok(());
    }
    let (corner, below, rest) =
        (block(a, 0..half, 0..half), block(a, half..n, 0..half), block(a, half..n, half..n));
    cholesky(&corner, to)?;
    let conjugate =
        if a.dtype.is_complex() { to.stored(Graph::buffer(&corner).conj())? } else { corner };
    substitute(&conjugate, &flipped(&below), [false, false], to)?;
    subtract_product(&rest, &Graph::buffer(&below), &adjoint(OP, &Graph::buffer(&below)), to)?;
    cholesky(&rest, to)
}

/// Multiplies by the product of a panel's reflectors, or by its adjoint, through Joffrain's UT
/// transform.
fn reflect(
    panel: &Buffer,
    taus: &Buffer,
    x: &Buffer,
    is_adjoint: bool,
    to: &mut Lowering<'_>,
) -> Result<()> {
    let v = Graph::buffer(&to.stored(unit_lower(OP, &Graph::buffer(panel))?)?);
    let taus = if is_adjoint { Graph::buffer(taus).conj() } else { Graph::buffer(taus) };
    let mut project = |x: &Graph| to.stored(&taus * matmul(OP, &adjoint(OP, &v), x)?);
    let (triangle, weights) = (project(&v)?, project(&Graph::buffer(x))?);
    substitute(&triangle, &weights, [!is_adjoint, true], to)?;
    subtract_product(x, &v, &Graph::buffer(&weights), to)
}

fn panels(count: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    (0..count).step_by(PANEL).map(move |first| first..count.min(first + PANEL))
}

pub(super) fn qr(a: &Buffer, taus: &Buffer, to: &mut Lowering<'_>) -> Result<()> {
    let (m, n) = (rows(a), columns(a));
    for own in panels(rows(taus)) {
        let (panel, taus) = (block(a, own.start..m, own.clone()), taus.slice(1, own.clone()));
        // SAFETY: the panel has at least as many rows as columns, and each of those a factor.
        unsafe { launch(DenseKernel::Qr, [&panel, &taus], [m - own.start, own.len(), 0], to) };
        if own.end < n {
            reflect(&panel, &taus, &block(a, own.start..m, own.end..n), true, to)?;
        }
    }
    Ok(())
}

/// Fills `q` with the first columns of the product of some reflectors.
pub(super) fn form_q(
    reflectors: &Buffer,
    taus: &Buffer,
    q: &Buffer,
    to: &mut Lowering<'_>,
) -> Result<()> {
    let (m, n) = (rows(q), columns(q));
    to.assign(q, is_diagonal(OP, &Graph::buffer(q), [m, n]).cast(q.dtype));
    panels(rows(taus)).rev().try_for_each(|own| {
        let (panel, rest) =
            (block(reflectors, own.start..m, own.clone()), block(q, own.start..m, own.start..n));
        reflect(&panel, &taus.slice(1, own), &rest, false, to)
    })
}
