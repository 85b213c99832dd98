//! Arithmetic on small arrays that the host can reach, computed at once. For so few elements that
//! takes less time than it would to defer it. Elementwise results have the bits that a kernel gives.
//!
//! Everything here runs within `guarded`, and gives `None` for what it leaves to the engine.

use crate::data::{Data, Operand};
use crate::operations::{ADD, DIVIDE, MULTIPLY, NEGATIVE, Operation, SUBTRACT};
use crate::queue::lasting;
use std::mem::MaybeUninit;
use usm_ndarray::UsmKind;
use usm_ndarray::dynamic::{DType, DynArray, Value};
use usm_ndarray::num_traits::{AsPrimitive, Float};

/// A pass over so many elements takes about as long as deferring an operation.
const MAX_LEN: usize = 2048;

/// The partial sums of a dot product: enough to hide the latency of an addition.
const LANES: usize = 8;

trait Real: Float + AsPrimitive<f64> {
    const DTYPE: DType;
    fn nearest(x: f64) -> Self;
}

impl Real for f32 {
    const DTYPE: DType = DType::F32;
    fn nearest(x: f64) -> Self {
        x as Self
    }
}

impl Real for f64 {
    const DTYPE: DType = DType::F64;
    fn nearest(x: f64) -> Self {
        x
    }
}

/// The rows and columns of a small array of one or two axes.
fn extents(array: &DynArray) -> Option<[usize; 2]> {
    let [rows, columns] = match *array.shape() {
        [len] => [1, len],
        [rows, columns] => [rows, columns],
        _ => return None,
    };
    (rows * columns <= MAX_LEN).then_some([rows, columns])
}

/// Elements in memory, broadcast to some rows and columns.
#[derive(Clone, Copy)]
struct Strided<T> {
    first: *mut T,
    strides: [isize; 2],
}

impl<T: Real> Strided<T> {
    fn of(array: &DynArray, to: [usize; 2], is_write: bool) -> Option<Self> {
        let (mut strides, axes) = ([0; 2], array.shape().iter().zip(array.strides()));
        if array.dtype() != T::DTYPE || axes.len() > 2 {
            return None;
        }
        for (at, (&len, &stride)) in (0..2).rev().zip(axes.rev()) {
            strides[at] = if len == 1 { 0 } else { (len == to[at]).then_some(stride)? };
        }
        Some(Self { first: array.host_pointer(is_write)?.cast(), strides })
    }

    /// A scalar is kept in `cell`.
    fn of_operand(data: &Data, to: [usize; 2], cell: &mut T) -> Option<Self> {
        *cell = match *data {
            Data::Array(ref array) => return Self::of(array, to, false),
            Data::Weak(Value::Float(x)) => T::nearest(x),
            Data::Weak(Value::Integer(n)) => T::nearest(n as f64),
            Data::Scalar(Value::Float(x), dtype, _) if dtype == T::DTYPE => T::nearest(x),
            _ => return None,
        };
        Some(Self { first: cell, strides: [0; 2] })
    }

    fn at(self, row: usize, column: usize) -> *mut T {
        self.first
            .wrapping_offset(row as isize * self.strides[0] + column as isize * self.strides[1])
    }
}

/// # Safety
/// Both operands are valid for as many rows as `out` has.
#[inline(always)]
unsafe fn map<T: Real>(
    [x, y]: [Strided<T>; 2],
    out: &mut [MaybeUninit<T>],
    columns: usize,
    f: impl Fn(T, T) -> T,
) {
    for (row, out) in out.chunks_exact_mut(columns.max(1)).enumerate() {
        let (a, b) = (x.at(row, 0), y.at(row, 0));
        let mut with_steps = |[m, n]: [isize; 2]| {
            (0..).zip(&mut *out).for_each(|(at, out)| {
                // SAFETY: the caller's promise.
                _ = out.write(unsafe { f(*a.offset(at * m), *b.offset(at * n)) })
            })
        };
        // Each of the common steps gets a vectorised loop.
        match [x.strides[1], y.strides[1]] {
            [1, 1] => with_steps([1, 1]),
            [1, 0] => with_steps([1, 0]),
            [0, 1] => with_steps([0, 1]),
            steps => with_steps(steps),
        }
    }
}

/// Gives `then` the result in row-major order. With no operation, that is the last operand.
fn computed<T: Real, R>(
    operation: Option<&Operation>,
    [x, y]: [&Data; 2],
    to: [usize; 2],
    then: impl FnOnce(&[T]) -> Option<R>,
) -> Option<R> {
    let [first, second] = &mut [T::zero(); 2];
    let both = [Strided::of_operand(x, to, first)?, Strided::of_operand(y, to, second)?];
    let mut buffer = [MaybeUninit::uninit(); MAX_LEN];
    let (out, is) = (&mut buffer[..to[0] * to[1]], |other: &Operation| {
        operation.is_some_and(|it| std::ptr::eq(it, other))
    });
    // SAFETY: the operands broadcast to those rows and columns, and `map` writes all of `out`.
    then(unsafe {
        match operation {
            None => map(both, out, to[1], |_, y| y),
            _ if is(&ADD) => map(both, out, to[1], |x, y| x + y),
            _ if is(&SUBTRACT) => map(both, out, to[1], |x, y| x - y),
            _ if is(&MULTIPLY) => map(both, out, to[1], |x, y| x * y),
            _ if is(&DIVIDE) => map(both, out, to[1], |x, y| x / y),
            _ if is(&NEGATIVE) => map(both, out, to[1], |x, _| -x),
            _ => return None,
        }
        std::slice::from_raw_parts(out.as_ptr().cast(), out.len())
    })
}

/// A new array, as large as the larger operand.
pub fn apply(operation: &Operation, all: &[Operand<'_>]) -> Option<DynArray> {
    fn typed<T: Real>(
        operation: &Operation,
        both: [&Data; 2],
        like: &DynArray,
        kind: UsmKind,
    ) -> Option<DynArray> {
        computed::<T, _>(Some(operation), both, extents(like)?, |result| stored(result, like, kind))
    }
    let ([x @ y] | [x, y]) = all else { return None };
    let (like, kind) = match (&**x, &**y) {
        (Data::Array(x), Data::Array(y)) if x.queue() == y.queue() => {
            let is_smaller = (x.shape().len(), x.shape()) < (y.shape().len(), y.shape());
            (if is_smaller { y } else { x }, x.kind().coerce(y.kind()))
        }
        (Data::Array(_), Data::Array(_)) => return None,
        (Data::Array(array), _) | (_, Data::Array(array)) => (array, array.kind()),
        _ => return None,
    };
    match (like.strides(), like.dtype()) {
        // The engine keeps a column-major order.
        ([rows, columns], _) if rows.abs() < columns.abs() => None,
        (_, DType::F32) => typed::<f32>(operation, [x, y], like, kind),
        _ => typed::<f64>(operation, [x, y], like, kind),
    }
}

/// The elements of a vector of floats at a vector of indices, if all are in range.
pub fn take(array: &DynArray, indices: &DynArray) -> Option<DynArray> {
    fn typed<T: Real, I: AsPrimitive<i64>>(x: &DynArray, indices: &DynArray) -> Option<DynArray> {
        let (&[len], &[count @ 0..=MAX_LEN]) = (x.shape(), indices.shape()) else { return None };
        let from = Strided::<T>::of(x, [1, len], false)?;
        let (first, step) = (indices.host_pointer(false)?.cast::<I>(), indices.strides()[0]);
        let mut taken = Vec::with_capacity(count);
        for at in 0..count as isize {
            // SAFETY: each pointer is to an element of its vector.
            let index = usize::try_from(unsafe { *first.offset(at * step) }.as_()).ok();
            // SAFETY: as above.
            taken.push(unsafe { *from.at(0, index.filter(|&index| index < len)?) });
        }
        stored(&taken, indices, x.kind().coerce(indices.kind()))
    }
    match (array.dtype(), indices.dtype()) {
        (DType::F32, DType::I64) => typed::<f32, i64>(array, indices),
        (DType::F32, DType::I32) => typed::<f32, i32>(array, indices),
        (DType::F32, DType::U32) => typed::<f32, u32>(array, indices),
        (DType::F64, DType::I64) => typed::<f64, i64>(array, indices),
        (DType::F64, DType::I32) => typed::<f64, i32>(array, indices),
        (DType::F64, DType::U32) => typed::<f64, u32>(array, indices),
        _ => None,
    }
}

/// A new array with the shape and the queue of another.
fn stored<T: Real>(elements: &[T], like: &DynArray, kind: UsmKind) -> Option<DynArray> {
    // SAFETY: floats have no padding.
    let bytes =
        unsafe { std::slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) };
    DynArray::from_bytes(bytes, like.shape(), T::DTYPE, (like.queue(), kind)).ok()
}

/// Writes the result to an array, as if every read came first.
pub fn apply_into(
    operation: Option<&Operation>,
    both: [&Data; 2],
    target: &DynArray,
) -> Option<()> {
    fn typed<T: Real>(
        operation: Option<&Operation>,
        both: [&Data; 2],
        target: &DynArray,
    ) -> Option<()> {
        let to = extents(target)?;
        let out = Strided::<T>::of(target, to, true)?;
        computed::<T, _>(operation, both, to, |elements| {
            for (row, elements) in elements.chunks_exact(to[1].max(1)).enumerate() {
                // SAFETY: they are elements of the target, which nothing else uses.
                unsafe {
                    match out.strides[1] {
                        1 => out
                            .at(row, 0)
                            .copy_from_nonoverlapping(elements.as_ptr(), elements.len()),
                        _ => elements
                            .iter()
                            .enumerate()
                            .for_each(|(column, &x)| *out.at(row, column) = x),
                    }
                }
            }
            Some(())
        })
    }
    let suits = |data: &&Data| match data {
        Data::Array(array) => {
            array.queue() == target.queue() && array.shape().len() <= target.shape().len()
        }
        _ => true,
    };
    // Two Python numbers would be computed in another type.
    if !both.iter().all(suits)
        || operation.is_some() && both.iter().all(|data| matches!(data, Data::Weak(_)))
    {
        return None;
    }
    if target.dtype() == DType::F32 {
        typed::<f32>(operation, both, target)
    } else {
        typed::<f64>(operation, both, target)
    }
}

/// The dot product of two vectors. One that overflows is left to the engine, which takes more care.
pub fn dot(all: &[Operand<'_>]) -> Option<Data> {
    fn typed<T: Real>(x: &DynArray, y: &DynArray, len: usize) -> Option<f64> {
        let [x, y] = [Strided::<T>::of(x, [1, len], false)?, Strided::of(y, [1, len], false)?];
        let (mut sums, whole) = ([T::zero(); LANES], len / LANES * LANES);
        let mut with_steps = |[m, n]: [isize; 2]| {
            // SAFETY: both vectors have an element there.
            let term = |at: usize| unsafe {
                *x.first.offset(at as isize * m) * *y.first.offset(at as isize * n)
            };
            for start in (0..whole).step_by(LANES) {
                (0..LANES).for_each(|lane| sums[lane] = sums[lane] + term(start + lane));
            }
            (whole..len).map(term).chain(sums).fold(T::zero(), |sum, x| sum + x)
        };
        let steps = [x.strides[1], y.strides[1]];
        Some(if steps == [1, 1] { with_steps([1, 1]) } else { with_steps(steps) }.as_())
            .filter(|sum| sum.is_finite())
    }
    let (Data::Array(x), Data::Array(y)) = (&*all[0], &*all[1]) else { return None };
    let &[len @ 0..=MAX_LEN] = x.shape() else { return None };
    if y.shape() != [len] || x.queue() != y.queue() {
        return None;
    }
    let sum =
        if x.dtype() == DType::F32 { typed::<f32>(x, y, len) } else { typed::<f64>(x, y, len) }?;
    Some(Data::Scalar(Value::Float(sum), x.dtype(), Some(lasting(x.queue()))))
}

/// The bytes of one element, if the index is in range.
fn element(array: &DynArray, index: &[isize], is_write: bool) -> Option<*mut u8> {
    let mut offset = 0;
    for ((&index, &len), stride) in index.iter().zip(array.shape()).zip(array.strides()) {
        let at = if index < 0 { index + len as isize } else { index };
        offset += ((at as usize) < len).then(|| at * stride)?;
    }
    Some(array.host_pointer(is_write)?.wrapping_offset(offset * array.dtype().size() as isize))
}

/// One element. There is an index for each axis.
pub fn get(array: &DynArray, index: &[isize]) -> Option<Value> {
    let (at, dtype) = (element(array, index, false)?, array.dtype());
    // SAFETY: it is an element of the array, and so aligned.
    Some(unsafe {
        match dtype {
            DType::F64 => Value::Float(*at.cast()),
            DType::I64 => Value::Integer((*at.cast::<i64>()).into()),
            _ => Value::from_bytes(std::slice::from_raw_parts(at, dtype.size()), dtype),
        }
    })
}

/// Sets one element to a value of its type. There is an index for each axis.
pub fn set(array: &DynArray, index: &[isize], value: Value) -> Option<()> {
    let at = element(array, index, true)?;
    // SAFETY: it is an element of the array, and so aligned, and nothing else uses it.
    unsafe {
        match (value, array.dtype().size()) {
            (Value::Float(x), 8) => *at.cast() = x,
            (Value::Float(x), 4) => *at.cast() = x as f32,
            (Value::Integer(n), 8) => *at.cast() = n as u64,
            (Value::Integer(n), 4) => *at.cast() = n as u32,
            _ => return None,
        }
    }
    Some(())
}
