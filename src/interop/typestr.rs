//! NumPy's names for element types, as the USM array interface has them.

use crate::error::{Error, Result};
use usm_kernels::DType;

/// The type string without its byte order.
pub(super) fn code(dtype: DType) -> String {
    let letter = match dtype {
        DType::Bool => 'b',
        DType::Bf16 => 'V',
        _ if dtype.is_complex() => 'c',
        _ if dtype.is_float() => 'f',
        _ if dtype.storage().is_signed() => 'i',
        _ => 'u',
    };
    format!("{letter}{}", dtype.size())
}

pub(super) fn by_code(text: &str) -> Option<DType> {
    DType::ALL.into_iter().find(|&dtype| code(dtype) == text)
}

pub(super) fn without_order(text: &str) -> &str {
    text.strip_prefix(['|', '=', '<', '>']).unwrap_or(text)
}

/// The marks for this machine's byte order, and for the other one.
pub(super) const ORDERS: (char, char) =
    if cfg!(target_endian = "little") { ('<', '>') } else { ('>', '<') };

/// What dpctl writes. It has no `bf16`, for which this is what NumPy's extensions write.
pub(super) fn typestr(dtype: DType) -> String {
    format!("{}{}", if dtype == DType::Bf16 { ORDERS.0 } else { '|' }, code(dtype))
}

pub(super) fn parse(op: &'static str, text: &str) -> Result<DType> {
    let bad = |why: &str| Error::malformed(op, "typestr", format!("{text:?} {why}"));
    match by_code(without_order(text)) {
        None => Err(bad("is not an element type")),
        Some(dtype) if text.starts_with(ORDERS.1) && dtype.size() > 1 => {
            Err(bad("is not in this machine's byte order"))
        }
        Some(dtype) => Ok(dtype),
    }
}
