//! Writing into a dynamic array. Values are converted to its type as `cast` converts them.

use super::batch;
use super::dtype::Family;
use super::{DynArray, DynExpr};
use crate::algorithms::compaction;
use crate::algorithms::scatter::Updates;
use crate::algorithms::selection::as_indices;
#[cfg(doc)]
use crate::array::UsmRef;
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::plan::{self, Target};
use ndarray::Axis;

macro_rules! scatters {
    ($($(#[$doc:meta])* $name:ident $family:ident $updates:ident |$it:ident| $finish:expr;)*) => { $(
        $(#[$doc])*
        ///
        #[doc = concat!("See [`UsmRef::", stringify!($name), "`] for an example.")]
        ///
        /// # Errors
        /// The same as that method's, and those of [`assign`](Self::assign).
        pub fn $name(&self, axis: Axis, indices: impl Into<DynExpr>, values: impl Into<DynExpr>) -> Result<()> {
            let (op, dtype) = (stringify!($name), self.dtype);
            if Family::$family.admit(dtype, dtype) != Some(dtype) {
                return Err(Error::wrong_type(op, dtype));
            }
            let operands = [as_indices(&indices.into().graph()), self.values(op, values)];
            self.write(op, |target| {
                Updates::$updates(op, target, axis.index(), apart(op, target, operands)?).and_then(|$it| $finish)
            })
        }
    )* };
}

impl DynArray {
    /// Computes `value`, broadcast to this shape, into this array, as if every read came first.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// a.slice(s![..1])?.assign(a.slice(s![1..])? * 10)?;
    /// assert_eq!(a.to_string(), "[20, 2]");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if it is not [writable](Self::is_writable), or an integer is out
    /// of its type's range. Otherwise those of [`UsmRef::assign`] and of [`DynExpr::eval`].
    pub fn assign(&self, value: impl Into<DynExpr>) -> Result<()> {
        let value = self.values("assign", value);
        value.broadcast("assign", self.shape()).node()?;
        self.write("assign", |target| plan::assign("assign", target, &value))
    }

    /// As [`assign`](Self::assign), but the write is made at the next use of any dynamic array.
    ///
    /// Nothing but time shows the difference. If `value` reads a deferred array that has been dropped
    /// by then, that is computed straight into this one.
    ///
    /// ```
    /// # use usm_ndarray::{dynamic::*, prelude::*};
    /// # let queue = Queue::new()?;
    /// let a = DynArray::from(UsmArray::from_slice(&[1, 2], &queue)?);
    /// let sum = (&a + &a).defer()?;
    /// a.defer_assign(&sum)?;
    /// drop(sum);
    /// assert_eq!(a.to_string(), "[2, 4]"); // one kernel
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`assign`](Self::assign). A [device error](Error#device-errors) may come only when
    /// this array is next used, and leaves it unchanged.
    pub fn defer_assign(&self, value: impl Into<DynExpr>) -> Result<()> {
        let (op, value) = ("assign", self.values("assign", value));
        self.expect_writable(op)?;
        if let Some((other, _)) = value.node()?.space().filter(|(other, _)| *other != self.queue())
        {
            return Err(Error::mixed_queues(op, self.queue(), other));
        }
        // SAFETY: a writable layout reaches no element twice.
        unsafe { batch::lock().defer_write(self.part(), value.broadcast(op, self.shape())) }
    }

    scatters! {
        /// Writes the slices at some positions along an axis.
        put Element of_slices |updates| updates.put();
        /// The reverse of `take_along_axis`.
        put_along_axis Element along_axis |updates| updates.put();
        /// Adds each value at its position along an axis.
        scatter_add Numeric of_slices |updates| updates.add();
        /// Keeps the least of each element and its values.
        scatter_min Ordered of_slices |updates| updates.extreme(true);
        /// Keeps the greatest of each element and its values.
        scatter_max Ordered of_slices |updates| updates.extreme(false);
    }

    /// Writes a scalar, or successive values, where a mask is true. See [`UsmRef::place`] for an
    /// example.
    ///
    /// # Errors
    /// The same as that method's, and those of [`assign`](Self::assign).
    pub fn place(&self, mask: impl Into<DynExpr>, values: impl Into<DynExpr>) -> Result<()> {
        let (mask, values) = (mask.into().mask("place"), self.values("place", values));
        self.write("place", |target| compaction::place(target, &mask, &values))
    }

    fn values(&self, op: &'static str, values: impl Into<DynExpr>) -> Graph {
        values.into().converted(op, &Ok(self.dtype))
    }

    fn expect_writable(&self, op: &'static str) -> Result<()> {
        if self.is_writable { Ok(()) } else { Err(Error::invalid(op, "the array is read-only")) }
    }

    pub(super) fn write(
        &self,
        op: &'static str,
        f: impl FnOnce(Target<'_>) -> Result<()>,
    ) -> Result<()> {
        self.expect_writable(op)?;
        let batch = batch::lock();
        batch.prepare_write(&self.storage, None)?;
        // SAFETY: a writable layout reaches no element twice, and the write has been prepared.
        unsafe { batch::write(self.part(), self.layout.len() > 1, f) }
    }
}

/// The same operands, of which those that read the target's memory are computed first.
fn apart(op: &'static str, target: Target<'_>, [first, second]: [Graph; 2]) -> Result<[Graph; 2]> {
    let apart = |x: Graph| match plan::reads(x.node()?, target.array().span()) {
        true => plan::evaluate_one(&x.copy(op, None), None).map(Graph::from),
        false => Ok(x),
    };
    Ok([apart(first)?, apart(second)?])
}
