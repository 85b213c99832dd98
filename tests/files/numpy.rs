//! Trades files with NumPy, in the Python that `USM_TEST_PYTHON` names.

use crate::support::samples::{Sample, for_types};
use crate::support::{assert_same, on_every_device};
use crate::{Folder, setting};
use std::process::Command;
use usm_ndarray::ndarray::{Array, ArrayD};
use usm_ndarray::{Backend, NpzReader, NpzWriter, Result, prelude::*};

/// The same views of one of our arrays or of ndarray's, under the names that the script knows.
macro_rules! layouts {
    ($a:ident) => {
        [
            ("rows", $a.view().into_dyn()),
            ("columns", $a.t().into_dyn()),
            ("permuted", $a.view().permuted_axes([1, 2, 0]).into_dyn()),
            ("strided", $a.slice(s![..;-1, 1.., ..;2]).into_dyn()),
            ("broadcast", $a.broadcast((2, 2, 3, 4)).unwrap().into_dyn()),
            ("line", $a.slice(s![1, 2, ..]).into_dyn()),
            ("scalar", $a.slice(s![1, 2, 3]).into_dyn()),
            ("empty", $a.slice(s![.., ..0, ..]).into_dyn()),
        ]
    };
}

fn iota<T: Sample>() -> Array<T, Ix3> {
    Array::from_iter((0..24).map(T::small)).into_shape_with_order((2, 3, 4)).unwrap()
}

/// Such as `f32` or `Complex_f32`.
fn stem<T: Sample>() -> String {
    T::name().rsplit("::").next().unwrap().replace('<', "_").replace('>', "")
}

fn write<T: Sample>(folder: &Folder, queue: &Queue) -> Result<()> {
    let (stem, array) = (stem::<T>(), UsmArray::from_ndarray(&iota::<T>(), queue)?);
    let mut stored = NpzWriter::create(folder.path(&format!("{stem}.stored.npz")))?;
    let mut deflated = NpzWriter::create_compressed(folder.path(&format!("{stem}.deflated.npz")))?;
    for (layout, view) in layouts!(array) {
        view.write_npy(folder.path(&format!("{stem}.{layout}.npy")))?;
        stored.add_array(layout, &view)?;
        deflated.add_array(layout, &view)?;
    }
    stored.finish().and(deflated.finish())
}

fn read<T: Sample>(folder: &Folder, queue: &Queue) -> Result<()> {
    let (stem, host) = (stem::<T>(), iota::<T>());
    for (layout, expected) in layouts!(host) {
        let check = |read: ArrayD<T>, form| assert_same(&read, &expected, (layout, form));
        for form in ["v1", "v2", "v3", "swapped"] {
            let path = folder.path(&format!("numpy/{stem}.{layout}.{form}.npy"));
            check(UsmArray::read_npy(path, queue)?.to_ndarray()?, form);
        }
        for form in ["stored", "deflated", "zip64"] {
            let mut reader = NpzReader::open(folder.path(&format!("numpy/{stem}.{form}.npz")))?;
            check(reader.by_name(layout, queue)?.to_ndarray()?, form);
        }
    }
    Ok(())
}

#[test]
fn numpy_reads_ours_and_we_read_its_in_every_type_and_layout() {
    let Some(python) = setting("USM_TEST_PYTHON") else { return };
    on_every_device(|queue| {
        let folder = Folder::new();
        // Each type costs a driver several kernels, and the format does not depend on the device.
        let is_tried = |size| size == 8 || queue.device().backend() == Backend::Native;
        for_types!(queue, T in [all] {
            if is_tried(size_of::<T>()) { write::<T>(&folder, queue)? }
        });
        let script = ["-c", include_str!("with_numpy.py")];
        let output = Command::new(&python).args(script).arg(folder.path("")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        for_types!(queue, T in [all] {
            if is_tried(size_of::<T>()) { read::<T>(&folder, queue)? }
        });
        Ok(())
    });
}
