//! Strided layouts: where each element of an array lies in its allocation.

use super::{Reindex, Shape, Strides, copied, shape};
use crate::error::Result;
use ndarray::{Axis, AxisDescription, Order, Slice};
use std::ops::Range;

/// A shape with strides and an offset, which count elements.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Layout {
    pub shape: Shape,
    pub strides: Strides,
    /// From the start of the allocation to the first element.
    pub offset: usize,
}

/// A derived `Clone` would copy element by element, which shows in the cost of a small operation.
impl Clone for Layout {
    #[inline]
    fn clone(&self) -> Self {
        Self { shape: copied(&self.shape), strides: copied(&self.strides), offset: self.offset }
    }
}

impl Layout {
    /// A checked shape, laid out with no gaps. As in ndarray, an empty one has strides of zero.
    #[inline]
    pub fn contiguous(shape: &[usize], order: Order) -> Self {
        let mut strides = Strides::from_elem(0, shape.len());
        let mut next = isize::from(!shape.contains(&0));
        for i in 0..shape.len() {
            let axis = if order.is_row_major() { shape.len() - 1 - i } else { i };
            strides[axis] = next;
            next *= shape[axis] as isize;
        }
        Self { shape: copied(shape), strides, offset: 0 }
    }

    pub fn len(&self) -> usize {
        shape::count(&self.shape)
    }

    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The length and stride of each axis that is longer than 1.
    fn non_unit_axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> {
        self.shape.iter().copied().zip(self.strides.iter().copied()).filter(|&(len, _)| len > 1)
    }

    pub fn is_contiguous(&self, order: Order) -> bool {
        let follows = |next, (len, stride)| (stride == next).then_some(next * len as isize);
        self.is_empty()
            || match order.is_row_major() {
                true => self.non_unit_axes().rev().try_fold(1, follows).is_some(),
                false => self.non_unit_axes().try_fold(1, follows).is_some(),
            }
    }

    /// The memory order that the strides are nearer to, ignoring gaps and signs. There is none with
    /// fewer than two axes longer than 1, or with a stride of zero.
    pub fn memory_order(&self) -> Option<Order> {
        let mut sizes = self.non_unit_axes().map(|(_, stride)| stride.unsigned_abs());
        let (mut last, mut order) = (sizes.next().filter(|&size| size > 0)?, None);
        for size in sizes {
            if size == 0 {
                return None;
            }
            order = Some(Order::column_major(last <= size && order != Some(Order::RowMajor)));
            last = size;
        }
        order
    }

    /// The same with each broadcast axis cut to length 1.
    pub fn distinct(&self) -> Self {
        let cut = |(&len, &stride): (&usize, &isize)| if stride == 0 { len.min(1) } else { len };
        Self { shape: self.shape.iter().zip(&self.strides).map(cut).collect(), ..self.clone() }
    }

    pub fn reindex(&self, view: &Reindex) -> Self {
        let (shift, strides) = view.map.apply(&self.strides, view.shape.len());
        let shift = if self.is_empty() { 0 } else { shift };
        Self { shape: view.shape.clone(), strides, offset: self.offset.wrapping_add_signed(shift) }
    }

    /// The view with the part of each axis that `f` picks.
    pub fn slice_each_axis(&self, mut f: impl FnMut(AxisDescription) -> Slice) -> Result<Reindex> {
        let axes = self.shape.iter().zip(&self.strides).enumerate();
        let cut =
            |(axis, (&len, &stride))| f(AxisDescription { axis: Axis(axis), len, stride }).into();
        Reindex::slice("slice_each_axis", &self.shape, &axes.map(cut).collect::<Vec<_>>())
    }

    /// The same elements in row-major order under another shape, if strides can say that.
    pub fn reshape(&self, op: &'static str, to: &[usize]) -> Result<Option<Self>> {
        let can_merge = |slow: usize, fast: usize| {
            self.strides[fast].checked_mul(self.shape[fast] as isize) == Some(self.strides[slow])
        };
        let view = Reindex::reshape(op, &self.shape, to, can_merge)?;
        Ok(view.map(|view| match self.is_contiguous(Order::RowMajor) {
            true => Self { offset: self.offset, ..Self::contiguous(to, Order::RowMajor) },
            false => self.reindex(&view),
        }))
    }

    /// [`Self::reshape`], with the elements taken in either order.
    pub fn reshape_in(&self, op: &'static str, to: &[usize], order: Order) -> Result<Option<Self>> {
        let in_rows = self.reshape(op, to)?;
        if order.is_row_major() {
            return Ok(in_rows);
        }
        let transpose = |layout: &Self| layout.reindex(&Reindex::transpose(&layout.shape));
        Ok(transpose(self)
            .reshape(op, &to.iter().rev().copied().collect::<Shape>())?
            .as_ref()
            .map(transpose))
    }

    /// The range of the allocation's elements from the lowest that the layout reaches to the
    /// highest.
    pub fn span(&self) -> Range<usize> {
        if self.is_empty() {
            return self.offset..self.offset;
        }
        let (mut low, mut high) = (self.offset, self.offset);
        for (len, stride) in self.non_unit_axes() {
            let end = if stride < 0 { &mut low } else { &mut high };
            *end = end.wrapping_add_signed(stride * (len as isize - 1));
        }
        low..high + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{ArrayD, ArrayViewD, SliceInfoElem};

    /// The position of each element, in row-major order.
    fn positions(layout: &Layout) -> Vec<usize> {
        let position = |index: ndarray::IxDyn| {
            let steps = (0..layout.shape.len()).map(|i| index[i] as isize * layout.strides[i]);
            layout.offset.wrapping_add_signed(steps.sum())
        };
        ndarray::indices(&layout.shape[..]).into_iter().map(position).collect()
    }

    fn random_slice(rng: &mut fastrand::Rng, shape: &[usize]) -> Vec<SliceInfoElem> {
        let elem = |&len: &usize| {
            let len = len as isize;
            match rng.u8(..4) {
                0 if len > 0 => SliceInfoElem::Index(rng.isize(-len..len)),
                1 => SliceInfoElem::from(..),
                _ => SliceInfoElem::Slice {
                    start: rng.isize(0..=len / 2),
                    end: rng.bool().then(|| rng.isize(-len / 2..=len)),
                    step: [1, 2, -1, -3][rng.usize(..4)],
                },
            }
        };
        shape.iter().map(elem).chain([SliceInfoElem::NewAxis]).collect()
    }

    fn assert_same(layout: &Layout, view: &ArrayViewD<'_, usize>) {
        assert_eq!(&layout.shape[..], view.shape());
        assert_eq!(positions(layout), view.iter().copied().collect::<Vec<_>>());
    }

    #[test]
    fn views_and_reshapes_reach_the_elements_that_ndarrays_do() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let shape: Vec<usize> = (0..rng.usize(..5)).map(|_| rng.usize(1..7)).collect();
            let layout = Layout::contiguous(&shape, Order::RowMajor);
            let array = ArrayD::from_shape_vec(&shape[..], (0..layout.len()).collect()).unwrap();

            let info = random_slice(&mut rng, &shape);
            let slice = Reindex::slice("slice", &shape, &info).unwrap();
            let (sliced, view) = (layout.reindex(&slice), array.slice(&info[..]));
            assert_same(&sliced, &view);
            assert_eq!(&sliced.strides[..], view.strides());

            let transpose = Reindex::transpose(&slice.shape);
            let both = Reindex { map: transpose.map.then(&slice.map), shape: transpose.shape };
            assert_same(&layout.reindex(&both), &view.t());

            let mut to = view.shape().to_vec();
            rng.shuffle(&mut to);
            let first = to.remove(0);
            to.first_mut().into_iter().for_each(|len| *len *= first);
            let expected = view.to_shape(&to[..]).unwrap();
            match sliced.reshape("to_shape", &to).unwrap() {
                Some(reshaped) => assert_same(&reshaped, &expected.view()),
                None => assert!(!expected.is_view()),
            }
        }
    }
}
