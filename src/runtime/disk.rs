//! Compiled kernels on disk, which any number of processes share.
//!
//! An entry is one file, named after a hash of all that decides its code. It holds a hash of that
//! name and the binary, then the binary. It is written under another name and renamed, so nobody
//! sees a part of one, and it needs no lock. No failure here is an error: it only costs a compile.

use super::Device;
use etcetera::BaseStrategy;
use std::fs::{self, File};
use std::hash::Hash;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;
use usm_kernels::ir::Kernel;
use xxhash_rust::xxh3::Xxh3Default;

const DEFAULT_CAP: u64 = 256 << 20;

/// Listing the folder takes longer than a compile, so a process does it when it first writes, and
/// then each time that it has written this fraction of the cap. It leaves that much free.
const SLACK: u64 = 8;

/// Part of every key. It is raised when a back end's build options change, which no other part
/// shows.
const REVISION: u32 = 2;

const ENTRY: &str = "usmkernel";
const PARTIAL: &str = "usmpartial";

/// The cache that `USM_CACHE_DIR` and `USM_CACHE_BYTES` describe, unless they turn it off.
static CACHE: LazyLock<Option<Disk>> = LazyLock::new(|| {
    let folder = match std::env::var_os("USM_CACHE_DIR").filter(|folder| !folder.is_empty()) {
        Some(folder) if folder == "off" => return None,
        Some(folder) => std::path::absolute(folder).ok()?,
        None => {
            etcetera::base_strategy::choose_native_strategy().ok()?.cache_dir().join("usm-ndarray")
        }
    };
    let cap = std::env::var("USM_CACHE_BYTES").ok().and_then(|bytes| bytes.parse().ok());
    Some(Disk::new(folder, cap.unwrap_or(DEFAULT_CAP))).filter(|disk| disk.cap > 0)
});

struct Disk {
    folder: PathBuf,
    cap: u64,
    /// Bytes that this process may write before it looks at the folder's size again.
    allowance: AtomicU64,
}

/// The file of one kernel, which may not exist.
pub(super) struct Entry<'d> {
    disk: &'d Disk,
    key: u128,
}

impl Entry<'static> {
    /// There is none if the cache is off, or the device has no binaries.
    pub fn of(device: &Device, kernel: &Kernel) -> Option<Self> {
        let (disk, mut hasher) = (CACHE.as_ref()?, Xxh3Default::new());
        // The emitters can differ between two builds with one version.
        let source = device.0.platform.source(device.0.position, kernel)?;
        let identity = (device.backend(), device.name(), device.vendor(), device.driver_version());
        (env!("CARGO_PKG_VERSION"), REVISION, identity, kernel, source).hash(&mut hasher);
        Some(Self { disk, key: hasher.digest128() })
    }
}

impl Entry<'_> {
    fn path(&self) -> PathBuf {
        self.disk.folder.join(format!("{:032x}.{ENTRY}", self.key))
    }

    fn checksum(&self, binary: &[u8]) -> [u8; 16] {
        let mut hasher = Xxh3Default::new();
        hasher.update(&self.key.to_le_bytes());
        hasher.update(binary);
        hasher.digest128().to_le_bytes()
    }

    /// The binary, if it is there and whole.
    pub fn load(&self) -> Option<Vec<u8>> {
        let (path, mut bytes) = (self.path(), Vec::new());
        File::open(&path).ok()?.take(self.disk.cap).read_to_end(&mut bytes).ok()?;
        let (checksum, binary) = bytes.split_first_chunk()?;
        (*checksum == self.checksum(binary)).then(|| {
            // The time of an entry is that of its last use. Windows sets it only through a handle
            // that can write, and a cache that cannot be written must still be read.
            let writable = File::options().write(true).open(&path);
            _ = writable.and_then(|file| file.set_modified(SystemTime::now()));
            binary.to_vec()
        })
    }

    pub fn store(&self, binary: &[u8]) {
        static WRITES: AtomicU64 = AtomicU64::new(0);
        let bytes = [&self.checksum(binary), binary].concat();
        if bytes.len() as u64 > self.disk.cap {
            return;
        }
        // Processes in different containers can have one id.
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let (process, number) = (std::process::id(), WRITES.fetch_add(1, Ordering::Relaxed));
        let partial = self.path().with_extension(format!("{process}-{number}-{time}.{PARTIAL}"));
        let written = create_private(&self.disk.folder).and_then(|()| {
            self.disk.evict_for(bytes.len() as u64);
            File::create_new(&partial)?.write_all(&bytes)?;
            fs::rename(&partial, self.path())
        });
        if written.is_err() {
            _ = fs::remove_file(partial);
        }
    }
}

/// Whoever can write an entry can run code in this process.
fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

impl Disk {
    fn new(folder: PathBuf, cap: u64) -> Self {
        Self { folder, cap, allowance: AtomicU64::new(0) }
    }

    /// Removes the least recently used files, if need be, before `bytes` more are written. It
    /// touches none that is not its own.
    fn evict_for(&self, bytes: u64) {
        let spend = |left: u64| left.checked_sub(bytes);
        if self.allowance.fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend).is_ok() {
            return;
        }
        let describe = |file: fs::DirEntry| {
            let path = Some(file.path()).filter(|path| {
                path.extension().is_some_and(|own| own == ENTRY || own == PARTIAL)
            })?;
            let metadata = file.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), path))
        };
        let listing = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = listing.filter_map(describe).collect();
        files.sort_unstable();
        let mut total = bytes + files.iter().map(|(_, len, _)| len).sum::<u64>();
        for (_, len, path) in files {
            if total <= self.cap - self.cap / SLACK {
                break;
            }
            _ = fs::remove_file(path);
            total -= len;
        }
        self.allowance
            .store(self.cap.saturating_sub(total).min(self.cap / SLACK), Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::tests::mutation::mutants;
    use std::time::Duration;

    fn disk(cap: u64) -> (tempfile::TempDir, Disk) {
        let folder = tempfile::tempdir().unwrap();
        let disk = Disk::new(folder.path().join("cache"), cap);
        (folder, disk)
    }

    #[test]
    fn an_entry_that_is_cut_changed_or_misnamed_is_a_miss() {
        let (_folder, disk) = disk(1 << 20);
        let [entry, other] = [1, 2].map(|key| Entry { disk: &disk, key });
        entry.store(b"some machine code");
        assert_eq!(entry.load().unwrap(), b"some machine code");
        let whole = fs::read(entry.path()).unwrap();
        fs::write(other.path(), &whole).unwrap();
        assert_eq!(other.load(), None);
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            for damaged in [&whole[..at], &changed] {
                fs::write(entry.path(), damaged).unwrap();
                assert_eq!(entry.load(), None);
            }
        }
    }

    #[test]
    fn no_mangled_entry_is_loaded_under_any_cap() {
        let (_folder, disk) = disk(1 << 20);
        let entries = [1, 2].map(|key| Entry { disk: &disk, key });
        let seeds = entries.each_ref().map(|entry| {
            entry.store(&[entry.key as u8; 40]);
            fs::read(entry.path()).unwrap()
        });
        let caps = [1, 15, 16, 55, 56, 57, 1 << 20, u64::MAX].into_iter().cycle();
        for (bytes, cap) in mutants(&seeds, &["\0", "\x7fELF"], 1000).zip(caps) {
            let entry = Entry { disk: &Disk::new(disk.folder.clone(), cap), key: 1 };
            _ = fs::remove_file(entry.path());
            fs::write(entry.path(), &bytes).unwrap();
            assert!(entry.load().is_none_or(|binary| binary == [1; 40]), "{bytes:?}");
            entry.disk.evict_for(bytes.len() as u64);
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_killed_writer_leaves_the_old_entry() {
        use crate::backend::tests::{is_rerun, rerun};
        use std::os::unix::process::ExitStatusExt;
        const FOLDER: &str = "USM_CACHE_DIR";
        if let Some(folder) = std::env::var_os(FOLDER).filter(|_| is_rerun()) {
            let limit = |bytes| libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
            // SAFETY: each call only changes a setting of this process, which runs no other test.
            unsafe {
                libc::signal(libc::SIGXFSZ, libc::SIG_DFL);
                libc::setrlimit(libc::RLIMIT_CORE, &limit(0));
                libc::setrlimit(libc::RLIMIT_FSIZE, &limit(1000));
            }
            return Entry { disk: &Disk::new(folder.into(), 1 << 20), key: 1 }.store(&[1; 5000]);
        }
        let (_folder, disk) = disk(1 << 20);
        let entry = Entry { disk: &disk, key: 1 };
        entry.store(b"old");
        let output = rerun(&[(FOLDER, disk.folder.as_os_str())]);
        assert_eq!(output.status.signal(), Some(libc::SIGXFSZ));
        assert_eq!(entry.load().unwrap(), b"old");
        assert_eq!(fs::read_dir(&disk.folder).unwrap().count(), 2, "it died in mid-write");
    }

    #[test]
    fn the_least_recently_used_entries_are_evicted_and_other_files_stay() {
        let (_folder, disk) = disk(1000);
        let entries: Vec<_> = (0..5).map(|key| Entry { disk: &disk, key }).collect();
        for (age, entry) in (0..).zip(&entries[..4]) {
            entry.store(&[0; 184]);
            let time = SystemTime::UNIX_EPOCH + Duration::from_secs(age);
            File::options().write(true).open(entry.path()).unwrap().set_modified(time).unwrap();
        }
        fs::write(disk.folder.join("notes.txt"), [0; 5000]).unwrap();
        entries[0].load().unwrap();
        entries[4].store(&[0; 184]);
        entries[4].store(&[0; 2000]);
        let kept: Vec<bool> = entries.iter().map(|entry| entry.load().is_some()).collect();
        assert_eq!(kept, [true, false, true, true, true]);
        assert!(disk.folder.join("notes.txt").exists());
    }

    #[test]
    fn a_reader_among_writers_sees_a_whole_entry() {
        let (_folder, disk) = disk(1 << 30);
        let entry = &Entry { disk: &disk, key: 7 };
        entry.store(&[0; 50_000]);
        std::thread::scope(|scope| {
            for byte in 1..4 {
                scope.spawn(move || (0..30).for_each(|_| entry.store(&[byte; 50_000])));
            }
            (0..200).for_each(|_| assert_eq!(entry.load().unwrap().len(), 50_000));
        });
        assert_eq!(fs::read_dir(&disk.folder).unwrap().count(), 1);
    }

    #[test]
    fn a_folder_that_cannot_be_made_stops_nothing() {
        let (_folder, disk) = disk(1000);
        fs::write(&disk.folder, "a file is in the way").unwrap();
        let entry = Entry { disk: &disk, key: 1 };
        entry.store(b"code");
        assert_eq!(entry.load(), None);
    }
}
