//! What npz archives need beyond the zip crate: the checks of Python's `zipfile`, the names that
//! NumPy reads back unchanged, and a way to fail without printing.

use super::ReadError;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use zip::read::ZipFile;
use zip::result::ZipError;
use zip::{ZipArchive, ZipWriter};

/// NumPy adds this to an array's name to name its member.
pub(crate) const SUFFIX: &str = ".npy";

impl From<ZipError> for ReadError {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::Io(error) => error.into(),
            ZipError::InvalidArchive(why) => {
                Self::Format(format!("it is truncated, damaged or not an npz archive: {why}"))
            }
            other => Self::Format(other.to_string()),
        }
    }
}

/// The layout of one of zip's two headers for a member, in sections 4.3.7 and 4.3.12 of its
/// APPNOTE.
struct HeaderLayout {
    /// Where the length of the name is.
    name_len: usize,
    /// Where the name is, after all the fields of fixed size.
    name: usize,
}

const LOCAL_HEADER: HeaderLayout = HeaderLayout { name_len: 26, name: 30 };
const CENTRAL_HEADER: HeaderLayout = HeaderLayout { name_len: 28, name: 46 };

impl HeaderLayout {
    /// The name in the header at `start`. The file's position, which a buffer relies on, is kept.
    fn read_name(&self, mut file: &File, start: u64) -> io::Result<Vec<u8>> {
        let before = file.stream_position()?;
        let name = file.seek(SeekFrom::Start(start)).and_then(|_| {
            let mut fixed = vec![0; self.name];
            file.read_exact(&mut fixed)?;
            let len = u16::from_le_bytes([fixed[self.name_len], fixed[self.name_len + 1]]);
            let mut name = vec![0; len.into()];
            file.read_exact(&mut name).map(|()| name)
        });
        file.seek(SeekFrom::Start(before)).and(name)
    }
}

/// A zip file that is read as Python's `zipfile` reads it. The central directory gives each
/// member's method, sizes and checksum, and of two members with one name the last counts. The zip
/// crate's own consistency check would refuse files that NumPy loads.
pub(crate) struct Archive {
    zip: ZipArchive<BufReader<File>>,
    /// The same open file.
    file: File,
    /// Where each member and the central directory start, in order.
    starts: Vec<u64>,
}

impl Archive {
    pub fn new(file: File) -> Result<Self, ReadError> {
        let zip = ZipArchive::new(BufReader::new(file.try_clone()?))?;
        let starts = (0..zip.len()).map(|index| Ok(zip.by_index_data(index)?.header_start()));
        let mut starts = starts.collect::<Result<Vec<_>, ZipError>>()?;
        starts.push(zip.central_directory_start());
        starts.sort_unstable();
        Ok(Self { zip, file, starts })
    }

    /// The names of the members, without the suffix.
    pub fn names(&self) -> Result<Vec<String>, ReadError> {
        let bare = |name: &str| name.strip_suffix(SUFFIX).unwrap_or(name).to_string();
        self.zip.file_names().map(|name| Ok(bare(&name?))).collect()
    }

    /// The member for an array's name, or with exactly this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        let suffixed = self.zip.index_for_name(&format!("{name}{SUFFIX}"));
        suffixed.or_else(|| self.zip.index_for_name(name))
    }

    /// A member, unless its own header has another name or its data runs into what follows.
    pub fn member(&mut self, index: usize) -> Result<ZipFile<'_, BufReader<File>>, ReadError> {
        let member = self.zip.by_index(index)?;
        let own = LOCAL_HEADER.read_name(&self.file, member.header_start())?;
        let listed = CENTRAL_HEADER.read_name(&self.file, member.central_header_start())?;
        if own != listed {
            let [own, listed] = [&own, &listed].map(|name| String::from_utf8_lossy(name));
            Err(format!(
                "it is damaged: the directory says {listed:?}, but the member says {own:?}"
            ))?;
        }
        let next = self.starts.get(self.starts.partition_point(|&at| at <= member.header_start()));
        let end = member.data_start().and_then(|at| at.checked_add(member.compressed_size()));
        if end.zip(next).is_none_or(|(end, &next)| end > next) {
            Err("it is damaged: the member overlaps another, or the directory".to_string())?;
        }
        Ok(member)
    }
}

/// Why NumPy would not read an array back under this name, beside those already `taken`.
pub(crate) fn name_problem(name: &str, taken: &HashSet<String>) -> Option<String> {
    if name.len() + SUFFIX.len() > u16::MAX.into() {
        return Some("the name is longer than a zip file allows".into());
    }
    let suffixed = format!("{name}{SUFFIX}");
    let similar = taken.get(&suffixed).or_else(|| taken.get(name.strip_suffix(SUFFIX)?));
    let problem = if name.contains('\0') {
        "holds a NUL, where Python would cut it short".into()
    } else if name.contains('\\') {
        "holds a backslash, which Python on Windows would read as `/`".into()
    } else if taken.contains(name) {
        "is given twice".into()
    } else {
        format!("and {:?} would give one array in NumPy", similar?)
    };
    Some(format!("the name {name:?} {problem}"))
}

/// A file that keeps its first error, and from then on discards what is written.
///
/// A `ZipWriter` completes its archive when it is dropped, and prints to stderr if that fails. So
/// it must never see an error: [`Sink::check`] reports it instead.
pub(crate) struct Sink {
    file: Result<BufWriter<File>, (ErrorKind, String)>,
    position: u64,
    len: u64,
}

impl Sink {
    pub fn new(file: File) -> Self {
        Self { file: Ok(BufWriter::new(file)), position: 0, len: 0 }
    }

    fn attempt(&mut self, call: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>) {
        if let Ok(Err(error)) = self.file.as_mut().map(call) {
            self.file = Err((error.kind(), error.to_string()));
        }
    }

    /// The first error, if there has been one.
    pub fn check(&self) -> io::Result<()> {
        self.file.as_ref().map(drop).map_err(|(kind, detail)| io::Error::new(*kind, detail.clone()))
    }

    /// The file, with all that was written.
    pub fn into_file(self) -> io::Result<File> {
        let buffered = self.file.map_err(|(kind, detail)| io::Error::new(kind, detail))?;
        Ok(buffered.into_inner()?)
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|file| file.write_all(bytes));
        self.position += bytes.len() as u64;
        self.len = self.len.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(BufWriter::flush);
        Ok(())
    }
}

impl Seek for Sink {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
            SeekFrom::End(by) => self.len.checked_add_signed(by),
        };
        let position = position.ok_or(ErrorKind::InvalidInput)?;
        if position != std::mem::replace(&mut self.position, position) {
            self.attempt(|file| file.seek(SeekFrom::Start(position)).map(drop));
        }
        Ok(position)
    }
}

/// Writes to an archive's current member, and fails as soon as its [`Sink`] has.
pub(crate) struct MemberWriter<'a>(pub &'a mut ZipWriter<Sink>);

impl Write for MemberWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        self.0.get_ref().map_or(Ok(()), Sink::check).map(|()| written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
