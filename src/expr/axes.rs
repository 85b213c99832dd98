//! Lists of axes.

use ndarray::{Axis, Dimension, IxDyn};

/// One axis, or an array or a slice of them. It is sealed.
#[expect(private_bounds, reason = "it is sealed")]
pub trait Axes: Sealed {
    /// The axes, in order.
    ///
    /// ```
    /// # use usm_ndarray::{Axes, prelude::*};
    /// assert_eq!(Axis(1).to_slice(), [Axis(1)]);
    /// ```
    fn to_slice(&self) -> &[Axis] {
        self.as_axes()
    }
}

pub(crate) trait Sealed: Sized {
    fn as_axes(&self) -> &[Axis];
}

impl Axes for Axis {}
impl Sealed for Axis {
    fn as_axes(&self) -> &[Axis] {
        std::slice::from_ref(self)
    }
}

impl<const N: usize> Axes for [Axis; N] {}
impl<const N: usize> Sealed for [Axis; N] {
    fn as_axes(&self) -> &[Axis] {
        self
    }
}

impl Axes for &[Axis] {}
impl Sealed for &[Axis] {
    fn as_axes(&self) -> &[Axis] {
        self
    }
}

pub(crate) fn list(axes: &impl Sealed) -> &[Axis] {
    axes.as_axes()
}

/// Axes that a reduction removes: one, an array of up to six, or a slice. It is sealed.
pub trait RemoveAxes: Axes {
    /// What is left of the rank `D`.
    type Output<D: Dimension>: Dimension;
}

impl RemoveAxes for Axis {
    type Output<D: Dimension> = D::Smaller;
}

impl RemoveAxes for &[Axis] {
    type Output<D: Dimension> = IxDyn;
}

impl RemoveAxes for [Axis; 0] {
    type Output<D: Dimension> = D;
}

macro_rules! arrays {
    ($($len:literal)*) => { $(
        impl RemoveAxes for [Axis; $len] {
            type Output<D: Dimension> = <[Axis; $len - 1] as RemoveAxes>::Output<D::Smaller>;
        }
    )* };
}
arrays!(1 2 3 4 5 6);
