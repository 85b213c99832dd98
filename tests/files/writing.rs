//! `write_npy`: what comes back, and what is left when it fails.

use crate::support::samples::{Sample, for_types};
use crate::support::{
    assert_same, on_every_device, on_own_queues, random_array, rounds, scattered,
};
use crate::{Folder, assert_says};
use std::fs;
use usm_ndarray::ndarray::Array;
use usm_ndarray::prelude::*;

#[test]
fn every_type_and_layout_comes_back_with_the_same_bits() {
    let (folder, shapes) = (Folder::new(), [&[3, 4, 5][..], &[], &[2, 0], &[33], &[9, 1, 4]]);
    on_every_device(|queue| {
        let (path, rng) = (folder.path("a.npy"), &mut fastrand::Rng::with_seed(1));
        for_types!(queue, T in [all] {
            for shape in shapes.iter().cycle().take(rounds(queue, 20, 2)) {
                let host = random_array(rng, shape, T::any);
                scattered(rng, &host, queue)?.write_npy(&path)?;
                assert_same(&UsmArrayD::<T>::read_npy(&path, queue)?.to_ndarray()?, &host, shape);
            }
        });
        Ok(())
    });
}

#[test]
fn a_large_view_goes_through_in_chunks() {
    let host = Array::from_iter(0..2 * 2_500_001).into_shape_with_order((2, 2_500_001)).unwrap();
    let folder = Folder::new();
    on_own_queues(|queue| {
        let (path, array) = (folder.path("a.npy"), UsmArray2::<i32>::from_ndarray(&host, queue)?);
        let views = [
            (array.view(), host.view()),
            (array.t(), host.t()),
            (array.slice(s![.., ..;-1]), host.slice(s![.., ..;-1])),
        ];
        for (at, (view, _)) in views.iter().enumerate() {
            view.write_npy(path.with_extension(at.to_string()))?;
        }
        assert!(queue.stats().peak_bytes_in_use < 4 * host.len() + (5 << 20));
        for (at, (_, expected)) in views.iter().enumerate() {
            let read = UsmArray2::<i32>::read_npy(path.with_extension(at.to_string()), queue)?;
            assert_eq!(read, *expected);
        }
        Ok(())
    });
}

#[test]
fn a_path_that_cannot_be_written_is_named_and_left_alone() {
    let folder = Folder::new();
    let locked = folder.with("locked.npy", b"old");
    let mut permissions = fs::metadata(&locked).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&locked, permissions).unwrap();
    on_every_device(|queue| {
        let a = UsmArray::from_slice(&[1], queue)?;
        assert_says(a.write_npy(folder.path("none/a.npy")), &["write_npy", "none/a.npy"]);
        assert_says(a.write_npy(folder.path("")), &["not a regular file"]);
        assert_says(a.write_npy(&locked), &["locked.npy", "read-only"]);
        assert_eq!(folder.names(), ["locked.npy"]);
        assert_eq!(fs::read(&locked).unwrap(), b"old");
        Ok(())
    });
}

#[cfg(unix)]
mod unix {
    use super::*;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, ExitStatus};

    #[test]
    fn a_link_is_followed_and_permissions_stay() {
        let folder = Folder::new();
        let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode();
        let (real, link) = (folder.with("real.npy", b"old"), folder.path("link.npy"));
        let usual = mode("real.npy");
        fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
        symlink("real.npy", &link).unwrap();
        on_every_device(|queue| {
            let a = UsmArray::from_slice(&[1, 2], queue)?;
            a.write_npy(&link)?;
            a.write_npy(folder.path("new.npy"))?;
            assert_eq!(UsmArray1::<i32>::read_npy(&real, queue)?, a);
            assert!(link.is_symlink());
            assert_eq!((mode("real.npy") & 0o777, mode("new.npy")), (0o640, usual));
            Ok(())
        });
    }

    /// Runs the calling test again in a process that overwrites `old.npy`, and whose files cannot
    /// grow past 1 MiB. There, the system kills it or else fails the write. It is none in there.
    fn overwrite_under_a_limit(is_fatal: bool) -> Option<(Folder, ExitStatus)> {
        const CHILD: &str = "USM_TEST_OVERWRITE";
        let Some(path) = std::env::var_os(CHILD) else {
            let folder = Folder::new();
            let mut child = Command::new(std::env::current_exe().unwrap());
            child.args(["--exact", std::thread::current().name().unwrap()]);
            let output = child.env(CHILD, folder.with("old.npy", b"old")).output().unwrap();
            assert!(String::from_utf8_lossy(&output.stdout).contains("running 1 test"));
            assert_eq!(fs::read(folder.path("old.npy")).unwrap(), b"old");
            assert_eq!(String::from_utf8_lossy(&output.stderr), "");
            return Some((folder, output.status));
        };
        let large = UsmArray::from_slice(&vec![1u8; 9 << 20], &Queue::new().unwrap()).unwrap();
        // lavapipe's memory is a file, which it takes to have grown even where the limit forbids it.
        // So the pool gets its staging buffers first.
        large.queue().wait().unwrap();
        large.write_npy(Folder::new().path("whole.npy")).unwrap();
        let limit = |bytes| libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
        // SAFETY: each call only changes a setting of this process, which runs no other test.
        unsafe {
            libc::signal(libc::SIGXFSZ, if is_fatal { libc::SIG_DFL } else { libc::SIG_IGN });
            libc::setrlimit(libc::RLIMIT_CORE, &limit(0));
            libc::setrlimit(libc::RLIMIT_FSIZE, &limit(1 << 20));
        }
        assert_says(large.write_npy(&path), &["write_npy", "old.npy", "too large"]);
        #[cfg(feature = "npz")]
        {
            use usm_ndarray::NpzWriter;
            let mut writer = NpzWriter::create(&path).unwrap();
            assert_says(writer.add_array("a", &large), &["\"a\" in", "old.npy", "too large"]);
            assert_says(writer.finish(), &["too large"]);

            // A small array fits in the buffer, so the failure comes when it is finished or
            // dropped.
            let small = large.slice(s![..10]);
            // SAFETY: it only lowers a limit of this process, which runs no other test.
            unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &limit(0)) };
            for create in [NpzWriter::create, NpzWriter::create_compressed] {
                let [mut finished, mut dropped] = [&path; 2].map(|path| create(path).unwrap());
                _ = dropped.add_array("a", &small);
                let outcome = finished.add_array("a", &small).and_then(|()| finished.finish());
                assert_says(outcome, &["old.npy", "too large"]);
            }
        }
        None
    }

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let Some((folder, status)) = overwrite_under_a_limit(false) else { return };
        assert!(status.success());
        assert_eq!(folder.names(), ["old.npy"]);
    }

    #[test]
    fn a_killed_write_leaves_the_old_file() {
        let Some((folder, status)) = overwrite_under_a_limit(true) else { return };
        assert_eq!(status.signal(), Some(libc::SIGXFSZ));
        assert_eq!(folder.names().len(), 2, "it died with its temporary file half written");
    }
}
