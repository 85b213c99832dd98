//! npz archives.

use crate::mutation::mutants;
use crate::support::{on_every_device, on_own_queues};
use crate::{Folder, assert_says, header, npy};
use std::fs;
use std::io::{Cursor, Write};
use usm_ndarray::{NpzReader, NpzWriter, Result, prelude::*};
use zip::CompressionMethod::{self, Deflated, Stored};

/// An archive whose one member is `a.npy`.
fn archive(method: CompressionMethod, member: &[u8]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_method(method);
    writer.start_file("a.npy", options).unwrap();
    writer.write_all(member).unwrap();
    writer.finish().unwrap().into_inner()
}

#[test]
fn an_archive_gets_its_name_only_when_it_is_finished() {
    let folder = Folder::new();
    on_every_device(|queue| {
        let (path, a) = (folder.with("a.npz", b"old"), UsmArray::from_slice(&[1, 2], queue)?);
        NpzWriter::create(&path)?.add_array("a", &a)?;
        assert_eq!(folder.names(), ["a.npz"]);

        let mut writer = NpzWriter::create(&path)?;
        writer.add_array("b", &a)?;
        assert_says(writer.add_array("b", &a), &["\"b\"", "twice"]);
        assert_says(writer.add_array(&"b".repeat(70_000), &a), &["longer"]);
        writer.add_array("données/a", a.slice(s![1..]))?;
        assert_eq!(fs::read(&path).unwrap(), b"old");
        writer.finish()?;

        let mut reader = NpzReader::open(&path)?;
        assert_eq!(reader.names(), ["b", "données/a"]);
        assert_eq!(reader.header("données/a")?.shape(), [1]);
        assert_eq!(reader.by_name::<i32, Ix1>("b.npy", queue)?, a);
        assert_says(reader.header("c"), &["a.npz", "no array named \"c\"", "données/a"]);
        assert_says(reader.by_name::<u8, Ix1>("b", queue), &["\"b\" in", "a.npz", "i32, not u8"]);
        Ok(())
    });
}

#[test]
fn a_name_that_numpy_would_not_read_back_is_refused_and_nothing_is_lost() -> Result<()> {
    let (folder, queue) = (Folder::new(), Queue::from_filter("native")?);
    let (path, a) = (folder.path("a.npz"), UsmArray::from_slice(&[1], &queue)?);
    let mut writer = NpzWriter::create(&path)?;
    ["a", "b.npy", ""].iter().try_for_each(|name| writer.add_array(name, &a))?;
    for (name, why) in [("a\0b", "NUL"), ("a\\b", "backslash"), ("a.npy", "one"), ("b", "one")] {
        assert_says(writer.add_array(name, &a), &["add_array", "a.npz", why]);
    }
    writer.finish()?;
    assert_eq!(NpzReader::open(&path)?.names(), ["a", "b.npy", ""]);
    Ok(())
}

#[test]
fn an_archive_that_is_being_read_can_be_replaced() -> Result<()> {
    let (folder, queue) = (Folder::new(), Queue::from_filter("native")?);
    let path = folder.with("a.npz", &archive(Stored, &npy(1, &header("'|u1'", "(1,)"), &[7])));
    let mut old = NpzReader::open(&path)?;
    NpzWriter::create(&path)?.finish()?;
    assert_eq!(old.by_name::<u8, Ix1>("a", &queue)?.to_vec()?, [7]);
    assert!(NpzReader::open(&path)?.names().is_empty() && folder.names() == ["a.npz"]);
    Ok(())
}

/// The expected outcomes are those of NumPy over Python's `zipfile`, which refuses overlapping
/// members from 3.11.8 on.
#[test]
fn headers_that_disagree_are_read_as_numpy_reads_them() -> Result<()> {
    let (folder, queue) = (Folder::new(), Queue::from_filter("native")?);
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, value) in [("x.npy", 1), ("y.npy", 2)] {
        let options = zip::write::SimpleFileOptions::default().compression_method(Stored);
        writer.start_file(name, options).unwrap();
        writer.write_all(&npy(1, &header("'|u1'", "(1,)"), &[value])).unwrap();
    }
    let whole = writer.finish().unwrap().into_inner();
    let starts = |magic: &[u8]| -> [usize; 2] {
        let all = (0..whole.len()).filter(|&at| whole[at..].starts_with(magic));
        Vec::from_iter(all).try_into().unwrap()
    };
    let (local, central) = (starts(b"PK\x03\x04"), starts(b"PK\x01\x02"));
    let read = |name, changes: &[(usize, u8)]| {
        let mut bytes = whole.clone();
        changes.iter().for_each(|&(at, byte)| bytes[at] = byte);
        NpzReader::open(folder.with("a.npz", &bytes))?.by_name::<u8, Ix1>(name, &queue)?.to_vec()
    };

    let swapped = [(central[0] + 46, b'y'), (central[1] + 46, b'x')];
    assert_says(read("x", &swapped), &["a.npz", "directory says \"x.npy\"", "says \"y.npy\""]);
    assert_eq!(read("y", &[(local[0] + 30, b'z')])?, [2], "other members can still be read");
    let twice = [(local[1] + 30, b'x'), (central[1] + 46, b'x')];
    assert_eq!(read("x", &twice)?, [2], "the last of two members with one name counts");
    // The member's own method, time, checksum and sizes are ignored.
    for field in [8, 10, 14, 18, 22] {
        assert_eq!(read("x", &[(local[0] + field, 8)])?, [1]);
    }
    // The directory's are not.
    for field in [10, 16, 20, 24] {
        assert_says(read("x", &[(central[0] + field, 8)]), &["a.npz"]);
    }
    for (name, at) in [("x", central[0] + 20), ("y", central[1] + 20)] {
        assert_says(read(name, &[(at, whole[at] + 1)]), &["overlaps"]);
    }
    Ok(())
}

#[test]
fn other_files_are_told_from_archives() {
    let (folder, member) = (Folder::new(), npy(1, &header("'|u1'", "(1,)"), &[7]));
    assert_says(NpzReader::open(folder.with("a.npy", &member)), &["a.npy", "read_npy"]);
    let whole = archive(Stored, &member);
    for len in 0..whole.len() {
        assert_says(NpzReader::open(folder.with("cut.npz", &whole[..len])), &["truncated"]);
    }
}

#[test]
fn a_damaged_archive_never_gives_other_values() {
    let (folder, data) = (Folder::new(), Vec::from_iter(0..100));
    let member = npy(1, &header("'|u1'", "(100,)"), &data);
    on_every_device(|queue| {
        for whole in [Stored, Deflated].map(|method| archive(method, &member)) {
            for (at, bits) in (0..whole.len()).flat_map(|at| [(at, 1), (at, 0xff)]) {
                let mut bytes = whole.clone();
                bytes[at] ^= bits;
                let reader = NpzReader::open(folder.with("bad.npz", &bytes));
                match reader.and_then(|mut reader| reader.by_name::<u8, Ix1>("a", queue)) {
                    Ok(read) => assert_eq!(read.to_vec()?, data, "byte {at}"),
                    refusal => assert_says(refusal, &["bad.npz"]),
                }
            }
        }
        Ok(())
    });
}

#[test]
fn no_mangled_archive_panics_or_gives_other_values() {
    let (folder, queue) = (Folder::new(), Queue::from_filter("native").unwrap());
    let (data, path) = (Vec::from_iter(0..20u8), folder.path("ours.npz"));
    // Ours have Zip64 records.
    let ours = [NpzWriter::create(&path), NpzWriter::create_compressed(&path)].map(|writer| {
        let (mut writer, array) = (writer.unwrap(), UsmArray::from_slice(&data, &queue).unwrap());
        ["a", "b"].iter().for_each(|name| writer.add_array(name, &array).unwrap());
        writer.finish().map(|()| fs::read(&path).unwrap()).unwrap()
    });
    let member = npy(1, &header("'|u1'", "(20,)"), &data);
    let seeds = [ours, [Stored, Deflated].map(|method| archive(method, &member))].concat();
    let words = ["PK\x01\x02", "PK\x03\x04", "PK\x05\x06", "PK\x06\x06", "PK\x06\x07", "\x08"];
    let mut accepted = 0;
    for bytes in mutants(&seeds, &words, 3000) {
        let Ok(mut reader) = NpzReader::open(folder.with("fuzz.npz", &bytes)) else { continue };
        for name in reader.names().to_vec() {
            _ = reader.header(&name);
            match reader.by_name::<u8, IxDyn>(&name, &queue) {
                Ok(read) => {
                    assert_eq!(read.to_vec().unwrap(), data, "{bytes:?}");
                    accepted += 1;
                }
                refusal => assert_says(refusal, &["fuzz.npz"]),
            }
        }
    }
    assert!(accepted > 100, "only {accepted} members were read");
}

#[test]
fn a_size_that_the_archive_cannot_hold_is_refused_before_any_allocation() {
    let (folder, member) = (Folder::new(), npy(1, &header("'|u1'", "(2000000000,)"), &[0; 8]));
    on_own_queues(|queue| {
        for mut bytes in [Stored, Deflated].map(|method| archive(method, &member)) {
            // The uncompressed size, in the member's own record and in the central directory.
            let directory = bytes.windows(4).rposition(|four| four == b"PK\x01\x02").unwrap();
            for at in [22, directory + 24] {
                bytes[at..at + 4].copy_from_slice(&2_100_000_000u32.to_le_bytes());
            }
            let mut reader = NpzReader::open(folder.with("a.npz", &bytes))?;
            assert_says(reader.by_name::<u8, Ix1>("a", queue), &["\"a\" in", "truncated"]);
        }
        assert_eq!(queue.stats().peak_bytes_in_use, 0);
        Ok(())
    });
}
