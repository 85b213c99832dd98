//! The caches in memory and on disk, as a program meets them.

use crate::support::*;
use std::path::{Path, PathBuf};
use usm_ndarray::kernel::{Item, device_fn, kernel};
use usm_ndarray::{Backend, Result, prelude::*};

/// Two versions of one kernel, which differ only in a function that it calls.
macro_rules! version {
    ($module:ident, $step:literal) => {
        mod $module {
            use super::*;

            #[device_fn]
            fn next(x: i32) -> i32 {
                x + $step
            }

            #[kernel]
            pub fn advance(item: Item, x: &mut UsmRef<i32, Ix1>) {
                x[item.global_id(0)] = next(x[item.global_id(0)]);
            }
        }
    };
}
version!(old, 1);
version!(new, 2);

#[test]
fn many_threads_that_want_one_kernel_build_it_once() {
    on_own_queues(|queue| {
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    let mut x = UsmArray::from_slice(&[1, 2], queue).unwrap();
                    old::advance::launch(2, &mut x).unwrap();
                    assert_eq!(x.to_vec().unwrap(), [2, 3]);
                });
            }
        });
        assert_eq!(queue.stats().compiles + queue.stats().disk_loads, 1);
        Ok(())
    });
}

/// The compiles and the loads from disk that a kernel and an expression take in a new context.
fn first_calls(device: &Device, is_changed: bool) -> Result<(u64, u64)> {
    let queue = own_queue(device)?;
    let mut x = UsmArray::from_slice(&[1, 2], &queue)?;
    if is_changed {
        new::advance::launch(2, &mut x)?
    } else {
        old::advance::launch(2, &mut x)?
    }
    assert_eq!((&x * 3).to_vec()?, if is_changed { [9, 12] } else { [6, 9] });
    Ok((queue.stats().compiles, queue.stats().disk_loads))
}

/// `native` has no binaries to keep, so there a test of the disk cache checks only that.
fn announce_skip_on_native(what: &str) {
    on_every_device(|queue| {
        if queue.device().backend() == Backend::Native {
            crate::skip(format_args!("{what} on native, which has no disk cache"));
        }
        Ok(())
    });
}

fn files(folder: &Path) -> Vec<PathBuf> {
    std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect()
}

#[test]
fn a_new_context_loads_what_is_whole_and_unchanged_from_disk() {
    let scratch = tempfile::tempdir().unwrap();
    if !is_rerun_with(&[("USM_CACHE_DIR", scratch.path().to_str().unwrap())]) {
        return announce_skip_on_native("loading from disk");
    }
    let folder = PathBuf::from(std::env::var_os("USM_CACHE_DIR").unwrap());
    on_every_device(|queue| {
        let device = queue.device();
        files(&folder).into_iter().for_each(|file| std::fs::remove_file(file).unwrap());
        assert_eq!(first_calls(device, false)?, (2, 0));
        if device.backend() == Backend::Native {
            assert!(files(&folder).is_empty());
            return Ok(());
        }
        assert_eq!(first_calls(device, false)?, (0, 2));
        assert_eq!(first_calls(device, true)?, (1, 1));
        for file in files(&folder) {
            let whole = std::fs::read(&file).unwrap();
            std::fs::write(file, &whole[..whole.len() / 2]).unwrap();
        }
        assert_eq!(first_calls(device, false)?, (2, 0));
        assert_eq!(first_calls(device, false)?, (0, 2));
        Ok(())
    });
}

#[test]
fn the_disk_cache_can_be_turned_off() {
    if is_rerun_with(&[("USM_CACHE_DIR", "off")]) {
        on_every_device(|queue| {
            let device = queue.device();
            assert_eq!([first_calls(device, false)?, first_calls(device, false)?], [(2, 0); 2]);
            Ok(())
        });
    } else {
        announce_skip_on_native("turning the disk cache off");
    }
}
