//! Files, parsers, printing, the standard traits and `usm-info`. Each test body runs on the device
//! that `USM_DEVICE` names, or else on every device found. Expected values come from NumPy, from
//! its description of the npy format, or from ndarray.

#[cfg(feature = "npz")]
mod archives;
mod conventions;
mod info;
#[cfg(feature = "npz")]
mod manifest;
#[path = "../support/mutation.rs"]
mod mutation;
#[cfg(feature = "npz")]
mod numpy;
mod parsers;
mod printing;
mod reading;
#[path = "../support/mod.rs"]
mod support;
mod writing;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use tempfile::TempDir;

/// A folder that is removed with all that it holds.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn with(&self, name: &str, bytes: &[u8]) -> PathBuf {
        // Some file systems wait for the disk when a file is overwritten.
        _ = std::fs::remove_file(self.path(name));
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

/// An npy file of this version, with no padding.
fn npy(version: u8, header: &str, data: &[u8]) -> Vec<u8> {
    let len = (header.len() as u32).to_le_bytes();
    let len = &len[..if version == 1 { 2 } else { 4 }];
    [b"\x93NUMPY", &[version, 0][..], len, header.as_bytes(), data].concat()
}

fn header(descr: &str, shape: &str) -> String {
    format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}\n")
}

/// A variable that a test needs. Without it, the test is skipped aloud.
#[cfg_attr(not(feature = "npz"), allow(dead_code))]
fn setting(name: &str) -> Option<OsString> {
    let value = std::env::var_os(name);
    if value.is_none() {
        let test = std::thread::current().name().unwrap_or_default().to_string();
        // Straight to the stream, since the harness hides what a passing test prints.
        _ = writeln!(std::io::stderr(), "skipping {test}: {name} is not set");
    }
    value
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: usm_ndarray::Result<T>, words: &[&str]) {
    let message = support::message(result);
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}
