//! Slices of an npy file, for arrays that are too large for one process.

use super::npy::{load_elements, store_elements};
use super::{UsmArray, UsmRef};
use crate::element::{Element, dtype};
use crate::error::{Error, Result};
use crate::interop::NpyHeader;
use crate::interop::npy::{ErrorContext, Replacement};
use crate::layout::shape;
use crate::runtime::{MemorySpace, Placement};
use ndarray::{Axis, Dimension, Order};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

/// The bytes of a slice, which lie in a file as runs of one length at a constant pitch.
struct Runs {
    file: File,
    next: u64,
    len: usize,
    pitch: u64,
    /// What is left of the current run.
    left: usize,
}

impl Runs {
    /// Checks the file against the type and the rank, and gives its header and the slice's shape too.
    fn new<T: Element, D: Dimension>(
        context: ErrorContext<'_>,
        (mut file, len): (File, u64),
        axis: usize,
        range: Range<usize>,
    ) -> Result<(Self, NpyHeader, Vec<usize>)> {
        let (header, used) = NpyHeader::decode(&mut file).map_err(|error| context.error(error))?;
        header.check(context, (Some(dtype::<T>()), D::NDIM), len.saturating_sub(used))?;
        let (mut shape, whole) =
            (header.shape().to_vec(), shape::len_of(context.op, header.shape(), axis)?);
        if range.start > range.end || range.end > whole {
            let reason = format!("axis {axis} of its shape {shape:?} has no slice {range:?}");
            return Err(Error::FileMismatch { op: context.op, file: context.name(), reason });
        }
        shape[axis] = range.len();
        let faster = if header.is_column_major() { &shape[..axis] } else { &shape[axis + 1..] };
        let step = shape::count(faster) * size_of::<T>();
        let len = if range.len() == whole { usize::MAX } else { range.len() * step };
        let runs = Self {
            file,
            next: used + (range.start * step) as u64,
            len,
            pitch: (whole * step) as u64,
            left: 0,
        };
        Ok((runs, header, shape))
    }

    /// Lets `transfer` move at most so many bytes of one run.
    fn advance(
        &mut self,
        most: usize,
        transfer: impl FnOnce(&mut File, usize) -> io::Result<usize>,
    ) -> io::Result<usize> {
        if self.left == 0 {
            self.file.seek(SeekFrom::Start(self.next))?;
            (self.next, self.left) = (self.next + self.pitch, self.len);
        }
        transfer(&mut self.file, most.min(self.left)).inspect(|moved| self.left -= moved)
    }
}

impl Read for Runs {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.advance(bytes.len(), |file, len| file.read(&mut bytes[..len]))
    }
}

impl Write for Runs {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.advance(bytes.len(), |file, len| file.write(&bytes[..len]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.sync_data()
    }
}

impl<T: Element, D: Dimension> UsmArray<T, D> {
    /// As [`read_npy`](Self::read_npy), but it reads only a range of one axis. See [`NpyDraft`] for
    /// an example.
    ///
    /// # Errors
    /// Those of that method, [`Error::Axis`], and [`Error::FileMismatch`] if the axis has no such range.
    pub fn read_npy_slice(
        path: impl AsRef<Path>,
        axis: Axis,
        range: Range<usize>,
        at: impl Placement,
    ) -> Result<Self> {
        let context = ErrorContext::new("read_npy_slice", path.as_ref());
        let (mut runs, header, shape) =
            Runs::new::<T, D>(context, context.open()?, axis.index(), range)?;
        load_elements(context, &mut runs, &header, (&shape, dtype::<T>()), &MemorySpace::of(at))
            .map(Self::from_output)
    }
}

impl<T: Element, D: Dimension> UsmRef<T, D> {
    /// Overwrites the slice of an npy file that starts at a position along one axis, and returns when
    /// that is on the disk. It writes in place, so use an [`NpyDraft`], which has an example.
    ///
    /// # Errors
    /// Those of [`UsmArray::read_npy_slice`], also if the shapes differ along another axis.
    pub fn write_npy_slice(&self, path: impl AsRef<Path>, axis: Axis, start: usize) -> Result<()> {
        let context = ErrorContext::new("write_npy_slice", path.as_ref());
        let range =
            start..start.saturating_add(shape::len_of(context.op, self.shape(), axis.index())?);
        let len = context.open()?.1;
        let file = File::options()
            .read(true)
            .write(true)
            .open(context.path)
            .map_err(|error| context.io(error))?;
        let (mut runs, header, shape) =
            Runs::new::<T, D>(context, (file, len), axis.index(), range)?;
        if shape != self.shape() {
            let reason = format!("its slice has shape {shape:?}, not {:?}", self.shape());
            return Err(Error::FileMismatch { op: context.op, file: context.name(), reason });
        }
        store_elements(
            context,
            &mut runs,
            &self.raw,
            (Order::column_major(header.is_column_major()), header.is_swapped()),
        )?;
        runs.flush().map_err(|error| context.io(error))
    }
}

/// An npy file that is written a slice at a time, by any number of processes. It has a temporary name
/// until it is committed, and is removed if it is dropped before that.
///
/// ```
/// # use usm_ndarray::{NpyDraft, prelude::*};
/// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
/// # let path = folder.path().join("a.npy");
/// let draft = NpyDraft::create::<i32>(&path, &[4])?;
/// UsmArray::from_slice(&[7, 8], &queue)?.write_npy_slice(draft.path(), Axis(0), 2)?;
/// draft.commit()?;
/// assert_eq!(UsmArray1::<i32>::read_npy_slice(&path, Axis(0), 1..3, &queue)?.to_vec()?, [0, 7]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
#[derive(Debug)]
pub struct NpyDraft {
    replacement: Replacement,
    file: File,
    target: PathBuf,
}

impl NpyDraft {
    /// Starts a row-major file of zeros, beside the path that it will have. See [`NpyDraft`] for an example.
    ///
    /// # Errors
    /// Those of [`UsmRef::write_npy`].
    pub fn create<T: Element>(path: impl AsRef<Path>, shape: &[usize]) -> Result<Self> {
        let context = ErrorContext::new("NpyDraft::create", path.as_ref());
        shape::check(context.op, shape, size_of::<T>())?;
        let header = NpyHeader::encode(dtype::<T>(), shape, Order::RowMajor);
        let begin = || {
            let (replacement, mut file) = Replacement::begin(context.path)?;
            file.write_all(&header)?;
            file.set_len(header.len() as u64 + (shape::count(shape) * size_of::<T>()) as u64)?;
            file.sync_all().map(|()| Self { replacement, file, target: context.path.into() })
        };
        begin().map_err(|error| context.io(error))
    }

    /// Its temporary name. See [`NpyDraft`] for an example.
    pub fn path(&self) -> &Path {
        self.replacement.temporary()
    }

    /// Puts it in the place of any old file. See [`NpyDraft`] for an example.
    ///
    /// # Errors
    /// [`Error::Io`], which leaves the old file as it was.
    pub fn commit(self) -> Result<()> {
        self.replacement
            .commit(self.file)
            .map_err(|error| ErrorContext::new("NpyDraft::commit", &self.target).io(error))
    }
}
