//! Joins arrays along an axis. Each part is computed straight into its slice of the result.

use crate::element::Scalar;
use crate::error::{Error, Result};
use crate::graph::{Buffer, Graph, Kind, Signature};
use crate::layout::{Layout, MAX_RANK, Reindex, Shape, shape};
use crate::plan::{self, Lowering, Routine, SlotAddress};
use crate::runtime::Argument;
use usm_kernels::DType;
use usm_kernels::ops::Op;
use usm_kernels::templates::Combiner;

/// From so many arrays on, one kernel with a table of their addresses is quicker than kernels that
/// take them as arguments.
const MANY_ARRAYS: usize = 64;

/// Graphs of one type, whose shapes differ only along `axis`.
pub(crate) fn concatenate(op: &'static str, axis: usize, parts: Vec<Graph>) -> Result<Graph> {
    let first =
        parts.first().ok_or_else(|| Error::invalid(op, "there is nothing to join"))?.node()?;
    shape::len_of(op, &first.shape, axis)?;
    let (mut whole, dtype) = (Shape::from_slice(&first.shape), first.dtype);
    whole[axis] = 0;
    for part in &parts {
        let own = part.shape()?;
        let agrees = |at: usize| at == axis || own[at] == whole[at];
        if own.len() != whole.len() || !(0..own.len()).all(agrees) {
            return Err(Error::mismatch(op, &first.shape, own, "agree on all other axes"));
        }
        whole[axis] = whole[axis].saturating_add(own[axis]);
    }
    shape::check(op, &whole, 1)?;
    let is_column_major = Graph::common_order(&parts).is_column_major();
    let result = Signature { dtype, shape: whole, is_column_major };
    let are_arrays =
        parts.iter().all(|part| part.node().is_ok_and(|it| matches!(it.kind, Kind::Array(..))));
    Ok(match parts.len() >= MANY_ARRAYS && are_arrays {
        true => plan::call(op, JoinArrays { axis }, [result], parts).result(0),
        false => Graph::concatenate(op, axis, parts, &result),
    })
}

/// Graphs of one type and shape, along a new axis.
pub(crate) fn stack(axis: usize, parts: Vec<Graph>) -> Result<Graph> {
    let op = "stack";
    for pair in parts.windows(2) {
        let (left, right) = (pair[0].shape()?, pair[1].shape()?);
        if left != right {
            return Err(Error::mismatch(op, left, right, "be equal"));
        }
    }
    if let Some(shape) = parts.first().map(Graph::shape).transpose()? {
        shape::check_rank(op, shape.len() + 1)?;
        if axis > shape.len() {
            return Err(Error::Axis { op, axis, shape: shape.to_vec() });
        }
    }
    let lifted = parts.iter().map(|part| part.view(|shape| Reindex::insert_axis(shape, axis)));
    concatenate(op, axis, lifted.collect())
}

/// Copies each of many arrays into its slice of the result.
#[derive(Hash)]
struct JoinArrays {
    axis: usize,
}

impl Routine for JoinArrays {
    fn lower(
        &self,
        inputs: &[Buffer],
        results: &[Option<Buffer>],
        to: &mut Lowering<'_>,
    ) -> Result<()> {
        let (whole, axis) = (results[0].as_ref().expect("the only result is wanted"), self.axis);
        let parts: Vec<_> = inputs.iter().filter(|input| !input.layout.is_empty()).collect();
        let longest = parts
            .iter()
            .max_by_key(|part| part.layout.shape[axis])
            .expect("the result is not empty");
        let is_alike = |part: &&Buffer| {
            let Layout { shape, strides, .. } = &part.layout;
            (0..shape.len()).all(|at| shape[at] == 1 || strides[at] == longest.layout.strides[at])
                && part.misalignment.is_multiple_of(part.dtype.size())
        };
        if to.has_flat_addresses()
            && whole.layout.len() / parts.len() < 1 << 28
            && parts.iter().all(is_alike)
            && whole.layout.shape.len() < MAX_RANK
        {
            return self.through_table(&parts, longest, whole, to);
        }
        let mut start = 0;
        for part in parts {
            let end = start + part.layout.shape[axis];
            to.assign(&whole.slice(axis, start..end), Graph::buffer(part));
            start = end;
        }
        Ok(())
    }
}

impl JoinArrays {
    /// One kernel, which reads every part at an offset from `base`, whose strides they all have.
    /// The parts are cut into segments of up to their mean length, and its axis becomes two: the
    /// segment, and the position in that.
    fn through_table(
        &self,
        parts: &[&Buffer],
        base: &Buffer,
        whole: &Buffer,
        to: &mut Lowering<'_>,
    ) -> Result<()> {
        let (op, axis, size) = ("concatenate", self.axis, whole.dtype.size());
        let (total, stride) = (whole.layout.shape[axis], base.layout.strides[axis]);
        let len = total.div_ceil(parts.len());
        let (mut addresses, mut starts, mut start) = (Vec::new(), Vec::new(), 0);
        for part in parts {
            for at in (0..part.layout.shape[axis]).step_by(len) {
                addresses.push(Argument::Address(
                    SlotAddress::of(part).offset(at as isize * stride * size as isize),
                ));
                starts.push(Argument::Scalar((start + at) as u64));
            }
            start += part.layout.shape[axis];
        }
        let count = addresses.len();
        let ends = [Argument::Scalar(total as u64), Argument::Address(SlotAddress::of(base))];
        let table = Graph::buffer(&to.table([&addresses, &starts, &ends[..]].concat())?);

        let mut shape = whole.layout.shape.clone();
        shape[axis] = len;
        shape.insert(axis, count);
        let column = |first: usize, count: usize| {
            let mut column = Shape::from_elem(1, shape.len());
            column[axis] = count;
            table.part(0, first..first + count).reshape(op, &column)
        };
        let bytes = column(0, count).binary(Op::Sub, &column(2 * count + 1, 1));
        let offset = bytes.binary(Op::Shr, &bytes.integer(size.ilog2() as usize));
        // The segment's axis of this buffer stands for all of memory. It is long enough to make the
        // kernel's indices 64 bits wide.
        let mut memory = base.clone();
        memory.layout.shape = shape.clone();
        memory.layout.shape[axis] = 1 << 31;
        memory.layout.strides.insert(axis, 1);
        let memory = Graph::buffer(&memory);
        if count * len == total {
            let layout = whole.layout.reshape(op, &shape)?.expect("an axis can be split");
            // SAFETY: each offset is that of a part of `len` elements along the axis.
            to.assign(&Buffer { layout, ..whole.clone() }, unsafe {
                memory.gather(op, &shape, &[(axis, offset)], None)
            });
            return Ok(());
        }
        let (at, start) = (table.iota(op, &shape, 2 << axis, DType::I64), column(count, count));
        let own_len = column(count + 1, count).binary(Op::Sub, &start);
        let last = own_len.binary(Op::Sub, &Graph::scalar(Scalar::new(1i64)));
        let positions = [(axis, offset), (axis + 1, at.binary(Op::Minimum, &last))];
        let target = Buffer {
            layout: whole.layout.reindex(&Reindex::insert_axis(&whole.layout.shape, axis)?),
            ..whole.clone()
        };
        // SAFETY: each position stays in its segment, and the segments tile the result's axis.
        unsafe {
            let operands = [
                start.binary(Op::Add, &at),
                memory.gather(op, &shape, &positions, None),
                at.compare(Op::Less, &own_len),
            ];
            let array = (&target.layout.shape[..], target.dtype);
            to.scatter(
                &target,
                Graph::scatter(op, array, (axis + 1, Combiner::Unique, 1), &shape, operands),
            );
        }
        Ok(())
    }
}
