//! Fourier transforms. An array is transformed along its other axes, split along one of those, and
//! transformed along the rest. A vector takes Bailey's four-step algorithm, or Bluestein's if its
//! length has no two factors that can both be shared out.

use crate::error::Error;
use crate::graph::{Block, Graph};
use crate::partition::{Partition, Split};
use std::f64::consts::TAU;
use usm_ndarray::FftAxes;
use usm_ndarray::dynamic::{DType, DynExpr};
use usm_ndarray::ndarray::Axis;

/// Bluestein's chirp squares a position in 64 bits.
const MAX_CHIRP: usize = 1 << 31;

/// `exp(2 pi i * turns / period)`. Its angle is found in `f64` where the device has that.
fn root(x: &Graph, turns: DynExpr, period: f64, dtype: DType) -> Graph {
    let real = if x.cluster().queue().device().has_f64() { DType::F64 } else { DType::F32 };
    let angle = turns.cast(real) * (TAU / period);
    Graph::replicated(None, angle.cos().with_im(angle.sin()).cast(dtype))
}

fn product(x: Graph, y: Graph) -> Graph {
    Graph::elementwise("multiply", vec![x, y], |x| &x[0] * &x[1])
}

impl Graph {
    /// The same elements in row-major order under another shape, split along its first axis. It is split
    /// along its own first axis, and one of the two shapes is a vector.
    fn reshaped(&self, shape: Vec<usize>) -> Self {
        self.and_then(|node| {
            let (from, to) = (node.len() / node.shape[0], node.len() / shape[0]);
            let rows = Partition::even(node.len() / from.max(to), self.cluster().size());
            let (old, new) = (
                rows.map(|len| len * to),
                Split { axis: 0, partition: rows.map(|len| len * from) },
            );
            let description = (shape.clone(), node.dtype, Some(new.clone()));
            Ok(Self::collective("reshape", vec![self.clone()], description, move |cluster, x| {
                let own = [&[new.partition.range(cluster.rank()).len()], &shape[1..]].concat();
                Ok(Block { local: x[0].local(&old)?.to_shape(&own), split: Some(new.clone()) })
            }))
        })
    }

    fn transform_vector(&self, is_inverse: bool) -> Self {
        self.and_then(|node| {
            let (len, ranks, sign) = (node.len(), self.cluster().size(), if is_inverse { 1.0 } else { -1.0 });
            let dtype = self.model()?.fft(Axis(0)).dtype()?;
            if len < ranks * ranks {
                return Ok(self.gathered().transform(0, is_inverse).split_along(0));
            }
            if let Some(rows) = (ranks..=len.isqrt()).rev().find(|&rows| len.is_multiple_of(rows)) {
                let shape = vec![rows, len / rows];
                let turns = self.coordinates(&shape, 0).model()? * self.coordinates(&shape, 1).model()?;
                let columns = self.reshaped(shape).transform(0, is_inverse);
                let rows = product(columns, root(self, turns, sign * len as f64, dtype)).transform(1, is_inverse);
                return Ok(rows.transpose().split_along(0).reshaped(vec![len]));
            } else if len > MAX_CHIRP {
                let reason = format!("a vector of {len} has no two factors of at least {ranks}, and is past the limit of 2^31 for such lengths");
                return Err(Error::invalid("fft", reason));
            }
            let padded = (2 * len - 1).next_power_of_two().max(ranks.next_power_of_two().pow(2));
            let chirp = |at: DynExpr, sign: f64| root(self, at.pow2() % (2 * len), sign * 2.0 * len as f64, dtype);
            let (own, at) = (chirp(self.coordinates(&[len], 0).model()?, sign), self.coordinates(&[padded], 0).model()?);
            let filter = chirp(at.minimum(padded as i64 - &at), -sign).beside(self).split_along(0);
            let signal = product(self.clone(), own.clone()).resized(0, padded);
            let convolved = product(signal.transform(0, false), filter.transform(0, false)).transform(0, true);
            let result = product(convolved.resized(0, len), own).balanced();
            Ok(if is_inverse { result.unary("scale", move |x| x / len as f64) } else { result })
        })
    }

    fn transform(&self, axis: usize, is_inverse: bool) -> Self {
        let local = |x: &Self, axis: usize| {
            x.unary(("fft", axis, is_inverse), move |x| {
                if is_inverse { x.ifft(Axis(axis)) } else { x.fft(Axis(axis)) }
            })
        };
        self.lanes("fft", axis, &local, &|x| x.transform_vector(is_inverse))
    }

    /// The complex transform along some axes, of which the split one comes last.
    pub fn fft(&self, axes: &[Axis], is_inverse: bool) -> Self {
        self.and_then(|node| {
            let dtype = self.model()?.fft(axes).dtype()?;
            let (last, first): (Vec<Axis>, Vec<_>) =
                axes.iter().partition(|axis| node.axis() == Some(axis.index()));
            let whole = self.unary(("fft", first.clone(), is_inverse), move |x| {
                match (&first[..], is_inverse) {
                    ([], _) => x.cast(dtype),
                    (axes, true) => x.ifft(axes),
                    (axes, false) => x.fft(axes),
                }
            });
            Ok(last.iter().fold(whole, |x, axis| x.transform(axis.index(), is_inverse)))
        })
    }

    pub fn rfft(&self, axes: &[Axis]) -> Self {
        self.and_then(|_| {
            let model = self.model()?.rfft(axes);
            let (shape, (last, others)) = (
                model.shape()?,
                axes.split_last().ok_or_else(|| Error::invalid("rfft", "there is no axis"))?,
            );
            let local =
                |x: &Self, axis: usize| x.unary(("rfft", axis), move |x| x.rfft(Axis(axis)));
            let half = self.lanes("rfft", last.index(), &local, &|x| {
                x.transform_vector(false).resized(0, shape[last.index()]).balanced()
            });
            Ok(if others.is_empty() { half } else { half.fft(others, false) })
        })
    }

    /// The signal has length `len` along the last axis given.
    pub fn irfft(&self, axes: &[Axis], len: Option<usize>) -> Self {
        self.and_then(|node| {
            let (last, others) =
                axes.split_last().ok_or_else(|| Error::invalid("irfft", "there is no axis"))?;
            let len = len.unwrap_or(2 * node.len_of("irfft", last.index())?.saturating_sub(1));
            let local = |x: &Self, axis: usize| {
                x.unary(("irfft", axis), move |x| {
                    x.irfft(FftAxes::from(Axis(axis)).lengths(&[len]))
                })
            };
            local(&Self::replicated(Some(self.cluster()), self.model()?), last.index()).node()?;
            // Each term stands for its conjugate too, unless it is its own.
            let vector = |x: &Self| {
                let operands = vec![x.resized(0, len / 2 + 1), x.coordinates(&[len / 2 + 1], 0)];
                let doubled = Self::elementwise("double", operands, move |x| {
                    (x[1].equal(0) | (&x[1] * 2).equal(len)).if_else(x[0].re(), &x[0] * 2)
                });
                doubled.resized(0, len).transform_vector(true).unary("re", DynExpr::re)
            };
            Ok(if others.is_empty() { self.clone() } else { self.fft(others, true) }.lanes(
                "irfft",
                last.index(),
                &local,
                &vector,
            ))
        })
    }
}
