//! Matrix products: fused sums where one side is a vector or all are tiny, and otherwise a routine.

use super::lowering::{BatchedProduct, fused};
use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::{Graph, Signature};
use crate::layout::{Reindex, Shape, shape};
use crate::plan::{self, MAX_UNROLLED_LEN};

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
    let product = match k == 0 || full.contains(&0) {
        true => Graph::fill(op, [left, right], &full, Scalar::nearest(dtype, 0.0)),
        false => of_stacks(op, &left, &right, &full)?,
    };
    Ok(product.reshape(op, &result))
}

/// The elements, in row-major order, of a product of the shape `full`. Both stacks have its rank.
fn of_stacks(op: &'static str, left: &Graph, right: &Graph, full: &[usize]) -> Result<Graph> {
    let (a, b, stack) = (left.shape()?, right.shape()?, full.len() - 2);
    let (m, n, k) = (full[stack], full[stack + 1], a[stack + 1]);
    let is_single = |shape: &[usize]| stack > 0 && shape::count(&shape[..stack]) == 1;
    let rows = |x: &Graph| x.and_then(|node| Ok(x.reshape(op, &[node.len() / k, k])));
    let matrices = shape::count(&full[..stack]);
    if k < MAX_UNROLLED_LEN / 2 || m.max(n).max(k) <= MAX_UNROLLED_LEN {
        fused(left, right)
    } else if m == 1 && n > 1 && is_single(b) {
        // A stack of vectors times one matrix is a product of matrices.
        of_stacks(op, &rows(left), &right.reshape(op, &[k, n]), &[matrices, n])
    } else if n == 1 && m > 1 && is_single(a) {
        let transposed = rows(left).view(|shape| Ok(Reindex::transpose(shape)));
        of_stacks(op, &rows(right), &transposed, &[matrices, m])
    } else if m == 1 || n == 1 {
        fused(left, right)
    } else {
        let result = Signature::row_major(left.dtype()?, full);
        Ok(plan::call(op, BatchedProduct, [result], [left.clone(), right.clone()]).result(0))
    }
}
