//! What the `descr` of a header means.

use crate::interop::typestr::{ORDERS, by_code, code, without_order};
use usm_kernels::DType;

/// NumPy's other spellings that mean the same on every platform.
const SYNONYMS: [(DType, [&str; 2]); 14] = [
    (DType::Bool, ["?", "bool"]),
    (DType::I8, ["b", "int8"]),
    (DType::I16, ["h", "int16"]),
    (DType::I32, ["i", "int32"]),
    (DType::I64, ["q", "int64"]),
    (DType::U8, ["B", "uint8"]),
    (DType::U16, ["H", "uint16"]),
    (DType::U32, ["I", "uint32"]),
    (DType::U64, ["Q", "uint64"]),
    (DType::F16, ["e", "float16"]),
    (DType::F32, ["f", "float32"]),
    (DType::F64, ["d", "float64"]),
    (DType::Complex32, ["F", "complex64"]),
    (DType::Complex64, ["D", "complex128"]),
];

/// What NumPy writes on this machine.
pub(super) fn of(dtype: DType) -> String {
    format!("{}{}", if dtype.size() == 1 { '|' } else { ORDERS.0 }, code(dtype))
}

/// Whether its bytes are in the other order than this machine's.
pub(super) fn is_swapped(descr: &str) -> bool {
    descr.starts_with(ORDERS.1)
}

/// The element type, or why there is none.
pub(super) fn parse(descr: &str) -> Result<DType, String> {
    let bare = without_order(descr);
    let by_name = || SYNONYMS.iter().find(|(_, names)| names.contains(&bare)).map(|row| row.0);
    by_code(bare).or_else(by_name).ok_or_else(|| {
        let (what, advice) = match bare.chars().next() {
            Some('O') => ("an object array (pickled)", "save it with a numeric dtype"),
            Some('S' | 'a') => ("a byte string dtype", "save numbers instead"),
            Some('U') => ("a unicode string dtype", "save numbers instead"),
            Some('[' | '(') => ("a structured dtype", "save each field as an array of its own"),
            Some('M' | 'm') => ("a date or time dtype", "save it as int64"),
            _ => ("an unsupported dtype", "convert it with NumPy's `astype`"),
        };
        format!("it has {what}, {descr:.80}: {advice}")
    })
}
