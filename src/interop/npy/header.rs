//! The start of an npy file: a magic string, a version, a length and a Python dictionary.

use super::literal::{self, Literal};
use super::{ErrorContext, ReadError, descr};
use crate::element::{Element, dtype};
use crate::error::{Error, Result};
use crate::layout::{MAX_RANK, shape};
use ndarray::Order;
use std::io::Read;
use std::path::Path;
use usm_kernels::DType;

const MAGIC: &[u8] = b"\x93NUMPY";

/// The longest dictionary that is read.
const LIMIT: usize = 1 << 20;

/// The data starts at a multiple of this.
const ALIGNMENT: usize = 64;

/// The dtype and shape of an npy file, to be looked at before its data is read.
///
/// ```
/// # use usm_ndarray::{NpyHeader, prelude::*};
/// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
/// # let path = folder.path().join("a.npy");
/// UsmArray::<i16, _>::zeros((2, 3), &queue)?.write_npy(&path)?;
/// let header = NpyHeader::read(&path)?;
/// assert!(header.holds::<i16>());
/// assert_eq!(header.shape(), [2, 3]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NpyHeader {
    descr: String,
    shape: Vec<usize>,
    is_column_major: bool,
}

impl NpyHeader {
    /// Reads the header alone. It also describes a file whose dtype no array can hold.
    ///
    /// ```
    /// # use usm_ndarray::{NpyHeader, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npy");
    /// UsmArray::<u8, _>::zeros((2, 3), &queue)?.write_npy(&path)?;
    /// assert_eq!(NpyHeader::read(&path)?.shape(), [2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Io`] if the file cannot be read, and [`Error::BadFile`] if it has no valid header.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let context = ErrorContext::new("NpyHeader::read", path.as_ref());
        let (header, _) = Self::decode(&mut context.open()?.0).map_err(|e| context.error(e))?;
        Ok(header)
    }

    /// The dtype as the file spells it, such as `<f4`.
    ///
    /// ```
    /// # use usm_ndarray::{NpyHeader, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npy");
    /// UsmArray::<u8, _>::zeros((2, 3), &queue)?.write_npy(&path)?;
    /// assert_eq!(NpyHeader::read(&path)?.descr(), "|u1");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "dtype")]
    pub fn descr(&self) -> &str {
        &self.descr
    }

    /// Whether the elements are of type `T`, in either byte order.
    ///
    /// ```
    /// # use usm_ndarray::{NpyHeader, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npy");
    /// UsmArray::<u8, _>::zeros((2, 3), &queue)?.write_npy(&path)?;
    /// let header = NpyHeader::read(&path)?;
    /// assert!(header.holds::<u8>() && !header.holds::<i8>());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn holds<T: Element>(&self) -> bool {
        descr::parse(&self.descr) == Ok(dtype::<T>())
    }

    /// The length of each axis.
    ///
    /// ```
    /// # use usm_ndarray::{NpyHeader, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npy");
    /// UsmArray::<u8, _>::zeros((2, 3), &queue)?.write_npy(&path)?;
    /// assert_eq!(NpyHeader::read(&path)?.shape(), [2, 3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Whether the first axis varies fastest in the file.
    ///
    /// ```
    /// # use usm_ndarray::{NpyHeader, prelude::*};
    /// # let (queue, folder) = (Queue::new()?, tempfile::tempdir().unwrap());
    /// # let path = folder.path().join("a.npy");
    /// UsmArray::<u8, _>::zeros((2, 3), &queue)?.t().write_npy(&path)?;
    /// assert!(NpyHeader::read(&path)?.is_column_major());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "fortran_order")]
    pub fn is_column_major(&self) -> bool {
        self.is_column_major
    }

    pub(crate) fn is_swapped(&self) -> bool {
        descr::is_swapped(&self.descr)
    }

    /// The bytes that go before the data of an array of ours. Version 1 can hold any rank.
    pub(crate) fn encode(dtype: DType, shape: &[usize], order: Order) -> Vec<u8> {
        let lengths = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
        let text = format!(
            "{{'descr': '{}', 'fortran_order': {}, 'shape': ({lengths}{}), }}",
            descr::of(dtype),
            if order.is_column_major() { "True" } else { "False" },
            if shape.len() == 1 { "," } else { "" },
        );
        let before = MAGIC.len() + 4;
        let len = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before;
        let padded = format!("{text:0$}\n", len - 1);
        [MAGIC, &[1, 0], &(len as u16).to_le_bytes(), padded.as_bytes()].concat()
    }

    /// Reads up to the data, and says how many bytes that was.
    pub(crate) fn decode(reader: &mut dyn Read) -> Result<(Self, u64), ReadError> {
        let mut magic = Vec::new();
        reader.take(MAGIC.len() as u64).read_to_end(&mut magic)?;
        if magic != MAGIC {
            return Err(ReadError::Format(not_npy(&magic).into()));
        }
        let (mut version, mut len) = ([0; 2], [0; 4]);
        reader.read_exact(&mut version)?;
        let width = match version {
            [1, 0] => 2,
            [2 | 3, 0] => 4,
            [major, minor] => Err(format!("its format version is {major}.{minor}, not 1 to 3"))?,
        };
        reader.read_exact(&mut len[..width])?;
        let len = u32::from_le_bytes(len) as usize;
        if len > LIMIT {
            Err(format!("its header claims {len} bytes, past the limit of 1 MiB"))?;
        }
        let mut bytes = vec![0; len];
        reader.read_exact(&mut bytes)?;
        let text = match version[0] {
            3 => String::from_utf8_lossy(&bytes).into_owned(),
            _ => bytes.into_iter().map(char::from).collect(),
        };
        let header = Self::parse(&text).map_err(|why| format!("its header is malformed: {why}"))?;
        Ok((header, (MAGIC.len() + 2 + width + len) as u64))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let Literal::Dict(entries) = literal::parse(text)? else {
            return Err("it is not a dictionary".into());
        };
        let field = |name| {
            let entry = entries.iter().find(|(key, _)| *key == Literal::Text(name));
            entry.map(|(_, value)| value).ok_or_else(|| format!("it has no `{name}`"))
        };
        let descr = match *field("descr")? {
            Literal::Text(text) | Literal::Sequence(_, text) => text.into(),
            _ => return Err("`descr` is neither a string nor a list".into()),
        };
        let is_column_major = match field("fortran_order")? {
            Literal::Word("True") => true,
            Literal::Word("False") => false,
            _ => return Err("`fortran_order` is neither True nor False".into()),
        };
        let length = |item: &Literal<'_>| match item {
            Literal::Word(word) => word.strip_suffix('L').unwrap_or(word).parse().ok(),
            _ => None,
        };
        let Literal::Sequence(items, source) = field("shape")? else {
            return Err("`shape` is not a tuple".into());
        };
        let shape = items.iter().map(length).collect::<Option<_>>();
        let shape = shape.ok_or_else(|| format!("`shape` has a bad length in {source:.80}"))?;
        // Another key might change what the data means.
        if entries.len() > 3 {
            return Err("it has keys beyond `descr`, `fortran_order` and `shape`".into());
        }
        Ok(Self { descr, shape, is_column_major })
    }

    /// The size and the type of the data, if it has any type and rank that are given and `available` bytes can hold it.
    pub(crate) fn check(
        &self,
        context: ErrorContext<'_>,
        (dtype, rank): (Option<DType>, Option<usize>),
        available: u64,
    ) -> Result<(usize, DType)> {
        let held = descr::parse(&self.descr).map_err(|reason| context.error(reason))?;
        let (shape, axes) = (&self.shape, self.shape.len());
        if axes > MAX_RANK {
            return Err(context.error(format!("its rank, {axes}, is past the limit of {MAX_RANK}")));
        }
        shape::check(context.op, shape, held.size()).map_err(|_| {
            context.error(format!("its shape {shape:?} is too large: the size overflows isize"))
        })?;
        let bytes = shape::count(shape) * held.size();
        if bytes as u64 > available {
            return Err(context.error(format!(
                "it is truncated: shape {shape:?} of {held} needs {bytes} bytes, but only \
                 {available} follow the header"
            )));
        }
        let dtype = dtype.unwrap_or(held);
        let reason = match rank {
            _ if held != dtype => format!("it holds {held}, not {dtype}: read that, then `cast`"),
            Some(rank) if rank != axes => {
                format!("its shape {shape:?} has rank {axes}, not {rank}: `IxDyn` takes any rank")
            }
            _ => return Ok((bytes, held)),
        };
        Err(Error::FileMismatch { op: context.op, file: context.name(), reason })
    }
}

/// What a file that starts with other bytes may be.
fn not_npy(start: &[u8]) -> &'static str {
    match start {
        [] => "it is empty",
        _ if MAGIC.starts_with(start) => "it is truncated",
        [b'P', b'K', ..] => "it is an npz archive, not an npy file: open it with `NpzReader`",
        [0x80, 2..=5, ..] => "it is a pickle, not an npy file",
        _ if start.starts_with(b"versio") => "it is not an npy file, but may be a Git LFS pointer",
        _ => "it is not an npy file: it does not start with \\x93NUMPY",
    }
}
