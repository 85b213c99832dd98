//! Mangled input for npy headers, filter strings and type strings.

use crate::mutation::{mutants, texts};
use crate::{Folder, header, npy};
use usm_ndarray::{Error, NpyHeader, UsmMemory, prelude::*};

#[test]
fn no_mangled_npy_file_panics_or_gives_more_than_it_holds() {
    let descrs = ["'>i2'", "u'<h'", "\"int16\"", "[('a', '>i2', (2,))]"];
    let headers = descrs.map(|descr| header(descr, "(2, 3L)"));
    let words = [
        "(", ")", "[", "]", "{", "}", "'", "\"", "\\", ",", ":", "L", "-", "0", "9", "é", "数",
        "u", "\0", " ", "True", "'shape'",
    ];
    let versions = || [1, 2, 3].into_iter().cycle();
    let file = |(text, version): (String, u8)| npy(version, &text, &[7; 12]);
    let files = Vec::from_iter(headers.iter().cloned().zip(versions()).map(file));
    let headers = headers.each_ref().map(String::as_str);
    let with_right_lengths = texts(&headers, &words, 8000).zip(versions()).map(file);

    let (folder, queue, mut accepted) = (Folder::new(), Queue::from_filter("native").unwrap(), 0);
    for bytes in with_right_lengths.chain(mutants(&files, &words, 2000)) {
        let (path, text) = (folder.with("fuzz.npy", &bytes), bytes.escape_ascii());
        match UsmArrayD::<i16>::read_npy(&path, &queue) {
            Ok(read) => {
                let data = &bytes[bytes.iter().position(|&byte| byte == b'}').unwrap() + 1..];
                assert!(2 * read.len() <= data.len(), "{text}");
                assert_eq!(NpyHeader::read(&path).unwrap().shape(), read.shape());
                accepted += 1;
            }
            Err(Error::BadFile { .. } | Error::FileMismatch { .. }) => {}
            Err(other) => panic!("{other} for {text}"),
        }
    }
    assert!(accepted > 100, "only {accepted} headers got past the parser");
}

#[test]
fn no_mangled_filter_panics_or_gives_a_device_that_it_does_not_name() {
    let seeds = ["native:cpu:0", "0:CPU:Native", "native::1, native", "native:gpu,native:cpu"];
    let words = [":", ",", " ", "-", "+", "0", "1", "cpu", "gpu", "native", "İ", "٣", "\0"];
    let mut accepted = 0;
    for text in texts(&seeds, &words, 5000) {
        match Device::from_filter(&text) {
            Ok(device) => {
                let own = device.filter_string();
                let is_own =
                    |word: &str| word.bytes().all(|b| b.is_ascii_digit()) || own.contains(word);
                let fits = |entry: &str| entry.split(':').map(str::trim).all(is_own);
                assert!(text.to_ascii_lowercase().split(',').any(fits), "{text:?} gives {own}");
                accepted += 1;
            }
            Err(Error::FilterSyntax { .. } | Error::NoDevice { .. }) => {}
            Err(Error::UnusableDevice { .. }) => {}
            Err(other) => panic!("{other} for {text:?}"),
        }
    }
    assert!(accepted > 100, "only {accepted} filters were understood");
}

#[test]
fn no_mangled_typestr_panics_or_gives_another_size_than_it_says() {
    let seeds = ["|b1", "<i2", "=u4", "f8", "<V2", "|c16", ">u1"];
    let words = ["|", "<", ">", "=", "f", "c", "i", "1", "2", "8", "0", " ", "é"];
    let (queue, mut accepted) = (Queue::from_filter("native").unwrap(), 0);
    for text in texts(&seeds, &words, 5000) {
        let mut owner = UsmArray::from_slice(&[0u8; 16], &queue).unwrap();
        let mut interface = owner.usm_interface_mut();
        (interface.shape, interface.typestr) = (vec![1], text.clone());
        // SAFETY: the owner is handed over.
        match unsafe { UsmMemory::from_interface(&interface, owner) } {
            Ok(memory) => {
                let size = text.trim_start_matches(|c: char| !c.is_ascii_digit());
                assert_eq!(memory.nbytes().to_string(), size, "{text:?}");
                accepted += 1;
            }
            Err(Error::Malformed { field: "typestr", .. }) => {}
            Err(other) => panic!("{other} for {text:?}"),
        }
    }
    assert!(accepted > 50, "only {accepted} type strings were understood");
}
