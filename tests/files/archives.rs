//! npz archives.

use crate::mutation::mutants;
use crate::support::{on_every_device, on_own_queues};
use crate::{Folder, assert_says, header, npy};
use std::fs;
use std::io::{Cursor, Write};
use usm_ndarray::{NpzReader, NpzWriter, prelude::*};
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
        writer.add_array("données/a", &a.slice(s![1..]))?;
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
