//! Lowers a product of stacks of matrices to a library's GEMM or SYRK, or else to our own kernels.

use crate::algorithms::rearrangement::{Pad, pad};
use crate::backend::library::{Job, Matrices, Product};
use crate::error::Result;
use crate::graph::{Buffer, Graph};
use crate::layout::{Layout, Reindex, Shape};
use crate::plan::{Lowering, Routine, SlotAddress};
use crate::runtime::{Argument, LaunchSize};
use usm_kernels::ops::Op;
use usm_kernels::templates::Matmul;
use usm_kernels::{DType, Style};

/// A result with fewer elements than this wastes most of a tile.
const MIN_TILED: usize = 256;

/// With up to so many rows or columns, each is a matrix-vector product.
const MAX_THIN: usize = 4;

/// The shortest part into which `k` is split.
const MIN_SPLIT: usize = 512;

/// The sum of products of two stacks of matrices, as an expression.
pub(super) fn fused(left: &Graph, right: &Graph) -> Result<Graph> {
    let (dtype, rank) = (left.node()?.dtype, left.shape()?.len());
    let left = left.view(|shape| Reindex::insert_axis(shape, rank)).cast(dtype.accumulator());
    let right = right.view(|shape| Reindex::insert_axis(shape, rank - 2)).cast(dtype.accumulator());
    let terms = left.binary(Op::Mul, &right);
    Ok(Graph::reduce(terms.summation(), [terms], 1 << (rank - 1), false).cast(dtype))
}

/// Takes stacks of matrices of one rank, whose leading axes broadcast.
#[derive(Hash)]
pub(super) struct BatchedProduct;

impl Routine for BatchedProduct {
    fn lower(
        &self,
        inputs: &[Buffer],
        results: &[Option<Buffer>],
        to: &mut Lowering<'_>,
    ) -> Result<()> {
        multiply(
            [&inputs[0], &inputs[1]],
            results[0].as_ref().expect("the only result is wanted"),
            to,
        )
    }
}

/// The result is row-major with no gaps.
fn multiply([left, right]: [&Buffer; 2], result: &Buffer, to: &mut Lowering<'_>) -> Result<()> {
    let operands = [gemm_operand(left, true, to)?, gemm_operand(right, true, to)?];
    let ([left, right], result) = &merge_rows(regular_batches(operands, result, to)?, result)?;
    let jobs = batches([left, right], result);
    let (Product { dtype, m, n, k, .. }, is_single) =
        (jobs[0], jobs.len() == 1 && jobs[0].batches == 1);
    let lower = Product { is_symmetric: true, ..jobs[0] };
    if is_single && is_transpose(&lower) && to.offers(&Job::Product(lower)) {
        return symmetric(lower, result, to);
    } else if jobs.iter().all(|&job| to.offers(&Job::Product(job))) {
        // SAFETY: the operands are as a library needs them, and the result is new.
        jobs.into_iter().for_each(|job| unsafe { to.run_library(Job::Product(job)) });
        return Ok(());
    }
    let last = result.layout.shape.len() - 1;
    let [rows, columns] = Matmul::new(dtype, n, to.profile()).tile();
    let tiles = m.div_ceil(rows) * n.div_ceil(columns);
    let wanted = if to.profile().style == Style::Gpu { 4 * to.profile().compute_units } else { 64 };
    let parts = if is_single { (wanted / tiles).min(k / MIN_SPLIT) } else { 1 };
    let in_f32 = Product { dtype: DType::F32, ..jobs[0] };
    if dtype.is_half() && (parts > 1 || to.offers(&Job::Product(in_f32))) {
        let [left, right] = [left, right].map(|x| to.stored(Graph::buffer(x).cast(DType::F32)));
        let wide = to.temporary(&result.layout.shape, DType::F32)?;
        multiply([&left?, &right?], &wide, to)?;
        to.assign(result, Graph::buffer(&wide).cast(dtype));
    } else if m * n < MIN_TILED {
        to.assign(result, fused(&Graph::buffer(left), &Graph::buffer(right))?);
    } else if m.min(n) <= MAX_THIN {
        let axis = if n <= m { last } else { last - 1 };
        for at in 0..m.min(n) {
            let line = |x: &Buffer| x.slice(axis, at..at + 1);
            let [left, right] = match n <= m {
                true => [left.clone(), to.contiguous(&line(right))?],
                false => [line(left), right.clone()],
            };
            to.assign(&line(result), fused(&Graph::buffer(&left), &Graph::buffer(&right))?);
        }
    } else {
        let (right, panel) = match Matmul::new(dtype, n, to.profile()).is_staged {
            true => (gemm_operand(right, false, to)?, columns),
            false => (packed(right, columns, to)?, k * columns),
        };
        match batches([left, &right], result)[..] {
            [job] if parts > 1 => split_k((job, panel), parts, result, to)?,
            ref jobs => jobs.iter().for_each(|&job| tiled(job, panel, to)),
        }
    }
    Ok(())
}

/// Packs each matrix of a stack into contiguous panels of so many columns, as Goto's GEMM does, and
/// gives the stack of first panels.
fn packed(stack: &Buffer, width: usize, to: &mut Lowering<'_>) -> Result<Buffer> {
    let (mut layout, last) = (stack.layout.distinct(), stack.layout.shape.len() - 1);
    layout.shape[last - 1..].copy_from_slice(&stack.layout.shape[last - 1..]);
    let (n, matrices) =
        (layout.shape[last], Graph::buffer(&Buffer { layout: layout.clone(), ..*stack }));
    let mut widths = vec![(0, 0); last];
    widths.push((0, n.next_multiple_of(width) - n));
    let split = [&layout.shape[..last], &[n.div_ceil(width), width]].concat();
    let panels = pad(&matrices, &widths, Pad::Edge)?.reshape("dot", &split);
    let mut packed =
        to.stored(panels.view(|shape| Reindex::swap_axes("dot", shape, last - 1, last)))?;
    packed.layout =
        packed.layout.reindex(&Reindex::index_axis("dot", &packed.layout.shape, last - 1, 0)?);
    Ok(packed)
}

fn is_transpose(Product { m, n, left, right, .. }: &Product<SlotAddress>) -> bool {
    m == n
        && left.address == right.address
        && left.strides[1..] == [right.strides[2], right.strides[1]]
}

/// Computes the lower triangle, and mirrors it.
fn symmetric(job: Product<SlotAddress>, result: &Buffer, to: &mut Lowering<'_>) -> Result<()> {
    let (op, shape) = ("dot", [job.n; 2]);
    let lower = to.temporary(&shape, job.dtype)?;
    // SAFETY: the job is offered, and its result is new.
    unsafe { to.run_library(Job::Product(Product { result: SlotAddress::of(&lower), ..job })) };
    let lower = Graph::buffer(&lower);
    let [row, column] = [0, 1].map(|axis| lower.coordinate(op, &shape, axis));
    let upper = lower.view(|shape| Ok(Reindex::transpose(shape)));
    to.assign(result, row.compare(Op::Less, &column).if_else(&upper, &lower));
    Ok(())
}

/// Split-k: the parts of `k` are batches, whose products are then added.
fn split_k(
    (job, panel): (Product<SlotAddress>, usize),
    parts: usize,
    result: &Buffer,
    to: &mut Lowering<'_>,
) -> Result<()> {
    let (depth, size) = (job.k / parts, job.dtype.size() as isize);
    let (whole, rest) = (job.k / depth, job.k % depth);
    let partial = to.temporary(&[whole + usize::from(rest > 0), job.m, job.n], job.dtype)?;
    for (first, batches, k) in [(0, whole, depth), (whole, 1, rest)] {
        let along = |x: Matrices<SlotAddress>, axis: usize| {
            let step = x.strides[axis] * depth as isize;
            let address = x.address.offset(first as isize * step * size);
            Matrices { address, strides: [step, x.strides[1], x.strides[2]] }
        };
        let (left, right) = (along(job.left, 2), along(job.right, 1));
        let result = SlotAddress::of(&partial).offset((first * job.m * job.n) as isize * size);
        if k > 0 {
            tiled(Product { batches, k, left, right, result, ..job }, panel, to);
        }
    }
    let partial = Graph::buffer(&partial);
    to.assign(result, Graph::reduce(partial.summation(), [partial], 1, false));
    Ok(())
}

/// The operands, or copies of them that make one strided batch, if they would take many small jobs
/// and the copies are not much larger than the data.
fn regular_batches(
    operands: [Buffer; 2],
    result: &Buffer,
    to: &mut Lowering<'_>,
) -> Result<[Buffer; 2]> {
    let (shape, [left, right]) = (&result.layout.shape, &operands);
    let stack = shape.len() - 2;
    let (outer, batches, _) = batch_axes([left, right], result);
    let work = [batches, shape[stack], shape[stack + 1], left.layout.shape[stack + 1]];
    let least = if to.profile().style == Style::Gpu { 1 << 29 } else { 1 << 16 };
    let full = |x: &Buffer| -> Shape {
        let is_shared = (0..stack).all(|axis| batch_stride(x, axis) == 0);
        let own = if is_shared { &x.layout.shape[..stack] } else { &shape[..stack] };
        own.iter().chain(&x.layout.shape[stack..]).copied().collect()
    };
    let copied =
        |x: &Buffer| full(x).iter().fold(1, |len: usize, &extent| len.saturating_mul(extent));
    let data = [left, right, result].map(|x| x.layout.len()).into_iter().max().unwrap_or(0);
    if outer.is_empty()
        || work.into_iter().fold(1, usize::saturating_mul) >= least
        || copied(left).max(copied(right)) / 2 > data
    {
        return Ok(operands);
    }
    let mut regular = |x: &Buffer| match batch_axes([x, x], result).0.is_empty() {
        true => Ok(x.clone()),
        false => to.stored(Graph::buffer(x).broadcast("dot", &full(x))),
    };
    Ok([regular(left)?, regular(right)?])
}

/// Merges the last axes of the stack into the rows, while they share one right operand.
fn merge_rows(
    [mut left, mut right]: [Buffer; 2],
    result: &Buffer,
) -> Result<([Buffer; 2], Buffer)> {
    let mut result = result.clone();
    while let Some(axis) = result.layout.shape.len().checked_sub(3) {
        let merged = |x: &Buffer| -> Result<Option<Layout>> {
            let mut shape = x.layout.shape.clone();
            shape[axis + 1] *= shape[axis];
            shape.remove(axis);
            x.layout.reshape("dot", &shape)
        };
        let can_merge =
            batch_stride(&right, axis) == 0 && left.layout.shape[axis] == result.layout.shape[axis];
        let rows = merged(&left)?.filter(|layout| can_merge && is_gemm_layout(layout, true));
        let Some((rows, whole)) = rows.zip(merged(&result)?) else { break };
        let first = Reindex::index_axis("dot", &right.layout.shape, axis, 0)?;
        (left.layout, right.layout, result.layout) = (rows, right.layout.reindex(&first), whole);
    }
    Ok(([left, right], result))
}

/// Whether no stride is negative, and the rows have no gaps and do not overlap. Such columns will
/// do as well if it `may_transpose`.
fn is_gemm_layout(Layout { shape, strides, .. }: &Layout, may_transpose: bool) -> bool {
    let has_pitch =
        |fast: usize, slow: usize| strides[fast] == 1 && strides[slow] >= shape[fast] as isize;
    let last = shape.len() - 1;
    strides.iter().all(|&stride| stride >= 0)
        && (has_pitch(last, last - 1) || may_transpose && has_pitch(last - 1, last))
}

/// `stack`, or a row-major copy if it has no [layout for GEMM](is_gemm_layout).
fn gemm_operand(stack: &Buffer, may_transpose: bool, to: &mut Lowering<'_>) -> Result<Buffer> {
    let suits = is_gemm_layout(&stack.layout, may_transpose);
    if suits { Ok(stack.clone()) } else { to.stored(Graph::buffer(stack)) }
}

/// An operand's stride along an axis of its stack, which is 0 where it is broadcast.
fn batch_stride(operand: &Buffer, axis: usize) -> isize {
    if operand.layout.shape[axis] == 1 { 0 } else { operand.layout.strides[axis] }
}

/// The last axes of the stack make one batch, for as long as both operands have one stride. This
/// gives the other axes that are longer than 1, the batch's length, and the two strides.
fn batch_axes(operands: [&Buffer; 2], result: &Buffer) -> (Vec<usize>, usize, [isize; 2]) {
    let shape = &result.layout.shape;
    let mut outer: Vec<usize> = (0..shape.len() - 2).filter(|&axis| shape[axis] > 1).collect();
    let (steps, mut batches) =
        (operands.map(|x| outer.last().map_or(0, |&axis| batch_stride(x, axis))), 1);
    while let Some(axis) = outer.pop_if(|&mut axis| {
        operands.map(|x| batch_stride(x, axis)) == steps.map(|step| step * batches as isize)
    }) {
        batches *= shape[axis];
    }
    (outer, batches, steps)
}

/// The strided batches that together make up the product.
fn batches(operands: [&Buffer; 2], result: &Buffer) -> Vec<Product<SlotAddress>> {
    let (shape, dtype) = (&result.layout.shape, result.dtype);
    let (stack, size) = (shape.len() - 2, dtype.size() as isize);
    let (m, n, k) = (shape[stack], shape[stack + 1], operands[0].layout.shape[stack + 1]);
    let (outer, batches, steps) = batch_axes(operands, result);
    let job = |(number, index): (usize, ndarray::IxDyn)| {
        let [left, right] = [0, 1].map(|side| {
            let (operand, strides) = (operands[side], &operands[side].layout.strides);
            let start: isize =
                (0..outer.len()).map(|i| index[i] as isize * batch_stride(operand, outer[i])).sum();
            let address = SlotAddress::of(operand).offset(start * size);
            Matrices { address, strides: [steps[side], strides[stack], strides[stack + 1]] }
        });
        let result = SlotAddress::of(result).offset((number * batches * m * n) as isize * size);
        Product { dtype, batches, m, n, k, left, right, result, is_symmetric: false }
    };
    let outer_shape: Vec<_> = outer.iter().map(|&axis| shape[axis]).collect();
    ndarray::indices(outer_shape).into_iter().enumerate().map(job).collect()
}

/// The rows of the right operand have no gaps within a panel, and panels are so far apart.
fn tiled(job: Product<SlotAddress>, panel: usize, to: &mut Lowering<'_>) {
    let template = Matmul::new(job.dtype, job.n, to.profile());
    let addresses = [job.left.address, job.right.address, job.result].map(Argument::Address);
    let strides = job.left.strides.iter().chain(&job.right.strides[..2]).map(|&it| it as u64);
    let scalars =
        [job.m, job.n, job.k].map(|n| n as u64).into_iter().chain(strides).chain([panel as u64]);
    let [rows, columns] = template.tile();
    let groups = job.batches * job.m.div_ceil(rows) * job.n.div_ceil(columns);
    let size = LaunchSize::new(groups, template.group_size);
    // SAFETY: these are the template's arguments, and it stays within the three stacks.
    unsafe { to.launch(template, addresses.into_iter().chain(scalars.map(Argument::Scalar)), size) }
}
