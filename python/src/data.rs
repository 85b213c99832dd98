//! What an operand can be, and NumPy's rules for their common type.

use crate::dtype::{self, Kind};
use crate::interpreter::{Outcome, raise};
use crate::queue::{default_queue, lasting};
use crate::scalars;
use pyo3::Python;
use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use usm_ndarray::dynamic::{DType, DynArray, DynExpr, Value, compute_deferred};
use usm_ndarray::{Backend, Queue};

/// The most selections that are not compacted. Each may hold an array as large as its source.
const MAX_SELECTIONS: usize = 6;

#[derive(Clone)]
pub enum Data {
    /// A Python number, which takes its type from the other operands.
    Weak(Value),
    /// One element whose value the host knows. It goes with arrays on any device. NumPy's have no queue.
    Scalar(Value, DType, Option<&'static Queue>),
    Array(DynArray),
    /// `x[mask]`, whose length nothing has asked for yet.
    Selection(Arc<Mutex<Selection>>),
}

pub type Operand<'a> = Cow<'a, Data>;

#[derive(Clone)]
pub struct Selection {
    /// As large as the mask while there is one, and then just what it selects.
    pub values: DynArray,
    pub mask: Option<DynArray>,
    /// How many operations the values have been through, at every position.
    pub operations: usize,
}

/// No lock here is held while anything can fail, or wait.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From the oldest on.
static SELECTIONS: Mutex<VecDeque<Weak<Mutex<Selection>>>> = Mutex::new(VecDeque::new());

/// Compacts the oldest selections, until so many are left.
pub fn resolve_selections(kept: usize) -> Outcome<()> {
    loop {
        let mut all = locked(&SELECTIONS);
        all.retain(|selection| selection.strong_count() > 0);
        if all.len() <= kept {
            return Ok(());
        }
        let oldest = all.pop_front().and_then(|selection| selection.upgrade());
        drop(all);
        oldest.map(|selection| Data::Selection(selection).array()).transpose()?;
    }
}

/// Whether the host can read an element in less time than it takes to defer that.
pub fn is_host(queue: &Queue) -> bool {
    queue.device().backend() == Backend::Native
}

/// A Python number as an element, unless NumPy would refuse it.
pub fn convert(value: Value, dtype: DType) -> Outcome<Value> {
    let whole = match (value, Kind::of(dtype)) {
        (Value::Float(_), _) if dtype == DType::F64 => return Ok(value),
        (Value::Integer(_), _) if scalars::cast(value, dtype) == Some(value) => return Ok(value),
        (Value::Complex(_), Kind::Unsigned | Kind::Signed | Kind::Float) => {
            raise!(PyTypeError, "cannot convert a complex number to {}", dtype::name(dtype))
        }
        (Value::Float(x), Kind::Unsigned | Kind::Signed) if x.is_nan() => {
            raise!(PyValueError, "cannot convert NaN to an integer")
        }
        (Value::Float(x), Kind::Unsigned | Kind::Signed) => Value::Integer(x as i128),
        _ => value,
    };
    match (whole.cast(dtype), value) {
        (Ok(element), _) => Ok(element),
        (_, Value::Integer(n)) => raise!(
            PyOverflowError,
            "Python integer {n} is out of bounds for {}",
            dtype::name(dtype)
        ),
        _ => raise!(PyOverflowError, "the float is out of bounds for {}", dtype::name(dtype)),
    }
}

impl Data {
    pub fn selection(values: DynArray, mask: DynArray, operations: usize) -> Outcome<Self> {
        resolve_selections(MAX_SELECTIONS - 1)?;
        let selection = Arc::new(Mutex::new(Selection { values, mask: Some(mask), operations }));
        locked(&SELECTIONS).push_back(Arc::downgrade(&selection));
        Ok(Self::Selection(selection))
    }

    /// Its values, its mask and its count of operations, if it is a selection that is not compacted.
    pub fn as_selection(&self) -> Option<(DynArray, DynArray, usize)> {
        let Self::Selection(selection) = self else { return None };
        let Selection { values, mask, operations } = locked(selection).clone();
        Some((values, mask?, operations))
    }

    pub fn value(&self) -> Option<Value> {
        match *self {
            Self::Weak(value) | Self::Scalar(value, ..) => Some(value),
            _ => None,
        }
    }

    pub fn dtype(&self) -> DType {
        match self {
            Self::Weak(value) => Kind::of_value(*value).default(None),
            Self::Scalar(_, dtype, _) => *dtype,
            Self::Array(array) => array.dtype(),
            Self::Selection(selection) => locked(selection).values.dtype(),
        }
    }

    pub fn ndim(&self) -> usize {
        match self {
            Self::Array(array) => array.shape().len(),
            Self::Selection(_) => 1,
            _ => 0,
        }
    }

    pub fn queue(&self) -> Option<&'static Queue> {
        match self {
            Self::Weak(_) => None,
            Self::Scalar(.., queue) => *queue,
            Self::Array(array) => Some(lasting(array.queue())),
            Self::Selection(selection) => Some(lasting(locked(selection).values.queue())),
        }
    }

    /// The queue of the first array among some operands, else of the first scalar that has one.
    pub fn queue_among(all: &[Operand<'_>]) -> Option<&'static Queue> {
        let first_array = all.iter().find(|data| data.value().is_none());
        first_array.into_iter().chain(all).find_map(|data| data.queue())
    }

    /// [`Self::queue_among`], or else the default device's.
    pub fn queue_for(all: &[Operand<'_>]) -> Outcome<&'static Queue> {
        Self::queue_among(all).map_or_else(|| Ok(Python::attach(default_queue)?), Ok)
    }

    /// Its elements as an array. A selection is compacted.
    pub fn array(&self) -> Outcome<DynArray> {
        Ok(match self {
            Self::Array(array) => array.clone(),
            Self::Weak(value) | Self::Scalar(value, ..) => {
                let own = [Cow::Borrowed(self)];
                let queue = Self::queue_for(&own)?;
                DynExpr::full(&[], *value, Self::common_type(&own, Some(queue)), queue).defer()?
            }
            Self::Selection(selection) => {
                let Selection { values, mask, .. } = locked(selection).clone();
                let Some(mask) = mask else { return Ok(values) };
                compute_deferred()?;
                let (values, mask) = (values.expr(), mask.expr());
                let values = Python::attach(|py| py.detach(|| values.extract(mask)))?;
                let new = Selection { values: values.clone(), mask: None, operations: 0 };
                let _old = std::mem::replace(&mut *locked(selection), new);
                values
            }
        })
    }

    /// As an operand of the engine, for which a Python number is weak too.
    pub fn expr(&self) -> Outcome<DynExpr> {
        Ok(match self {
            Self::Weak(value) => DynExpr::from(*value),
            Self::Scalar(value, dtype, _) => DynExpr::from(*value).cast(*dtype),
            Self::Array(array) => array.expr(),
            Self::Selection(_) => self.array()?.expr(),
        })
    }

    /// Converted to a type. A Python number must fit in it.
    pub fn expr_as(&self, dtype: DType) -> Outcome<DynExpr> {
        match *self {
            Self::Weak(value) => Ok(DynExpr::from(convert(value, dtype)?).cast(dtype)),
            _ if self.dtype() == dtype => self.expr(),
            _ => Ok(self.expr()?.cast(dtype)),
        }
    }

    /// NumPy's `result_type`.
    pub fn common_type(all: &[Operand<'_>], queue: Option<&Queue>) -> DType {
        let (mut strong, mut weak) = (DType::Bool, Kind::Bool);
        for data in all {
            match **data {
                Self::Weak(value) => weak = weak.max(Kind::of_value(value)),
                _ if strong == DType::Bool => strong = data.dtype(),
                _ => strong = strong.promote(data.dtype()),
            }
        }
        match (Kind::of(strong), weak) {
            (own, weak) if own >= weak => strong,
            (Kind::Float, _) => strong.promote(DType::ComplexF32),
            _ => weak.default(queue),
        }
    }
}
