//! NumPy's npy and npz files.

use crate::array::Array;
use crate::interpreter::{Outcome, guarded};
use crate::queue::Place;
use pyo3::prelude::*;
use std::path::PathBuf;
use usm_ndarray::dynamic::DynArray;
use usm_ndarray::{NpzReader, NpzWriter};

#[pyfunction]
pub fn load_npy(py: Python<'_>, path: PathBuf, place: Place) -> Outcome<Array> {
    Ok(py.detach(|| DynArray::read_npy(path, place.at()))?.into())
}

#[pyfunction]
pub fn save_npy(path: PathBuf, array: &Array) -> Outcome<()> {
    guarded(|| Ok(array.array()?.write_npy(path)?))
}

/// The names of an archive's members, and the member that is asked for.
#[pyfunction]
pub fn load_npz(
    py: Python<'_>,
    path: PathBuf,
    name: Option<&str>,
    place: Place,
) -> Outcome<(Vec<String>, Option<Array>)> {
    let mut reader = NpzReader::open(path)?;
    let member = py.detach(|| name.map(|name| reader.dynamic(name, place.at())).transpose())?;
    Ok((reader.names().to_vec(), member.map(Array::from)))
}

#[pyfunction]
pub fn save_npz(
    path: PathBuf,
    members: Vec<(String, Bound<'_, Array>)>,
    is_compressed: bool,
) -> Outcome<()> {
    guarded(|| {
        let mut writer = if is_compressed {
            NpzWriter::create_compressed(path)
        } else {
            NpzWriter::create(path)
        }?;
        for (name, array) in &members {
            writer.add_dynamic(name, &*array.get().array()?)?;
        }
        Ok(writer.finish()?)
    })
}
