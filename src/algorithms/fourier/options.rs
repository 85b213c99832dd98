//! The axes, lengths and normalisation of a Fourier transform.

use crate::error::{Error, Result};
use crate::layout::{Shape, shape};
use ndarray::Axis;

/// Which direction of a Fourier transform is divided by the number of elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Norm {
    /// The inverse.
    #[default]
    Backward,
    /// Both, by its square root.
    Ortho,
    /// The forward transform.
    Forward,
}

/// The axes of a Fourier transform, with its options. An [`Axis`], or an array or a slice of them,
/// converts to one with none.
#[derive(Clone, Debug)]
pub struct FftAxes {
    pub(super) axes: Shape,
    lens: Option<Shape>,
    pub(super) norm: Norm,
}

impl From<&[Axis]> for FftAxes {
    fn from(axes: &[Axis]) -> Self {
        Self {
            axes: axes.iter().map(|axis| axis.index()).collect(),
            lens: None,
            norm: Norm::default(),
        }
    }
}

impl<const N: usize> From<[Axis; N]> for FftAxes {
    fn from(axes: [Axis; N]) -> Self {
        axes[..].into()
    }
}

impl From<Axis> for FftAxes {
    fn from(axis: Axis) -> Self {
        [axis].into()
    }
}

impl FftAxes {
    /// With a length of the signal for each axis. The operand is cut or padded with zeros to suit.
    ///
    /// ```
    /// # use usm_ndarray::{FftAxes, prelude::*};
    /// # let queue = Queue::new()?;
    /// let spectrum = UsmArray::from_slice(&[1f32, 2.0, 3.0], &queue)?.rfft(Axis(0)).eval()?;
    /// assert_eq!(spectrum.irfft(Axis(0)).shape()?, [2]);
    /// assert_eq!(spectrum.irfft(FftAxes::from(Axis(0)).lengths(&[3])).shape()?, [3]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[must_use]
    pub fn lengths(self, lens: &[usize]) -> Self {
        Self { lens: Some(lens.into()), ..self }
    }

    /// With this normalisation.
    ///
    /// ```
    /// # use usm_ndarray::{FftAxes, Norm, prelude::*};
    /// # let queue = Queue::new()?;
    /// let x = UsmArray::from_slice(&[1f32, 3.0], &queue)?;
    /// assert_eq!(x.fft(FftAxes::from(Axis(0)).norm(Norm::Forward)).re().to_vec()?, [2.0, -1.0]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[must_use]
    pub fn norm(self, norm: Norm) -> Self {
        Self { norm, ..self }
    }

    /// The signal's length along each axis, and its shape. If the operand `is_half` a spectrum, the
    /// last length is even by default.
    pub(super) fn lengths_for(
        &self,
        op: &'static str,
        own: &[usize],
        is_half: bool,
    ) -> Result<(Shape, Shape)> {
        let mut lens: Shape = self.axes.iter().map(|&axis| own[axis]).collect();
        if let Some(len) = lens.last_mut().filter(|_| is_half) {
            *len = 2 * len.saturating_sub(1);
        }
        let (lens, mut signal) = (self.lens.clone().unwrap_or(lens), Shape::from_slice(own));
        if lens.len() != self.axes.len() || lens.contains(&0) {
            return Err(Error::invalid(
                op,
                format!("axes {:?} cannot have the lengths {lens:?}", self.axes),
            ));
        }
        self.axes.iter().zip(&lens).for_each(|(&axis, &len)| signal[axis] = len);
        shape::check(op, &signal, size_of::<[f64; 2]>()).map(|()| (lens, signal))
    }
}
