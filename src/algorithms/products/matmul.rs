//! Matrix products: fused sums where one side is thin, else a library's GEMM or our tiled kernel.

use crate::backend::library::{Job, Matrices, Product};
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::{Buffer, Graph, Signature};
use crate::layout::{Reindex, Shape, shape};
use crate::plan::{self, Lowering, MAX_UNROLLED_LEN, Routine, SlotAddress};
use crate::runtime::{Argument, LaunchSize};
use usm_kernels::ops::Op;
use usm_kernels::templates::Matmul;

/// A result with fewer elements than this has too few tiles to keep a device busy.
const MIN_TILED: usize = 2048;

/// The sum of products of two stacks of matrices, as an expression.
fn fused(left: &Graph, right: &Graph) -> Result<Graph> {
    let (dtype, rank) = (left.node()?.dtype, left.shape()?.len());
    let left = left.view(|shape| Reindex::insert_axis(shape, rank)).cast(dtype.accumulator());
    let right = right.view(|shape| Reindex::insert_axis(shape, rank - 2)).cast(dtype.accumulator());
    let terms = left.binary(Op::Mul, &right);
    Ok(Graph::reduce(terms.summation(), [terms], 1 << (rank - 1), false).cast(dtype))
}

/// NumPy's `matmul`.
pub(crate) fn matmul(op: &'static str, x: &Graph, y: &Graph) -> Result<Graph> {
    let (a, b, dtype) = (x.shape()?, y.shape()?, x.node()?.dtype);
    let mismatch = |need| Error::mismatch(op, a, b, need);
    let (Some(&k), false) = (a.last(), b.is_empty()) else {
        return Err(mismatch("have an axis each"));
    };
    if b[b.len().saturating_sub(2)] != k {
        return Err(mismatch("have as many columns on the left as rows on the right"));
    }
    let stack = |shape: &[usize]| Shape::from_slice(&shape[..shape.len().saturating_sub(2)]);
    let mut full = shape::broadcast(op, &stack(a), &stack(b))
        .map_err(|_| mismatch("broadcast on their leading axes"))?;
    let (m, n) =
        (a.len().checked_sub(2).map(|axis| a[axis]), b.last().copied().filter(|_| b.len() > 1));
    let result: Shape = full.iter().copied().chain(m).chain(n).collect();
    let (m, n) = (m.unwrap_or(1), n.unwrap_or(1));
    // Leaving out the unit axes of the stack makes room for the axis that is summed.
    let lift = |x: &Graph, own: Shape, matrix: [usize; 2]| {
        let all = std::iter::repeat_n(1, full.len() - own.len()).chain(own).zip(&full);
        let long = all.filter(|&(_, &len)| len != 1).map(|(own, _)| own);
        x.reshape(op, &long.chain(matrix).collect::<Shape>())
    };
    let (left, right) = (lift(x, stack(a), [m, k]), lift(y, stack(b), [k, n]));
    full.retain(|len| *len != 1);
    full.extend([m, n]);
    let product = if k == 0 || full.contains(&0) {
        Graph::fill(op, [left, right], &full, Scalar::nearest(dtype, 0.0))
    } else if m == 1 || n == 1 || k < MAX_UNROLLED_LEN / 2 || m.max(n).max(k) <= MAX_UNROLLED_LEN {
        fused(&left, &right)?
    } else {
        plan::call(op, BatchedProduct, [Signature::row_major(dtype, &full)], [left, right])
            .result(0)
    };
    Ok(product.reshape(op, &result))
}

/// Takes stacks of matrices of one rank, whose leading axes broadcast.
#[derive(Hash)]
struct BatchedProduct;

impl Routine for BatchedProduct {
    fn lower(
        &self,
        inputs: &[Buffer],
        results: &[Option<Buffer>],
        to: &mut Lowering<'_>,
    ) -> Result<()> {
        let result = results[0].as_ref().expect("the only result is wanted");
        let (left, right) =
            (gemm_operand(&inputs[0], true, to)?, gemm_operand(&inputs[1], true, to)?);
        let jobs = batches([&left, &right], result);
        if jobs.iter().all(|&job| to.offers(&Job::Product(job))) {
            // SAFETY: the operands are as a library needs them, and the result is new.
            jobs.into_iter().for_each(|job| unsafe { to.run_library(Job::Product(job)) });
        } else if jobs[0].m * jobs[0].n < MIN_TILED {
            to.assign(result, fused(&Graph::buffer(&left), &Graph::buffer(&right))?);
        } else {
            let right = gemm_operand(&right, false, to)?;
            batches([&left, &right], result).into_iter().for_each(|job| tiled(job, to));
        }
        Ok(())
    }
}

/// `stack`, or a row-major copy unless no stride is negative and its rows have no gaps and do not
/// overlap. Such columns will do as well if it `may_transpose`.
fn gemm_operand(stack: &Buffer, may_transpose: bool, to: &mut Lowering<'_>) -> Result<Buffer> {
    let (shape, strides) = (&stack.layout.shape, &stack.layout.strides);
    let has_pitch =
        |fast: usize, slow: usize| strides[fast] == 1 && strides[slow] >= shape[fast] as isize;
    let last = shape.len() - 1;
    if strides.iter().all(|&stride| stride >= 0)
        && (has_pitch(last, last - 1) || may_transpose && has_pitch(last - 1, last))
    {
        return Ok(stack.clone());
    }
    let copy = to.temporary(shape, stack.dtype)?;
    to.assign(&copy, Graph::buffer(stack));
    Ok(copy)
}

/// An operand's stride along an axis of its stack, which is 0 where it is broadcast.
fn batch_stride(operand: &Buffer, axis: usize) -> isize {
    if operand.layout.shape[axis] == 1 { 0 } else { operand.layout.strides[axis] }
}

/// The strided batches that together make up the product.
fn batches(operands: [&Buffer; 2], result: &Buffer) -> Vec<Product<SlotAddress>> {
    let (shape, dtype) = (&result.layout.shape, result.dtype);
    let (stack, size) = (shape.len() - 2, dtype.size() as isize);
    let (m, n, k) = (shape[stack], shape[stack + 1], operands[0].layout.shape[stack + 1]);
    // The last axes of the stack make one batch, for as long as both operands have one stride.
    let mut outer: Vec<usize> = (0..stack).filter(|&axis| shape[axis] > 1).collect();
    let (steps, mut batches) =
        (operands.map(|x| outer.last().map_or(0, |&axis| batch_stride(x, axis))), 1);
    while let Some(axis) = outer.pop_if(|&mut axis| {
        operands.map(|x| batch_stride(x, axis)) == steps.map(|step| step * batches as isize)
    }) {
        batches *= shape[axis];
    }
    let job = |(number, index): (usize, ndarray::IxDyn)| {
        let [left, right] = [0, 1].map(|side| {
            let (operand, strides) = (operands[side], &operands[side].layout.strides);
            let start: isize =
                (0..outer.len()).map(|i| index[i] as isize * batch_stride(operand, outer[i])).sum();
            let address = SlotAddress::of(operand).offset(start * size);
            Matrices { address, strides: [steps[side], strides[stack], strides[stack + 1]] }
        });
        let result = SlotAddress::of(result).offset((number * batches * m * n) as isize * size);
        Product { dtype, batches, m, n, k, left, right, result }
    };
    let outer_shape: Vec<_> = outer.iter().map(|&axis| shape[axis]).collect();
    ndarray::indices(outer_shape).into_iter().enumerate().map(job).collect()
}

/// The rows of the right operand have no gaps.
fn tiled(job: Product<SlotAddress>, to: &mut Lowering<'_>) {
    let template = Matmul::new(job.dtype, job.n, to.profile());
    let addresses = [job.left.address, job.right.address, job.result].map(Argument::Address);
    let strides = job.left.strides.iter().chain(&job.right.strides[..2]).map(|&it| it as u64);
    let scalars = [job.m, job.n, job.k].map(|n| n as u64).into_iter().chain(strides);
    let [rows, columns] = template.tile();
    let groups = job.batches * job.m.div_ceil(rows) * job.n.div_ceil(columns);
    let size = LaunchSize { groups, group_size: template.group_size };
    // SAFETY: these are the template's arguments, and it stays within the three stacks.
    unsafe { to.launch(template, addresses.into_iter().chain(scalars.map(Argument::Scalar)), size) }
}
