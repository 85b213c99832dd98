//! Printing, in ndarray's layout. Only the elements that are shown leave the device.

use super::evaluate::with_value;
use super::host::download;
use super::{UsmArray, UsmCow, UsmRef, UsmView, UsmViewMut};
use crate::element::Element;
use crate::expr::Expr;
use crate::layout::{Layout, Shape, Strides};
use crate::runtime::Strided;
use ndarray::{Dimension, Order};
use std::fmt::{self, Formatter};

/// An array with fewer elements is shown whole.
const SUMMARY_THRESHOLD: usize = 500;

/// An array of high rank, such as a broadcast, stays large with every axis cut short. If more
/// elements than this would still be shown, none is.
const MAX_SHOWN: usize = 1 << 20;

/// How an axis is shown.
#[derive(Clone, Copy)]
enum Shown {
    /// All of its positions.
    Whole(usize),
    /// This many positions at each end, around an ellipsis.
    Ends(usize),
}

fn shown_axes(raw: &Strided, is_whole: bool) -> Vec<Shown> {
    let (shape, is_whole) = (raw.shape(), is_whole || raw.layout.len() < SUMMARY_THRESHOLD);
    let shown = |(axis, &len): (usize, &usize)| {
        let limit = if axis + 2 < shape.len() { 6 } else { 11 };
        if is_whole || len <= limit { Shown::Whole(len) } else { Shown::Ends(limit / 2) }
    };
    shape.iter().enumerate().map(shown).collect()
}

/// The view of the shown elements. The two ends of an axis are the two positions of a new axis.
fn shown_part(raw: &Strided, axes: &[Shown]) -> Strided {
    let (mut shape, mut strides) = (Shape::new(), Strides::new());
    for ((&shown, &len), &stride) in axes.iter().zip(raw.shape()).zip(&raw.layout.strides) {
        match shown {
            Shown::Whole(1) => {}
            Shown::Whole(_) => {
                shape.push(len);
                strides.push(stride);
            }
            Shown::Ends(edge) => {
                shape.extend([2, edge]);
                strides.extend([(len - edge) as isize * stride, stride]);
            }
        }
    }
    raw.with_layout(Layout { shape, strides, offset: raw.layout.offset })
}

/// Writes nested lists, calling `next` for each element in row-major order.
fn write_nested(
    f: &mut Formatter<'_>,
    axes: &[Shown],
    depth: usize,
    next: &mut dyn FnMut(&mut Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    let [axis, inner @ ..] = axes else { return next(f) };
    let separator = match inner.len() {
        0 => ", ".into(),
        rank => format!(",{}{}", "\n".repeat(rank), " ".repeat(depth + 1)),
    };
    let (count, gap) = match *axis {
        Shown::Whole(len) => (len, None),
        Shown::Ends(edge) => (2 * edge, Some(edge)),
    };
    f.write_str("[")?;
    for at in 0..count {
        if Some(at) == gap {
            write!(f, "{separator}...")?;
        }
        if at > 0 {
            f.write_str(&separator)?;
        }
        write_nested(f, inner, depth + 1, next)?;
    }
    f.write_str("]")
}

/// A failure is shown in place of the elements, since an `Err` would make `println!` panic.
fn elements<T: Element>(
    f: &mut Formatter<'_>,
    raw: &Strided,
    format: fn(&T, &mut Formatter<'_>) -> fmt::Result,
) -> fmt::Result {
    if raw.layout.is_empty() {
        return write!(f, "{}{}", "[".repeat(raw.shape().len()), "]".repeat(raw.shape().len()));
    }
    let axes = shown_axes(raw, f.alternate());
    let part = shown_part(raw, &axes);
    if part.layout.len() > MAX_SHOWN && !f.alternate() {
        return write!(f, "{}...{}", "[".repeat(axes.len()), "]".repeat(axes.len()));
    }
    let mut values = match download::<T>(&part, Order::RowMajor) {
        Ok(values) => values.into_iter(),
        Err(error) => return write!(f, "<{error}>"),
    };
    write_nested(f, &axes, 0, &mut |f| {
        format(&values.next().expect("each shown element was copied"), f)
    })
}

macro_rules! formats {
    ($($array:ty),*) => { $(
        formats!(@each $array: Display LowerExp UpperExp LowerHex Binary);

        /// The elements as for `Display`, then the dtype, shape, strides, kind and device.
        impl<T: Element, D: Dimension> fmt::Debug for $array {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                elements::<T>(f, &self.raw, fmt::Debug::fmt)?;
                metadata(f, &self.raw)
            }
        }
    )* };
    (@each $array:ty: $($format:ident)*) => { $(
        /// As ndarray prints. From 500 elements on, long axes are cut short unless `#` is given.
        impl<T: Element + fmt::$format, D: Dimension> fmt::$format for $array {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                elements::<T>(f, &self.raw, fmt::$format::fmt)
            }
        }
    )* };
}
formats!(UsmRef<T, D>, UsmArray<T, D>, UsmView<'_, T, D>, UsmViewMut<'_, T, D>, UsmCow<'_, T, D>);

macro_rules! expression_formats {
    ($($format:ident)*) => { $(
        /// Computes it, and prints it as an array. An error is shown in place of the elements.
        impl<T: Element + fmt::$format, D: Dimension> fmt::$format for Expr<'_, T, D> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                let shown = with_value(&self.graph, |raw| Ok(elements::<T>(f, raw, fmt::$format::fmt)));
                shown.unwrap_or_else(|error| write!(f, "<{error}>"))
            }
        }
    )* };
}
expression_formats!(Display LowerExp UpperExp LowerHex Binary);

fn metadata(f: &mut Formatter<'_>, raw: &Strided) -> fmt::Result {
    let (dtype, shape, strides) = (raw.dtype, raw.shape(), &raw.layout.strides[..]);
    let (kind, device) = (raw.region.kind, raw.queue().device().filter_string());
    write!(f, ", dtype={dtype}, shape={shape:?}, strides={strides:?}, kind={kind}, device={device}")
}
