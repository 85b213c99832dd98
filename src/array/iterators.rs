//! Iterators over views of an array.

use super::slicing::index_axis;
use super::{UsmRef, UsmView, UsmViewMut};
use crate::element::Element;
use crate::error::or_panic;
use crate::layout::{Layout, Reindex, shape};
use crate::runtime::Strided;
use ndarray::{Axis, Dimension, Ix1, RemoveAxis};

/// The `count` views that `part` makes from their numbers.
fn numbered<F: Fn(&Strided, usize) -> Strided>(
    raw: &Strided,
    count: usize,
    part: F,
) -> impl ExactSizeIterator<Item = Strided> + DoubleEndedIterator + use<F> {
    let raw = raw.clone();
    (0..count).map(move |number| part(&raw, number))
}

#[track_caller]
fn len_of(op: &'static str, raw: &Strided, axis: Axis) -> usize {
    or_panic(shape::len_of(op, raw.shape(), axis.index()))
}

fn chunk(raw: &Strided, axis: usize, size: usize, number: usize) -> Strided {
    let start = number * size;
    let range = start..start + size.min(raw.shape()[axis] - start);
    raw.with_layout(raw.layout.reindex(&Reindex::range(raw.shape(), axis, range)))
}

#[track_caller]
fn count_lanes(raw: &Strided, axis: Axis) -> usize {
    len_of("lanes", raw, axis);
    shape::count(&raw.shape()[..axis.index()]) * shape::count(&raw.shape()[axis.index() + 1..])
}

/// A 1-D lane along an axis. Lanes are numbered in the row-major order of the other axes.
fn lane(raw: &Strided, axis: usize, mut number: usize) -> Strided {
    let Layout { shape, strides, mut offset } = raw.layout.clone();
    for other in (0..shape.len()).rev().filter(|&other| other != axis && shape[axis] > 0) {
        offset = offset.wrapping_add_signed((number % shape[other]) as isize * strides[other]);
        number /= shape[other];
    }
    let (shape, strides) = (shape[axis..=axis].into(), strides[axis..=axis].into());
    raw.with_layout(Layout { shape, strides, offset })
}

macro_rules! views {
    ($view:ident<$a:lifetime, $rank:ty>) => {
        impl ExactSizeIterator<Item = $view<$a, T, $rank>> + DoubleEndedIterator + use<$a, T, D>
    };
}

/// A group gives the receiver, the view that results, and the names of the methods.
macro_rules! iterators {
    ([$($this:tt)*] $self:ident -> $view:ident<$a:lifetime>:
        $axis:ident $outer:ident $chunks:ident $lanes:ident $rows:ident $columns:ident) => {
        /// The slice at each position along an axis.
        ///
        /// # Panics
        /// If there is no such axis.
        #[doc(alias = "unstack")]
        #[track_caller]
        pub fn $axis($($this)*, axis: Axis) -> views!($view<$a, D::Smaller>) where D: RemoveAxis {
            let part = move |raw: &Strided, index| or_panic(index_axis(raw, axis, index));
            numbered(&$self.raw, len_of("axis_iter", &$self.raw, axis), part).map($view::new)
        }

        /// The slice at each position along the first axis.
        #[track_caller]
        pub fn $outer($($this)*) -> views!($view<$a, D::Smaller>) where D: RemoveAxis {
            $self.$axis(Axis(0))
        }

        /// The parts of `size` positions along an axis, of which the last may be shorter.
        ///
        /// # Panics
        /// If there is no such axis, or `size` is 0.
        #[track_caller]
        pub fn $chunks($($this)*, axis: Axis, size: usize) -> views!($view<$a, D>) {
            assert!(size > 0, "the size of a chunk is zero in axis_chunks_iter");
            let count = len_of("axis_chunks_iter", &$self.raw, axis).div_ceil(size);
            let part = move |raw: &Strided, number| chunk(raw, axis.index(), size, number);
            numbered(&$self.raw, count, part).map($view::new)
        }

        /// Each line along an axis.
        ///
        /// # Panics
        /// If there is no such axis.
        #[track_caller]
        pub fn $lanes($($this)*, axis: Axis) -> views!($view<$a, Ix1>) {
            let part = move |raw: &Strided, number| lane(raw, axis.index(), number);
            numbered(&$self.raw, count_lanes(&$self.raw, axis), part).map($view::new)
        }

        /// Each line along the last axis.
        #[track_caller]
        pub fn $rows($($this)*) -> views!($view<$a, Ix1>) where D: RemoveAxis {
            $self.$lanes(Axis($self.ndim().saturating_sub(1)))
        }

        /// Each line along the first axis.
        #[track_caller]
        pub fn $columns($($this)*) -> views!($view<$a, Ix1>) where D: RemoveAxis {
            $self.$lanes(Axis(0))
        }
    };
}

impl<T: Element, D: Dimension> UsmRef<T, D> {
    iterators!([&self] self -> UsmView<'_>:
        axis_iter outer_iter axis_chunks_iter lanes rows columns);
    iterators!([&mut self] self -> UsmViewMut<'_>:
        axis_iter_mut outer_iter_mut axis_chunks_iter_mut lanes_mut rows_mut columns_mut);
}

impl<'a, T: Element, D: Dimension> UsmView<'a, T, D> {
    iterators!([&self] self -> UsmView<'a>:
        axis_iter outer_iter axis_chunks_iter lanes rows columns);
}
