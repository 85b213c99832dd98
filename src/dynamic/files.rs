//! Dynamic arrays to and from npy and npz files.

use super::DynArray;
use crate::array::npy::{load, write};
#[cfg(feature = "npz")]
use crate::array::{NpzReader, NpzWriter};
use crate::error::Result;
use crate::expr::Typed;
use crate::interop::npy::ErrorContext;
use crate::runtime::{MemorySpace, Placement};
use std::path::Path;

impl DynArray {
    /// Reads an npy file of any element type and rank.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("a.npy");
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// a.write_npy(&path)?;
    /// assert_eq!(DynArray::read_npy(&path, &queue)?.dtype(), DType::I32);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`UsmArray::read_npy`](crate::UsmArray::read_npy).
    #[doc(alias = "load")]
    pub fn read_npy(path: impl AsRef<Path>, at: impl Placement) -> Result<Self> {
        let context = ErrorContext::new("read_npy", path.as_ref());
        let (mut file, len) = context.open()?;
        load(context, &mut file, len, (None, None), &MemorySpace::of(at)).typed()
    }

    /// Writes an npy file. See [`read_npy`](Self::read_npy) for an example.
    ///
    /// # Errors
    /// Those of [`UsmRef::write_npy`](crate::UsmRef::write_npy).
    #[doc(alias = "save")]
    pub fn write_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        self.read(|array| write(ErrorContext::new("write_npy", path.as_ref()), array))
    }
}

#[cfg(feature = "npz")]
impl NpzReader {
    /// Reads a member of any element type and rank.
    ///
    /// ```
    /// # use usm_ndarray::{NpzReader, NpzWriter, dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let path = folder.path().join("a.npz");
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// let mut writer = NpzWriter::create(&path)?;
    /// writer.add_dynamic("a", &a)?;
    /// writer.finish()?;
    /// assert_eq!(NpzReader::open(&path)?.dynamic("a", &queue)?.shape(), [2]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`by_name`](Self::by_name).
    pub fn dynamic(&mut self, name: &str, at: impl Placement) -> Result<DynArray> {
        self.read(name, (None, None), &MemorySpace::of(at)).typed()
    }
}

#[cfg(feature = "npz")]
impl NpzWriter {
    /// Writes a dynamic array as a member. See [`NpzReader::dynamic`] for an example.
    ///
    /// # Errors
    /// Those of [`add_array`](Self::add_array).
    pub fn add_dynamic(&mut self, name: &str, array: &DynArray) -> Result<()> {
        array.read(|array| self.add(name, array))
    }
}
