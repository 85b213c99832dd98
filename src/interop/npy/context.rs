//! The file that a call is about, for its errors.

use crate::error::{Error, Result};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

/// What is wrong with a file, before it is known which file that is.
#[derive(Debug)]
pub(crate) enum ReadError {
    Io(io::Error),
    Format(String),
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::UnexpectedEof => Self::Format("it is truncated".into()),
            // Only an archive's inflater and checksum give these without the system's help.
            ErrorKind::InvalidData | ErrorKind::InvalidInput if error.raw_os_error().is_none() => {
                Self::Format(format!("it is damaged: {error}"))
            }
            _ => Self::Io(error),
        }
    }
}

impl From<String> for ReadError {
    fn from(reason: String) -> Self {
        Self::Format(reason)
    }
}

/// An operation, and the file or the member of an archive that it works on.
#[derive(Clone, Copy)]
pub(crate) struct ErrorContext<'a> {
    pub op: &'static str,
    pub path: &'a Path,
    pub member: Option<&'a str>,
}

impl<'a> ErrorContext<'a> {
    pub fn new(op: &'static str, path: &'a Path) -> Self {
        Self { op, path, member: None }
    }

    pub fn name(self) -> String {
        match self.member {
            Some(member) => format!("{member:?} in {}", self.path.display()),
            None => self.path.display().to_string(),
        }
    }

    pub fn io(self, error: io::Error) -> Error {
        Error::Io { op: self.op, file: self.name(), kind: error.kind(), detail: error.to_string() }
    }

    pub fn error(self, error: impl Into<ReadError>) -> Error {
        match error.into() {
            ReadError::Io(error) => self.io(error),
            ReadError::Format(reason) => Error::BadFile { op: self.op, file: self.name(), reason },
        }
    }

    /// The file and its length. A pipe has no length to check a header against.
    pub fn open(self) -> Result<(File, u64)> {
        if !fs::metadata(self.path).map_err(|error| self.io(error))?.is_file() {
            return Err(self.io(not_regular()));
        }
        let file = File::open(self.path).map_err(|error| self.io(error))?;
        let len = file.metadata().map_err(|error| self.io(error))?.len();
        Ok((file, len))
    }
}

pub(super) fn not_regular() -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, "it is not a regular file")
}
