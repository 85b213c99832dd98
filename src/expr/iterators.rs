//! Iterators over views of an expression. After an error, each gives one expression with that error.

use super::Expr;
use crate::element::Element;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::shape;
use ndarray::{Axis, Dimension, Ix1, RemoveAxis};

/// The expressions that `part` makes from their numbers.
fn numbered<'a, T: 'a, D, F: Fn(usize) -> Graph>(
    count: Result<usize>,
    part: F,
) -> impl ExactSizeIterator<Item = Expr<'a, T, D>> + DoubleEndedIterator + use<'a, T, D, F> {
    (0..count.clone().unwrap_or(1))
        .map(move |number| Expr::new(count.clone().map(|_| part(number)).into()))
}

impl<'a, T: Element, D: Dimension> Expr<'a, T, D> {
    /// The slice at each position along an axis.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// let maxima = (&a * 10).axis_iter(Axis(1)).map(|part| part.max().item());
    /// assert_eq!(maxima.collect::<Result<Vec<_>, _>>()?, [30, 40]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn axis_iter(
        &self,
        axis: Axis,
    ) -> impl ExactSizeIterator<Item = Expr<'a, T, D::Smaller>> + DoubleEndedIterator + use<'a, T, D>
    where
        D: RemoveAxis,
    {
        let x = self.graph.clone();
        numbered(self.len_of(axis), move |at| x.at("axis_iter", axis.index(), at))
    }

    /// The slice at each position along the first axis.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// let maxima = (&a * 10).outer_iter().map(|part| part.max().item());
    /// assert_eq!(maxima.collect::<Result<Vec<_>, _>>()?, [20, 40]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn outer_iter(
        &self,
    ) -> impl ExactSizeIterator<Item = Expr<'a, T, D::Smaller>> + DoubleEndedIterator + use<'a, T, D>
    where
        D: RemoveAxis,
    {
        self.axis_iter(Axis(0))
    }

    /// The chunks of `size` positions along an axis, of which the last may be shorter.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// let maxima = (&a * 10).axis_chunks_iter(Axis(1), 1).map(|part| part.max().item());
    /// assert_eq!(maxima.collect::<Result<Vec<_>, _>>()?, [30, 40]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn axis_chunks_iter(
        &self,
        axis: Axis,
        size: usize,
    ) -> impl ExactSizeIterator<Item = Expr<'a, T, D>> + DoubleEndedIterator + use<'a, T, D> {
        let (x, len) = (self.graph.clone(), self.len_of(axis).unwrap_or(0));
        let count = match size {
            0 => Err(Error::invalid("axis_chunks_iter", "the size of a chunk is zero")),
            _ => self.len_of(axis).map(|len| len.div_ceil(size)),
        };
        numbered(count, move |at| {
            x.part(axis.index(), at * size..at * size + size.min(len - at * size))
        })
    }

    /// Each 1-D lane along an axis, in the row-major order of the other axes.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// let maxima = (&a * 10).lanes(Axis(0)).map(|part| part.max().item());
    /// assert_eq!(maxima.collect::<Result<Vec<_>, _>>()?, [30, 40]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn lanes(
        &self,
        axis: Axis,
    ) -> impl ExactSizeIterator<Item = Expr<'a, T, Ix1>> + DoubleEndedIterator + use<'a, T, D> {
        let (x, mut others) = (self.graph.clone(), self.shape().unwrap_or_default().to_vec());
        let count =
            self.len_of(axis).map(|_| others[axis.index()] = 1).map(|()| shape::count(&others));
        numbered(count, move |number| {
            let fixed = (0..others.len()).rev().filter(|&other| other != axis.index());
            fixed
                .fold((x.clone(), number), |(x, rest), other| {
                    (x.at("lanes", other, rest % others[other]), rest / others[other])
                })
                .0
        })
    }

    /// Each 1-D lane along the last axis.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// let maxima = (&a * 10).rows().map(|part| part.max().item());
    /// assert_eq!(maxima.collect::<Result<Vec<_>, _>>()?, [20, 40]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn rows(
        &self,
    ) -> impl ExactSizeIterator<Item = Expr<'a, T, Ix1>> + DoubleEndedIterator + use<'a, T, D>
    where
        D: RemoveAxis,
    {
        self.lanes(Axis(self.shape().map_or(0, |shape| shape.len().saturating_sub(1))))
    }

    /// Each 1-D lane along the first axis.
    ///
    /// ```
    /// # use usm_ndarray::{ndarray::array, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], &queue)?;
    /// let maxima = (&a * 10).columns().map(|part| part.max().item());
    /// assert_eq!(maxima.collect::<Result<Vec<_>, _>>()?, [30, 40]);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn columns(
        &self,
    ) -> impl ExactSizeIterator<Item = Expr<'a, T, Ix1>> + DoubleEndedIterator + use<'a, T, D>
    where
        D: RemoveAxis,
    {
        self.lanes(Axis(0))
    }
}
