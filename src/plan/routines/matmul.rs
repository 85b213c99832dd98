//! Matrix products: fused sums where one side is thin, else a library or a tiled kernel.

use crate::backend::UsmKind;
use crate::backend::library::{Job, Matrices, Product};
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::layout::{Reindex, Shape, shape};
use crate::plan::axes::MAX_FOLD;
use crate::plan::node::Routine;
use crate::plan::{Graph, Output, assign, cache, evaluate_one};
use crate::runtime::{Queue, Strided};
use ndarray::Order;
use usm_kernels::ops::Op;
use usm_kernels::templates::Matmul;

/// A result with fewer elements than this has too few tiles to keep a device busy.
const MIN_TILED: usize = 2048;

/// The sum of products of two stacks of matrices, as an expression.
fn fused(left: &Graph, right: &Graph) -> Result<Graph> {
    let (dtype, rank) = (left.node()?.dtype, left.shape()?.len());
    let left = left.view(|shape| Reindex::insert_axis(shape, rank)).cast(dtype.accumulator());
    let right = right.view(|shape| Reindex::insert_axis(shape, rank - 2)).cast(dtype.accumulator());
    let terms = left.with(Op::Mul, &right);
    Ok(Graph::reduce(terms.summation(), [terms], 1 << (rank - 1), false).cast(dtype))
}

/// Takes stacks of one rank, whose leading axes broadcast.
struct Multiplier;

/// A stack of matrices, and its copy if one had to be made.
struct Operand {
    array: Strided,
    _copy: Option<Output>,
}

impl Operand {
    /// `array`, or a row-major copy unless no stride is negative and its rows have no gaps and do
    /// not overlap. Such columns will do as well if `may_turn`.
    fn new(array: &Strided, may_turn: bool) -> Result<Self> {
        let (shape, strides, last) =
            (array.shape(), &array.layout.strides, array.shape().len() - 1);
        let lines =
            |fast: usize, slow: usize| strides[fast] == 1 && strides[slow] >= shape[fast] as isize;
        let is_fit = strides.iter().all(|&stride| stride >= 0)
            && (lines(last, last - 1) || may_turn && lines(last - 1, last));
        let copy = Graph::array(array.clone(), None).copy("dot", Some(Order::RowMajor));
        let copy = if is_fit { None } else { Some(evaluate_one(&copy, Some(UsmKind::Device))?) };
        Ok(Self { array: copy.as_ref().map_or(array, |copy| &copy.array).clone(), _copy: copy })
    }

    /// Its stride along each axis of the stack, which is 0 where it is broadcast.
    fn batch_stride(&self, axis: usize) -> isize {
        if self.array.shape()[axis] == 1 { 0 } else { self.array.layout.strides[axis] }
    }
}

/// Calls `run` on batches that together make up the product, until it returns false.
fn for_batches(
    operands: [&Operand; 2],
    output: &Strided,
    mut run: impl FnMut(Product) -> Result<bool>,
) -> Result<bool> {
    let (&[m, n], stack) =
        (output.shape().last_chunk().expect("a matrix"), output.shape().len() - 2);
    // The last axes of the stack make one batch, for as long as both operands run straight on.
    let mut outer: Vec<usize> = (0..stack).filter(|&axis| output.shape()[axis] > 1).collect();
    let (steps, mut batches) =
        (operands.map(|x| outer.last().map_or(0, |&axis| x.batch_stride(axis))), 1);
    while let Some(axis) = outer.pop_if(|&mut axis| {
        operands.map(|x| x.batch_stride(axis)) == steps.map(|s| s * batches as isize)
    }) {
        batches *= output.shape()[axis];
    }
    let (size, outer_shape) =
        (output.dtype.size(), outer.iter().map(|&axis| output.shape()[axis]).collect::<Vec<_>>());
    for (number, index) in ndarray::indices(outer_shape).into_iter().enumerate() {
        let [left, right] = [0, 1].map(|side| {
            let (operand, strides) = (operands[side], &operands[side].array.layout.strides);
            let start: isize =
                (0..outer.len()).map(|i| index[i] as isize * operand.batch_stride(outer[i])).sum();
            let address = operand.array.address() + start as usize * size;
            Matrices { address, strides: [steps[side], strides[stack], strides[stack + 1]] }
        });
        let (k, result) = (
            operands[0].array.shape()[stack + 1],
            output.address() + number * batches * m * n * size,
        );
        if !run(Product { dtype: output.dtype, batches, m, n, k, left, right, result })? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn tiled(queue: &Queue, job: Product) -> Result<bool> {
    let profile = queue.device().profile();
    let spec = Matmul::new(job.dtype, job.n, profile);
    let built = cache::template(queue, &spec, || (spec.build(profile), Vec::new()))?;
    let sizes =
        [job.left.address, job.right.address, job.result, job.m, job.n, job.k].map(|n| n as u64);
    let strides =
        job.left.strides.iter().chain(&job.right.strides[..2]).map(|&stride| stride as u64);
    let groups = job.batches * job.m.div_ceil(spec.tile()[0]) * job.n.div_ceil(spec.tile()[1]);
    let args: Vec<u64> = sizes.into_iter().chain(strides).collect();
    // SAFETY: these are the template's arguments, and it stays within the three stacks.
    unsafe { queue.launch(&built.kernel, &args, groups, spec.group_size).map(|()| true) }
}

impl Routine for Multiplier {
    fn run(&self, inputs: &[Strided], output: &Strided) -> Result<()> {
        let (queue, left, right) =
            (output.queue(), Operand::new(&inputs[0], true)?, Operand::new(&inputs[1], true)?);
        // SAFETY: the operands are as a library needs them, and the result is new.
        if for_batches([&left, &right], output, |job| unsafe {
            queue.run_library(&Job::Product(job))
        })? {
            return Ok(());
        }
        if output.shape().iter().rev().take(2).product::<usize>() < MIN_TILED {
            let [left, right] = [left, right].map(|x| (Graph::array(x.array.clone(), None), x));
            return assign("dot", output, &fused(&left.0, &right.0)?);
        }
        for_batches([&left, &Operand::new(&right.array, false)?], output, |job| tiled(queue, job))
            .map(drop)
    }
}

impl Graph {
    /// NumPy's `matmul`.
    pub(crate) fn matmul(&self, op: &'static str, other: &Self) -> Result<Self> {
        let (a, b, dtype) = (self.shape()?, other.shape()?, self.node()?.dtype);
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
        let lift = |x: &Self, own: Shape, matrix: [usize; 2]| {
            let all = std::iter::repeat_n(1, full.len() - own.len()).chain(own).zip(&full);
            let long = all.filter(|&(_, &len)| len != 1).map(|(own, _)| own);
            x.reshape(op, &long.chain(matrix).collect::<Shape>())
        };
        let (left, right) = (lift(self, stack(a), [m, k]), lift(other, stack(b), [k, n]));
        full.retain(|len| *len != 1);
        full.extend([m, n]);
        let product = if k == 0 || full.contains(&0) {
            Self::fill(op, [left, right], &full, Scalar::nearest(dtype, 0.0))
        } else if m == 1 || n == 1 || k < MAX_FOLD / 2 || m.max(n).max(k) <= MAX_FOLD {
            fused(&left, &right)?
        } else {
            Self::call(op, Multiplier, dtype, &full, [left, right])
        };
        Ok(product.reshape(op, &result))
    }
}
