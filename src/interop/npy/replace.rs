//! Writes a file so that its name holds either all of the old contents or all of the new.

use super::context::not_regular;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use tempfile::TempPath;

/// Linux follows as many.
const MAX_LINKS: usize = 40;

/// A new file beside its target. Dropping it removes the new file.
#[derive(Debug)]
pub(crate) struct Replacement {
    temporary: TempPath,
    target: PathBuf,
}

impl Replacement {
    /// As if the target were opened for writing: a link is followed, and permissions stay.
    pub fn begin(path: &Path) -> io::Result<(Self, File)> {
        let old = match fs::metadata(path) {
            Ok(old) if !old.is_file() => return Err(not_regular()),
            Ok(old) if old.permissions().readonly() => {
                return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
            }
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            old => old.ok(),
        };
        let mut target = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let Ok(next) = fs::read_link(&target) else { break };
            target.pop();
            target.push(next);
        }
        let mut options = File::options();
        options.write(true).create_new(true);
        // Whoever opened it before its permissions were set could read all that comes after.
        #[cfg(unix)]
        if old.is_some() {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let (file, temporary) = tempfile::Builder::new()
            .prefix(".usm-")
            .suffix(".part")
            .make_in(target.parent().ok_or_else(not_regular)?, |path| options.open(path))?
            .into_parts();
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        Ok((Self { temporary, target }, file))
    }

    pub fn temporary(&self) -> &Path {
        &self.temporary
    }

    /// Puts the file that `begin` gave in the target's place.
    pub fn commit(mut self, file: File) -> io::Result<()> {
        // Otherwise a power cut could keep the rename and lose the data.
        file.sync_all()?;
        drop(file);
        // On Windows `TempPath::persist` fails if the target is open, even in an `NpzReader`. The
        // standard library's rename replaces it there as it does on Unix.
        fs::rename(&self.temporary, &self.target)?;
        self.temporary.disable_cleanup(true);
        Ok(())
    }
}
