//! Arrays to and from npy files, a chunk at a time.

use super::evaluate::with_value;
use super::host::{CHUNK, own_order, with_contiguous};
use super::{UsmArray, UsmRef};
use crate::element::{Element, dtype};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::expr::Expr;
use crate::interop::NpyHeader;
use crate::interop::npy::{ErrorContext, Replacement};
use crate::layout::{Reindex, shape};
use crate::plan::{Output, uninitialized};
use crate::runtime::{MemorySpace, Placement, Strided};
use ndarray::{Dimension, Order};
use std::io::{Read, Write};
use std::path::Path;
use usm_kernels::DType;

impl<T: Element, D: Dimension> UsmArray<T, D> {
    /// Reads a file that NumPy's `save` wrote: of any version, in either byte order, and row-major
    /// or column-major. The data goes to the device 4 MiB at a time.
    ///
    /// The file must hold elements of type `T`, with the rank `D` unless that is `IxDyn`.
    /// [`NpyHeader`] tells both beforehand. Every check comes before any large allocation.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npy");
    /// UsmArray::<f32, _>::eye(3, &queue)?.write_npy(&path)?;
    /// let a = UsmArray::<f32, Ix2>::read_npy(&path, &queue)?;
    /// assert_eq!(a.sum().item()?, 3.0);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Io`] if the file cannot be read, [`Error::BadFile`] if it is damaged or holds what
    /// no array can, and [`Error::FileMismatch`] for another type or rank. Otherwise
    /// a [device error](Error#device-errors), such as [`Error::OutOfMemory`].
    #[doc(alias = "load")]
    pub fn read_npy(path: impl AsRef<Path>, at: impl Placement) -> Result<Self> {
        let context = ErrorContext::new("read_npy", path.as_ref());
        let (mut file, len) = context.open()?;
        load(context, &mut file, len, (Some(dtype::<T>()), D::NDIM), &MemorySpace::of(at))
            .map(Self::from_output)
    }
}

impl<T: Element, D: Dimension> UsmRef<T, D> {
    /// Writes a file that NumPy's `load` reads. The path is used as given, with no `.npy` added.
    ///
    /// The data goes to a temporary file in the same folder, which is then renamed. So if the call
    /// fails or the process dies, a file that had the name is still whole.
    ///
    /// NumPy has no `bf16`, which is written as `<V2` as the `ml_dtypes` package does.
    ///
    /// ```
    /// # use usm_ndarray::{NpyHeader, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npy");
    /// UsmArray::from_slice(&[1u8, 2, 3], &queue)?.write_npy(&path)?;
    /// assert_eq!(NpyHeader::read(&path)?.descr(), "|u1");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Io`] if the writing fails, or the path is that of a read-only file or of something
    /// that is not a regular file. Otherwise a [device error](Error#device-errors).
    #[doc(alias = "save")]
    pub fn write_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        write(ErrorContext::new("write_npy", path.as_ref()), &self.raw)
    }
}

impl<T: Element, D: Dimension> Expr<'_, T, D> {
    /// Computes it, and writes it as [`UsmRef::write_npy`] does.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// # let queue = Queue::new()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("a.npy");
    /// let a = UsmArray::from_slice(&[1, 2], &queue)?;
    /// (&a * 10).write_npy(&path)?;
    /// assert_eq!(UsmArray1::<i32>::read_npy(&path, &queue)?.to_vec()?, [10, 20]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`eval`](Self::eval) and of [`UsmRef::write_npy`].
    #[doc(alias = "save")]
    pub fn write_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        with_value(&self.graph, |raw| write(ErrorContext::new("write_npy", path.as_ref()), raw))
    }
}

pub(crate) fn write(context: ErrorContext<'_>, raw: &Strided) -> Result<()> {
    let (replacement, mut file) = Replacement::begin(context.path).map_err(|e| context.io(e))?;
    store(context, &mut file, raw)?;
    replacement.commit(file).map_err(|error| context.io(error))
}

/// Reads one array of the type and rank in `wanted`, from a stream of at most `len` bytes.
pub(crate) fn load(
    context: ErrorContext<'_>,
    reader: &mut dyn Read,
    len: u64,
    wanted: (Option<DType>, Option<usize>),
    space: &MemorySpace,
) -> Result<Output> {
    let (header, used) = NpyHeader::decode(reader).map_err(|error| context.error(error))?;
    let (_, dtype) = header.check(context, wanted, len.saturating_sub(used))?;
    load_elements(context, reader, &header, (header.shape(), dtype), space)
}

/// Reads the elements of a checked shape, in the order and the byte order of a header.
pub(super) fn load_elements(
    context: ErrorContext<'_>,
    reader: &mut dyn Read,
    header: &NpyHeader,
    (shape, dtype): (&[usize], DType),
    space: &MemorySpace,
) -> Result<Output> {
    let (order, bytes) =
        (Order::column_major(header.is_column_major()), shape::count(shape) * dtype.size());
    // SAFETY: the loop writes every byte, or else the array is dropped.
    let output = unsafe { uninitialized(context.op, shape, order, dtype, space) }?;
    let mut buffer = vec![0; bytes.min(CHUNK)];
    for at in (0..bytes).step_by(CHUNK) {
        let chunk = &mut buffer[..CHUNK.min(bytes - at)];
        reader.read_exact(chunk).map_err(|error| context.error(error))?;
        normalise(chunk, dtype, header.is_swapped());
        let (to, from) = (output.array.address() + at, chunk.as_ptr());
        // SAFETY: the range lies in the new array, and the copy is done with the chunk on return.
        unsafe { space.queue.upload(to, from, chunk.len()) }?;
    }
    Ok(output)
}

/// Writes a header and the elements.
pub(super) fn store(
    context: ErrorContext<'_>,
    writer: &mut dyn Write,
    raw: &Strided,
) -> Result<()> {
    shape::check(context.op, raw.shape(), raw.dtype.size())?;
    let order = own_order(raw);
    writer
        .write_all(&NpyHeader::encode(raw.dtype, raw.shape(), order))
        .map_err(|error| context.io(error))?;
    store_elements(context, writer, raw, (order, false))
}

/// Writes the elements in an order, and in the other byte order if it `is_swapped`.
pub(super) fn store_elements(
    context: ErrorContext<'_>,
    writer: &mut dyn Write,
    raw: &Strided,
    (order, is_swapped): (Order, bool),
) -> Result<()> {
    let source = match order.is_row_major() {
        true => raw.clone(),
        false => raw.with_layout(raw.layout.reindex(&Reindex::transpose(raw.shape()))),
    };
    let mut buffer = Vec::new();
    for_each_chunk(&source, &mut |chunk| {
        buffer.resize(chunk.layout.len() * raw.dtype.size(), 0);
        let (to, bytes) = (buffer.as_mut_ptr(), buffer.len());
        // SAFETY: the source is as long as the buffer, which is filled on return.
        with_contiguous(chunk, Order::RowMajor, |from| unsafe {
            raw.queue().download(to, from.address(), bytes)
        })?;
        normalise(&mut buffer, raw.dtype, is_swapped);
        writer.write_all(&buffer).map_err(|error| context.io(error))
    })
}

/// Visits an array in row-major order, in views of at most one chunk. A strided or broadcast view
/// then needs no copy of its whole size.
fn for_each_chunk(raw: &Strided, visit: &mut dyn FnMut(&Strided) -> Result<()>) -> Result<()> {
    let (shape, len, chunk_len) = (raw.shape(), raw.layout.len(), CHUNK / raw.dtype.size());
    let Some(axis) = shape.iter().position(|&n| n > 1).filter(|_| len > chunk_len) else {
        return visit(raw);
    };
    let step = (chunk_len / (len / shape[axis])).max(1);
    (0..shape[axis]).step_by(step).try_for_each(|start| {
        let part = Reindex::range(shape, axis, start..shape[axis].min(start + step));
        for_each_chunk(&raw.with_layout(raw.layout.reindex(&part)), visit)
    })
}

/// Makes whole elements valid values in this machine's byte order.
fn normalise(bytes: &mut [u8], dtype: DType, is_swapped: bool) {
    fn reverse_each<const N: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<N>().0.iter_mut().for_each(|part| part.reverse());
    }
    match dtype.storage().size() {
        _ if dtype == DType::Bool => bytes.iter_mut().for_each(|b| *b = u8::from(*b != 0)),
        2 if is_swapped => reverse_each::<2>(bytes),
        4 if is_swapped => reverse_each::<4>(bytes),
        8 if is_swapped => reverse_each::<8>(bytes),
        _ => {}
    }
}
