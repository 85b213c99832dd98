//! npz archives: zip files whose members are npy files.

use super::UsmArray;
use super::evaluate::with_value;
use super::npy::{load, store};
use crate::element::{Element, dtype};
use crate::error::{Error, Result};
use crate::expr::Operand;
use crate::expr::operand::graph;
use crate::interop::NpyHeader;
use crate::interop::npy::archive::{Archive, MemberWriter, SUFFIX, Sink, name_problem};
use crate::interop::npy::{ErrorContext, Replacement};
use crate::plan::Output;
use crate::runtime::{MemorySpace, Placement, Strided};
use ndarray::Dimension;
use std::collections::HashSet;
use std::fmt;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use usm_kernels::DType;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// Deflate's greatest compression ratio, which bounds a member's size whatever its header claims.
const MAX_INFLATION: u64 = 1032;

/// Reads the arrays of an archive that NumPy's `savez` or `savez_compressed` wrote. It needs the
/// `npz` feature, which is on by default.
///
/// ```
/// # use usm_ndarray::{NpzReader, NpzWriter, prelude::*};
/// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
/// # let path = folder.path().join("a.npz");
/// let mut writer = NpzWriter::create_compressed(&path)?;
/// writer.add_array("weights", &UsmArray::<f32, _>::ones((2, 3), &queue)?)?;
/// writer.finish()?;
///
/// let mut reader = NpzReader::open(&path)?;
/// assert_eq!(reader.names(), ["weights"]);
/// let weights = reader.by_name::<f32, Ix2>("weights", &queue)?;
/// assert_eq!(weights.dim(), (2, 3));
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
pub struct NpzReader {
    archive: Archive,
    names: Vec<String>,
    path: PathBuf,
}

impl NpzReader {
    /// Reads the list of members, and none of their data.
    ///
    /// ```
    /// # use usm_ndarray::{NpzReader, NpzWriter, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npz");
    /// # let mut writer = NpzWriter::create(&path)?;
    /// # writer.add_array("a", &UsmArray::from_slice(&[1, 2], &queue)?)?;
    /// # writer.finish()?;
    /// assert_eq!(NpzReader::open(&path)?.names(), ["a"]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Io`] if the file cannot be read, and [`Error::BadFile`] if it is not a zip file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(ErrorContext::new("NpzReader::open", path.as_ref()))
    }

    fn new(context: ErrorContext<'_>) -> Result<Self> {
        let (mut file, _) = context.open()?;
        if NpyHeader::decode(&mut file).is_ok() {
            let reason = "it is an npy file, not an npz archive: read it with `read_npy`";
            return Err(context.error(reason.to_string()));
        }
        file.rewind().map_err(|error| context.io(error))?;
        let archive = Archive::new(file).map_err(|error| context.error(error))?;
        let names = archive.names().map_err(|error| context.error(error))?;
        Ok(Self { archive, names, path: context.path.into() })
    }

    /// The names of the members, in order, without `.npy`.
    ///
    /// ```
    /// # use usm_ndarray::{NpzReader, NpzWriter, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npz");
    /// # let mut writer = NpzWriter::create(&path)?;
    /// # writer.add_array("a", &UsmArray::from_slice(&[1, 2], &queue)?)?;
    /// # writer.finish()?;
    /// assert_eq!(NpzReader::open(&path)?.names(), ["a"]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "files")]
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The dtype and shape of a member.
    ///
    /// ```
    /// # use usm_ndarray::{NpzReader, NpzWriter, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npz");
    /// # let mut writer = NpzWriter::create(&path)?;
    /// # writer.add_array("a", &UsmArray::from_slice(&[1, 2], &queue)?)?;
    /// # writer.finish()?;
    /// assert_eq!(NpzReader::open(&path)?.header("a")?.shape(), [2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::FileMismatch`] if there is no such member, [`Error::BadFile`] if it is damaged or
    /// is not an npy file, and [`Error::Io`] if reading fails.
    pub fn header(&mut self, name: &str) -> Result<NpyHeader> {
        self.with_member("NpzReader::header", name, |context, member, _| {
            Ok(NpyHeader::decode(member).map_err(|error| context.error(error))?.0)
        })
    }

    /// Reads a member as [`UsmArray::read_npy`] reads a file, and checks its checksum.
    ///
    /// ```
    /// # use usm_ndarray::{NpzReader, NpzWriter, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npz");
    /// # let mut writer = NpzWriter::create(&path)?;
    /// # writer.add_array("a", &UsmArray::from_slice(&[1, 2], &queue)?)?;
    /// # writer.finish()?;
    /// let a: UsmArray1<i32> = NpzReader::open(&path)?.by_name("a", &queue)?;
    /// assert_eq!(a.to_vec()?, [1, 2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`header`](Self::header) and of [`UsmArray::read_npy`]. A wrong checksum is
    /// [`Error::BadFile`].
    pub fn by_name<T: Element, D: Dimension>(
        &mut self,
        name: &str,
        at: impl Placement,
    ) -> Result<UsmArray<T, D>> {
        self.read(name, (Some(dtype::<T>()), D::NDIM), &MemorySpace::of(at))
            .map(UsmArray::from_output)
    }

    pub(crate) fn read(
        &mut self,
        name: &str,
        wanted: (Option<DType>, Option<usize>),
        at: &MemorySpace,
    ) -> Result<Output> {
        self.with_member("NpzReader::by_name", name, |context, member, len| {
            let output = load(context, member, len, wanted, at)?;
            // The checksum is compared at the member's end.
            io::copy(member, &mut io::sink()).map_err(|error| context.error(error))?;
            Ok(output)
        })
    }

    /// Calls `f` with a member's stream, and the most bytes that it can hold.
    fn with_member<R>(
        &mut self,
        op: &'static str,
        name: &str,
        f: impl FnOnce(ErrorContext<'_>, &mut dyn Read, u64) -> Result<R>,
    ) -> Result<R> {
        let whole = ErrorContext::new(op, &self.path);
        let Some(index) = self.archive.find(name) else {
            let some = &self.names[..self.names.len().min(20)];
            let more = if some.len() < self.names.len() { " and more" } else { "" };
            let reason = format!("it has no array named {name:?}, only {some:?}{more}");
            return Err(Error::FileMismatch { op, file: whole.name(), reason });
        };
        let context = ErrorContext { member: Some(name), ..whole };
        let mut member = self.archive.member(index).map_err(|error| context.error(error))?;
        let is_stored = member.compression() == CompressionMethod::Stored;
        let growth = if is_stored { 1 } else { MAX_INFLATION };
        let len = member.size().min(member.compressed_size().saturating_mul(growth));
        f(context, &mut member, len)
    }
}

impl fmt::Debug for NpzReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NpzReader").field("path", &self.path).field("names", &self.names).finish()
    }
}

/// Writes an archive that NumPy's `load` reads. See [`NpzReader`] for an example.
///
/// The archive gets its name only in [`finish`](Self::finish). Until then a file of that name is
/// untouched, and dropping the writer discards what it wrote.
#[must_use = "the archive is discarded unless `finish` is called"]
pub struct NpzWriter {
    /// The archive so far, or the error of a write that failed.
    archive: Result<ZipWriter<Sink>>,
    replacement: Replacement,
    method: CompressionMethod,
    names: HashSet<String>,
    path: PathBuf,
}

impl NpzWriter {
    /// Starts an archive whose members are stored as they are.
    ///
    /// ```
    /// # use usm_ndarray::{NpzReader, NpzWriter, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npz");
    /// NpzWriter::create(&path)?.finish()?;
    /// assert!(NpzReader::open(&path)?.names().is_empty());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Io`] if the folder cannot be written, or the path is that of a read-only file or of
    /// something that is not a regular file.
    #[doc(alias = "savez")]
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(path.as_ref(), CompressionMethod::Stored)
    }

    /// Starts an archive whose members are deflated.
    ///
    /// ```
    /// # use usm_ndarray::{NpzReader, NpzWriter, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npz");
    /// let mut writer = NpzWriter::create_compressed(&path)?;
    /// writer.add_array("zeros", &UsmArray1::<u8>::zeros(100_000, &queue)?)?;
    /// writer.finish()?;
    /// assert!(path.metadata().unwrap().len() < 2_000);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`create`](Self::create).
    #[doc(alias = "savez_compressed")]
    pub fn create_compressed(path: impl AsRef<Path>) -> Result<Self> {
        Self::new(path.as_ref(), CompressionMethod::Deflated)
    }

    fn new(path: &Path, method: CompressionMethod) -> Result<Self> {
        let context = ErrorContext::new("NpzWriter::create", path);
        let (replacement, file) = Replacement::begin(path).map_err(|error| context.io(error))?;
        let archive = Ok(ZipWriter::new(Sink::new(file)));
        Ok(Self { archive, replacement, method, names: HashSet::new(), path: path.into() })
    }

    /// Writes an array under a name that no other has.
    ///
    /// ```
    /// # use usm_ndarray::{NpzReader, NpzWriter, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npz");
    /// let mut writer = NpzWriter::create(&path)?;
    /// writer.add_array("a", &UsmArray::from_slice(&[1, 2], &queue)?)?;
    /// writer.finish()?;
    /// assert_eq!(NpzReader::open(&path)?.names(), ["a"]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] for a name that NumPy would not read back: one that holds a NUL
    /// or a backslash, has over 65,531 bytes, is taken, or differs from a taken one only by a final
    /// `.npy`. The writer can still be used. If the writing fails, with [`Error::Io`] or
    /// a [device error](Error#device-errors), every later call gives the same error.
    pub fn add_array<'a, T: Element>(
        &mut self,
        name: &str,
        array: impl Operand<'a, T>,
    ) -> Result<()> {
        with_value(&graph(array), |raw| self.add(name, raw))
    }

    pub(crate) fn add(&mut self, name: &str, raw: &Strided) -> Result<()> {
        let context =
            ErrorContext { op: "NpzWriter::add_array", path: &self.path, member: Some(name) };
        let archive = self.archive.as_mut().map_err(|error| error.clone())?;
        if let Some(problem) = name_problem(name, &self.names) {
            return Err(Error::invalid(
                context.op,
                format!("in {}, {problem}", self.path.display()),
            ));
        }
        self.names.insert(name.into());
        // NumPy gives every member Zip64 sizes too.
        let options = SimpleFileOptions::default().compression_method(self.method).large_file(true);
        let started = archive.start_file(format!("{name}{SUFFIX}"), options);
        (started.map_err(|error| context.io(error.into())))
            .and_then(|()| store(context, &mut MemberWriter(archive), raw))
            .inspect_err(|error| self.archive = Err(error.clone()))
    }

    /// Completes the archive and gives it its name.
    ///
    /// ```
    /// # use usm_ndarray::{NpzReader, NpzWriter, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npz");
    /// let writer = NpzWriter::create(&path)?;
    /// assert!(!path.exists());
    /// writer.finish()?;
    /// assert!(path.exists());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Io`] if the writing or the renaming fails, or the error of an earlier write. A file
    /// that had the name is then unchanged.
    pub fn finish(self) -> Result<()> {
        let context = ErrorContext::new("NpzWriter::finish", &self.path);
        let sink = self.archive?.finish().map_err(|error| context.io(error.into()))?;
        let file = sink.into_file().map_err(|error| context.io(error))?;
        self.replacement.commit(file).map_err(|error| context.io(error))
    }
}

impl fmt::Debug for NpzWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NpzWriter").field("path", &self.path).finish_non_exhaustive()
    }
}
