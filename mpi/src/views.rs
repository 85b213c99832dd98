//! Slices, permutations and joins. None sends anything by itself, except an index along the split axis.

use crate::error::Result;
use crate::graph::{Graph, Kind};
use crate::partition::{Affine, Split, with_len};
use usm_ndarray::dynamic::DynExpr;
use usm_ndarray::ndarray::{Axis, Slice, SliceInfoElem};

/// Where a valid subscript treats one axis: its position in the subscript, the number of the result's
/// axes before it, and what it picks.
pub fn locate(info: &[SliceInfoElem], axis: usize) -> (usize, usize, Slice) {
    let (at, elem) = info
        .iter()
        .enumerate()
        .filter(|(_, elem)| !elem.is_new_axis())
        .nth(axis)
        .expect("the subscript has every axis");
    let picked = match *elem {
        SliceInfoElem::Slice { start, end, step } => Slice { start, end, step },
        SliceInfoElem::Index(index) => {
            Slice::new(index, Some(index + 1).filter(|&end| end != 0), 1)
        }
        SliceInfoElem::NewAxis => unreachable!("it was left out"),
    };
    (at, info[..at].iter().filter(|elem| !elem.is_index()).count(), picked)
}

impl Graph {
    pub fn slice_axis(&self, axis: usize, slice: Slice) -> Self {
        self.and_then(|node| {
            let Some(split) = node.split.as_ref().filter(|split| split.axis == axis) else {
                return Ok(
                    self.unary(("slice", axis, slice), move |x| x.slice_axis(Axis(axis), slice))
                );
            };
            let shape = self.model()?.slice_axis(Axis(axis), slice).shape()?.to_vec();
            let map = Affine::of(slice, node.shape[axis], shape[axis]);
            let split = Split { axis, partition: split.partition.slice(map, shape[axis]) };
            Ok(Self::new(map, vec![self.clone()], |_| {
                Ok((Kind::Slice(map), (shape, node.dtype, Some(split))))
            }))
        })
    }

    pub fn slice(&self, info: &[SliceInfoElem]) -> Self {
        self.and_then(|node| {
            self.model()?.slice(info).shape()?;
            let (mut rest, mut x, mut moved) = (info.to_vec(), self.clone(), 0);
            if let Some(axis) = node.axis() {
                let (at, before, picked) = locate(info, axis);
                (x, moved, rest[at]) = (self.slice_axis(axis, picked), before, (..).into());
                if info[at].is_index() {
                    (x, rest[at]) = (x.gathered(), 0.into());
                }
            }
            Ok(x.moving(rest.clone(), |_| moved, move |x| x.slice(&rest)))
        })
    }

    pub fn index_axis(&self, axis: usize, index: usize) -> Self {
        self.and_then(|node| {
            self.model()?.index_axis(Axis(axis), index).shape()?;
            let each = |at| if at == axis { index.into() } else { (..).into() };
            Ok(self.slice(&Vec::from_iter((0..node.shape.len()).map(each))))
        })
    }

    pub fn permute(&self, axes: &[usize]) -> Self {
        let own = axes.to_vec();
        let moved = |axis| axes.iter().position(|&from| from == axis).expect("it is a permutation");
        self.moving(("permute", axes), moved, move |x| x.permuted_axes(&own))
    }

    pub fn transpose(&self) -> Self {
        self.and_then(|node| Ok(self.permute(&Vec::from_iter((0..node.shape.len()).rev()))))
    }

    pub fn insert_axis(&self, new: usize) -> Self {
        self.moving(
            ("insert", new),
            |axis| axis + usize::from(new <= axis),
            move |x| x.insert_axis(Axis(new)),
        )
    }

    /// Graphs end to end along an axis. The first that is split decides the split axis.
    pub fn concatenate(axis: usize, parts: &[Self]) -> Self {
        let first = parts
            .iter()
            .find(|part| part.node().is_ok_and(|node| node.split.is_some()))
            .unwrap_or(&parts[0]);
        first.and_then(|node| {
            let models = parts.iter().map(Self::model).collect::<Result<Vec<_>>>()?;
            let shape = DynExpr::concatenate(Axis(axis), models).shape()?.to_vec();
            let aligned = parts.iter().map(|part| {
                node.axis().map_or_else(|| part.clone(), |split| part.split_along(split))
            });
            Ok(match node.axis() == Some(axis) {
                true => {
                    let split = first.even(axis, shape[axis]);
                    Self::new("concatenate", aligned.collect(), |_| {
                        Ok((Kind::Concatenate, (shape, node.dtype, Some(split))))
                    })
                }
                false => {
                    let inputs = aligned.map(|part| (part, node.axis())).collect();
                    Self::map(("concatenate", axis), inputs, node.split.clone(), move |x| {
                        DynExpr::concatenate(Axis(axis), x)
                    })
                }
            })
        })
    }

    pub fn roll(&self, axis: usize, shift: isize) -> Self {
        self.and_then(|node| {
            let len = node.len_of("roll", axis)? as isize;
            if node.axis() != Some(axis) || len == 0 {
                return Ok(self.unary(("roll", axis, shift), move |x| x.roll(Axis(axis), shift)));
            }
            let cut = len - shift.rem_euclid(len);
            let rolled = Self::concatenate(
                axis,
                &[self.slice_axis(axis, (cut..).into()), self.slice_axis(axis, (..cut).into())],
            );
            Ok(Self::map("roll", vec![(rolled, Some(axis))], node.split.clone(), |x| x[0].clone()))
        })
    }

    /// Cut, or padded with zeros, to a length along an axis.
    pub fn resized(&self, axis: usize, len: usize) -> Self {
        self.and_then(|node| {
            let Some(more) = len.checked_sub(node.len_of("fft", axis)?) else {
                return Ok(self.slice_axis(axis, (..len).into()));
            };
            let zeros = DynExpr::full(
                &with_len(&node.shape, axis, more),
                false,
                node.dtype,
                self.cluster().queue(),
            );
            Ok(if more == 0 {
                self.clone()
            } else {
                Self::concatenate(
                    axis,
                    &[self.clone(), Self::replicated(Some(self.cluster()), zeros)],
                )
            })
        })
    }

    /// A function of each lane along an axis, whose length it may change. If that is the split axis,
    /// the array is split along its longest other axis first. If none is long enough to share out,
    /// `vector` gives the function of one split lane.
    pub fn lanes(
        &self,
        op: &'static str,
        axis: usize,
        local: &dyn Fn(&Self, usize) -> Self,
        vector: &dyn Fn(&Self) -> Self,
    ) -> Self {
        self.and_then(|node| {
            node.len_of(op, axis)?;
            if node.axis() != Some(axis) {
                return Ok(local(self, axis));
            } else if self.cluster().size() == 1 || node.len() == 0 {
                return Ok(local(&self.gathered(), axis).split_along(axis));
            }
            Ok(
                match (0..node.shape.len())
                    .filter(|&other| other != axis)
                    .max_by_key(|&other| node.shape[other])
                {
                    None => vector(self),
                    Some(other) if node.shape[other] >= self.cluster().size() => {
                        local(&self.split_along(other), axis)
                    }
                    Some(other) => {
                        let own = axis - usize::from(other < axis);
                        let each = |index| {
                            self.index_axis(other, index)
                                .lanes(op, own, local, vector)
                                .insert_axis(other)
                        };
                        Self::concatenate(other, &Vec::from_iter((0..node.shape[other]).map(each)))
                    }
                },
            )
        })
    }
}
