//! What `read_npy` takes, and how it refuses the rest.

use crate::support::{on_every_device, on_own_queues};
use crate::{Folder, assert_says, header, npy};
use usm_ndarray::ndarray::array;
use usm_ndarray::{Error, NpyHeader, prelude::*};

const ONE_TO_SIX: [u8; 12] = [0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6];

#[test]
fn headers_of_every_version_and_writer_are_read() {
    let headers = [
        "{'descr': '>i2', 'fortran_order': False, 'shape': (2, 3), }   \n",
        "{'descr': '>i2', 'fortran_order': False, 'shape': (2L, 3L), }\n",
        "{u'descr': u'>i2', u'fortran_order': False, u'shape': (2, 3)}",
        "{\"shape\":(2,3,),\"fortran_order\":False,\"descr\":\">h\"}\0\0\n",
        " {\n\t'descr' : '>i2' ,\r\n 'fortran_order' : False , 'shape' : [ 2 , 3 ] }",
    ];
    let folder = Folder::new();
    on_every_device(|queue| {
        for (header, version) in headers.iter().flat_map(|h| [1, 2, 3].map(|v| (h, v))) {
            let path = folder.with("a.npy", &npy(version, header, &ONE_TO_SIX));
            let read = UsmArray2::<i16>::read_npy(path, queue)?;
            assert_eq!(read, array![[1, 2, 3], [4, 5, 6]], "{header}");
        }
        Ok(())
    });
}

#[test]
fn a_column_major_file_stays_so_in_the_memory_asked_for() {
    let (folder, text) = (Folder::new(), header("'>i2'", "(2, 3)").replace("False", "True"));
    let path = folder.with("a.npy", &npy(2, &text, &ONE_TO_SIX));
    let header = NpyHeader::read(&path).unwrap();
    assert_eq!((header.descr(), header.shape()), (">i2", &[2, 3][..]));
    assert!(header.is_column_major() && header.holds::<i16>() && !header.holds::<u16>());
    on_every_device(|queue| {
        let read = UsmArrayD::<i16>::read_npy(&path, (queue, UsmKind::Shared))?;
        assert_eq!(read.as_ndarray()?, array![[1, 3, 5], [2, 4, 6]].into_dyn());
        assert_eq!(read.strides(), [1, 2]);
        Ok(())
    });
}

#[test]
fn bytes_that_become_bool_are_normalised() {
    let folder = Folder::new();
    let path = folder.with("a.npy", &npy(1, &header("'|b1'", "(4,)"), &[0, 1, 2, 255]));
    on_every_device(|queue| {
        let read = UsmArray1::<bool>::read_npy(&path, (queue, UsmKind::Shared))?;
        assert_eq!(read.into_memory()?.as_bytes()?, [0, 1, 1, 1]);
        Ok(())
    });
}

#[test]
fn a_bad_file_is_refused_by_name_and_cause_before_any_allocation() {
    let of = |descr, shape| npy(1, &header(descr, shape), &[0; 8]);
    let raw = |text: &str| npy(2, text, &[0; 8]);
    let cases = [
        (vec![], "it is empty"),
        (b"1.0,2.0\n".to_vec(), "not an npy file"),
        (b"PK\x03\x04....".to_vec(), "NpzReader"),
        (b"\x80\x04\x95.....".to_vec(), "a pickle"),
        (npy(4, "{}", &[]), "version is 4.0"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".to_vec(), "limit of 1 MiB"),
        (of("'<f8'", "(1,)"), "holds f64, not f32"),
        (of("'<f4'", "(1, 2)"), "[1, 2] has rank 2, not 1"),
        (of("'|O'", "(1,)"), "pickled"),
        (of("'<U2'", "(1,)"), "unicode string"),
        (of("'|S8'", "(1,)"), "byte string"),
        (of("[('a', '<f4'), ('b\\'', [('c', '<f4', (1,))])]", "(1,)"), "structured"),
        (of("'<M8[ns]'", "(1,)"), "date or time"),
        (of("'<f16'", "(1,)"), "unsupported dtype, <f16"),
        (of("'<f4'", "(3,)"), "needs 12 bytes, but only 8"),
        (of("'<f4'", "(1000000000000,)"), "needs 4000000000000 bytes"),
        (of("'<f4'", "(4294967296, 4294967296)"), "too large"),
        (of("'<f4'", "(0, 4294967296, 4294967296)"), "too large"),
        (of("'<f4'", "(99999999999999999999,)"), "bad length"),
        (of("'<f4'", "(-1,)"), "bad length"),
        (raw(&header("'<f4'", &format!("({})", "1,".repeat(33)))), "rank, 33"),
        (raw("{'descr': '<f4', 'shape': (2,)}"), "no `fortran_order`"),
        (raw(&header("'<f4'", "(2,), 'strides': (0,)")), "keys beyond"),
        (raw(&"(".repeat(1 << 20)), "less nesting"),
        (raw("{'descr': '<f4"), "a string that ends"),
    ];
    let folder = Folder::new();
    on_own_queues(|queue| {
        for (bytes, cause) in &cases {
            let read = UsmArray1::<f32>::read_npy(folder.with("bad.npy", bytes), queue);
            assert_says(read, &["read_npy", "bad.npy", cause]);
        }
        assert_says(UsmArray1::<f32>::read_npy(folder.path(""), queue), &["not a regular file"]);
        let missing = UsmArray1::<f32>::read_npy(folder.path("none.npy"), queue);
        assert!(matches!(missing, Err(Error::Io { kind: std::io::ErrorKind::NotFound, .. })));
        assert_eq!(queue.stats().peak_bytes_in_use, 0);
        Ok(())
    });
}

#[test]
fn a_file_cut_anywhere_is_truncated() {
    let (folder, whole) = (Folder::new(), npy(1, &header("'>i2'", "(6,)"), &ONE_TO_SIX));
    on_every_device(|queue| {
        for len in 1..whole.len() {
            let read = UsmArray1::<i16>::read_npy(folder.with("cut.npy", &whole[..len]), queue);
            assert_says(read, &["cut.npy", "truncated"]);
        }
        Ok(())
    });
}
