//! Blocks of elements between ranks. MPI sees only bytes, in parts that its 32-bit counts can hold.

use crate::cluster::Cluster;
use crate::error::Result;
use crate::partition::Partition;
use mpi::ffi;
use mpi::raw::AsRaw;
use std::hash::Hash;
use usm_ndarray::UsmKind;
use usm_ndarray::dynamic::{DType, DynArray, DynExpr};
use usm_ndarray::ndarray::Axis;

const MAX_PART: usize = 1 << 30;

/// The parts of a contiguous array's bytes.
fn parts(array: &DynArray) -> Result<impl Iterator<Item = (*mut u8, i32)> + use<>> {
    let (first, bytes) =
        (array.as_ptr()?, array.shape().iter().product::<usize>() * array.dtype().size());
    Ok((0..bytes)
        .step_by(MAX_PART)
        .map(move |at| (first.wrapping_add(at), MAX_PART.min(bytes - at) as i32)))
}

/// # Safety
/// No element is read before it is written.
unsafe fn buffer(cluster: &Cluster, shape: &[usize], dtype: DType) -> Result<DynArray> {
    // SAFETY: the caller's promise.
    Ok(unsafe { DynArray::uninitialized(shape, dtype, (cluster.queue(), cluster.message_kind())) }?)
}

/// Computes a value straight into memory that MPI can read.
fn packed(cluster: &Cluster, value: &DynExpr) -> Result<DynArray> {
    // SAFETY: the assignment writes every element.
    let packed = unsafe { buffer(cluster, value.shape()?, value.dtype()?) }?;
    packed.assign(value)?;
    Ok(packed)
}

/// Messages from and to other ranks. Those between two ranks arrive in the order of their adding.
pub struct Exchange<'c> {
    cluster: &'c Cluster,
    /// Each with its rank, and whether it is sent.
    buffers: Vec<(DynArray, usize, bool)>,
    requests: Vec<ffi::MPI_Request>,
}

impl<'c> Exchange<'c> {
    pub fn new(cluster: &'c Cluster) -> Self {
        Self { cluster, buffers: Vec::new(), requests: Vec::new() }
    }

    pub fn send(&mut self, to: usize, value: &DynExpr) -> Result<()> {
        self.buffers.push((packed(self.cluster, value)?, to, true));
        Ok(())
    }

    /// What a rank sends. It must not be evaluated until the exchange has been started and dropped.
    pub fn receive(&mut self, from: usize, shape: &[usize], dtype: DType) -> Result<DynExpr> {
        // SAFETY: the message fills it before it is read.
        let buffer = unsafe { buffer(self.cluster, shape, dtype) }?;
        self.buffers.push((buffer.clone(), from, false));
        Ok(buffer.expr())
    }

    /// Posts all messages. They are complete when the result has been dropped. `what` is the same on
    /// all ranks, and determines every message.
    pub fn start(mut self, op: &'static str, what: impl Hash) -> Result<Self> {
        let all = self
            .buffers
            .iter()
            .map(|(buffer, rank, is_sent)| Ok((parts(buffer)?, *rank as i32, *is_sent)));
        let all = all.collect::<Result<Vec<_>>>()?;
        if !all.is_empty() {
            // Earlier work may still use the blocks that the buffers got from the pool.
            self.cluster.queue().wait()?;
        }
        let communicator = self.cluster.ready(op, what)?.as_raw();
        for (parts, rank, is_sent) in all {
            // SAFETY: each part lies in a buffer that is kept, and left alone, until its request is complete.
            self.requests.extend(parts.map(|(first, bytes)| unsafe {
                let (mut request, byte) = (ffi::RSMPI_REQUEST_NULL, ffi::RSMPI_UINT8_T);
                match is_sent {
                    true => ffi::MPI_Isend(
                        first.cast(),
                        bytes,
                        byte,
                        rank,
                        0,
                        communicator,
                        &mut request,
                    ),
                    false => ffi::MPI_Irecv(
                        first.cast(),
                        bytes,
                        byte,
                        rank,
                        0,
                        communicator,
                        &mut request,
                    ),
                };
                request
            }));
        }
        Ok(self)
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        if !self.requests.is_empty() {
            // SAFETY: each request is live, and is not used again.
            unsafe {
                ffi::MPI_Waitall(
                    self.requests.len() as i32,
                    self.requests.as_mut_ptr(),
                    ffi::RSMPI_STATUSES_IGNORE,
                )
            };
        }
    }
}

/// The whole array on every rank, from this rank's block of its first axis.
pub fn all_gather(
    cluster: &Cluster,
    block: &DynExpr,
    partition: &Partition,
    what: impl Hash,
) -> Result<DynArray> {
    let shape = [&[partition.len()], &block.shape()?[1..]].concat();
    let row = shape[1..].iter().product::<usize>() * block.dtype()?.size();
    let own = packed(cluster, block)?;
    // SAFETY: each rank's block is written here, or by its message.
    let whole = unsafe { buffer(cluster, &shape, block.dtype()?) }?;
    let blocks = partition.ranges().map(|range| whole.slice_axis(Axis(0), range.into()));
    let blocks = blocks.collect::<Result<Vec<_>, _>>()?;
    blocks[cluster.rank()].assign(&own)?;
    let (sent, first, each) =
        (own.as_ptr()?, whole.as_ptr()?, blocks.iter().map(parts).collect::<Result<Vec<_>>>()?);
    cluster.queue().wait()?;
    let communicator = cluster.ready("gather", (what, &shape, partition))?.as_raw();
    // SAFETY: all ranks have this shape and partition, and nothing else uses the buffer.
    unsafe {
        let byte = ffi::RSMPI_UINT8_T;
        if partition.len() * row <= MAX_PART {
            let (starts, counts): (Vec<_>, Vec<_>) = partition
                .ranges()
                .map(|it| ((it.start * row) as i32, (it.len() * row) as i32))
                .unzip();
            ffi::MPI_Allgatherv(
                sent.cast(),
                counts[cluster.rank()],
                byte,
                first.cast(),
                counts.as_ptr(),
                starts.as_ptr(),
                byte,
                communicator,
            );
        } else {
            for (root, parts) in (0..).zip(each) {
                parts.for_each(|(first, bytes)| {
                    _ = ffi::MPI_Bcast(first.cast(), bytes, byte, root, communicator)
                });
            }
        }
    }
    Ok(if whole.kind() == UsmKind::Device { whole } else { whole.copy_to(cluster.queue())? })
}
