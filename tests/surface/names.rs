//! `docs/numpy.md` has a row for every name of dpctl.tensor, and all that it offers compiles.

use usm_ndarray::ndarray::{Array2, MeshIndex, Order};
use usm_ndarray::{DlpackTensor, Error, Result, half::f16, num_complex::Complex, prelude::*};
use usm_ndarray::{concatenate, indices, meshgrid, stack};

/// `dpnp.tensor.__all__`, of dpnp 0.20.
const NAMES: &str = include_str!("dpctl_names.txt");

/// Compiles each expression with these variables, and keeps its text.
macro_rules! offered {
    ({$($variable:pat_param = $type:ty),*} $($code:expr,)*) => {
        const OFFERED: &[&str] = &[$(stringify!($code)),*];

        #[allow(dead_code, clippy::eq_op, reason = "it only has to compile")]
        fn compile(($($variable),*): ($($type),*)) -> Result<()> {
            $(_ = $code;)*
            Ok(())
        }
    };
}

offered! {
    {
        x = &UsmRef<f32, Ix2>, y = &UsmRef<f32, Ix2>, mut a = UsmArray<f32, Ix2>, axis = Axis,
        v = &UsmRef<f32, Ix1>, z = &UsmRef<Complex<f32>, Ix2>, mask = &UsmRef<bool, Ix2>,
        at = &UsmRef<i64, Ix1>, each = &UsmRef<i64, Ix2>, host = &Array2<f32>, queue = &Queue,
        error = Error, tensor = DlpackTensor
    }
    UsmArray::<f32, Ix2>::zeros((2, 3), queue), Queue::from_filter("gpu"), x.queue().device(),
    x.cast::<f16>(), x.cast::<Complex<f32>>(), x.cast::<Complex<f64>>(), x.cast::<i32>(),
    f32::EPSILON, i32::MAX, std::f32::consts::E, std::f32::consts::PI, f32::INFINITY, f32::NAN,
    Device::all(), queue.device().has_f64(), x.queue(), matches!(error, Error::MixedQueues { .. }),
    x.kind().coerce(y.kind()), "shared".parse::<UsmKind>(), UsmArray::from_ndarray(host, queue),
    x.copy_to(queue), x.to_ndarray(), x.as_ndarray(), x.to_owned(), x.as_standard_layout(),
    UsmArray::<f32, Ix2>::from_dlpack(tensor, queue), x.dlpack_device(), format!("{a}"),
    format!("{a:?}"), format!("{a:8.3}"), UsmArray::<f32, _>::zeros(3, queue),
    UsmArray::<f32, _>::ones(3, queue), UsmArray::from_elem(3, 7, queue), UsmArray::zeros_like(x),
    UsmArray::ones_like(x), UsmArray::from_elem_like(x, 7.0), UsmArray::range(0, 9, 2, queue),
    indices((2, 3), axis, queue), UsmArray::linspace(0f32, 1.0, 5, queue),
    UsmArray::<f32, _>::eye(3, queue), UsmArray::<f32, _>::eye_with_offset((3, 4), 1, queue),
    meshgrid([v, v], MeshIndex::XY), x.tril(0), x.triu(0), x + y, x - y, x * y, x / y, -x,
    x.expr(), x.floor_divide(y), x.remainder(y), x.pow(y), x.pow2(), x.recip(), each & each,
    each | each, each ^ each, !each, each << 2, each >> 2, mask & mask, mask | mask, mask ^ mask,
    !mask, x.equal(y), x.not_equal(y), x.less(y), x.less_equal(y), x.greater(y), x.greater_equal(y),
    x.maximum(y), x.minimum(y), x.clamp(0.0, y), mask.if_else(x, 0.0), x.abs(), z.magnitude(),
    x.sign(), x.is_sign_negative(), x.copysign(y), x.floor(), x.ceil(), x.trunc(),
    x.round_ties_even(), x.sqrt(), x.rsqrt(), x.cbrt(), x.exp(), x.exp2(), x.exp_m1(), x.ln(),
    x.log2(), x.log10(), x.ln_1p(), x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(),
    x.sinh(), x.cosh(), x.tanh(), x.asinh(), x.acosh(), x.atanh(), x.atan2(y), x.hypot(y),
    x.logaddexp(y), x.nextafter(y), x.is_nan(), x.is_infinite(), x.is_finite(), z.re(), z.im(),
    z.view().split_complex(), z.conj(), z.angle(), z.proj(), x.sum(), x.sum_axis(axis),
    x.sum_keep([Axis(0), Axis(1)]), x.product(), x.min(), x.max(), x.argmin(), x.argmax(), x.mean(),
    x.var(0.0), x.std(1.0), x.all(), x.any(), x.count_nonzero(), x.logsumexp(), x.norm(),
    x.all_close(y, 1e-5, 1e-8), x.cumsum(axis), x.cumprod(axis), x.cumulative_logsumexp(axis),
    x.diff(1, axis), x.sort(axis), x.argsort(axis), x.sort_descending(axis),
    x.argsort_descending(axis), x.top_k(2, axis), x.bottom_k(2, axis), v.searchsorted(x),
    v.searchsorted_right(x), x.unique_values(), x.unique_counts(), x.unique_inverse(),
    x.unique_all(), x.isin(y), x.select(axis, at), x.take_along_axis(axis, each),
    a.put(axis, at, y), a.put_along_axis(axis, each, y), x.extract(mask), a.place(mask, v),
    x.nonzero(), x.slice(s![.., NewAxis, ..]), x.view().insert_axis(axis), x.view().squeeze(),
    x.view().remove_axis(axis), x.to_shape(6), x.to_shape(((3, 2), Order::F)), x.flatten(),
    x.broadcast((4, 2, 3)), x.view().permuted_axes([1, 0]), x.view().moveaxis(Axis(0), Axis(1)),
    a.swap_axes(0, 1), x.t(), a.invert_axis(axis), x.slice(s![..;-1, ..]), x.axis_iter(axis),
    concatenate(axis, [x, y]), stack(axis, [x, y]), x.roll(axis, -1), x.tile((2, 1)),
    x.repeat(axis, 2), x.repeat_each(axis, at), x.dot(y), x.vecdot(y),
    x.tensordot(y, &[(Axis(1), Axis(0))]),
}

/// The code in one column of the tables, without its spaces.
fn column(number: usize) -> Vec<String> {
    let rows = include_str!("../../docs/numpy.md").lines().filter(|row| row.starts_with("| `"));
    let cells = rows.map(|row| row.split(" | ").nth(number).unwrap());
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(squeezed).collect()
}

fn squeezed(code: &str) -> String {
    code.replace([' ', '\n', '\\'], "")
}

#[test]
fn each_name_of_dpctl_tensor_has_one_row() {
    let (mut listed, mut names) = (column(0), NAMES.split_whitespace().collect::<Vec<_>>());
    listed.sort();
    names.sort_unstable();
    assert_eq!(names.len(), 189);
    assert_eq!(listed, names);
}

#[test]
fn all_that_the_tables_offer_compiles() {
    let (listed, offered) =
        (column(1), OFFERED.iter().map(|code| squeezed(code)).collect::<Vec<_>>());
    assert!(offered.iter().all(|code| listed.contains(code)));
    for code in listed {
        assert!(offered.contains(&code), "`{code}` is not known to compile");
    }
}
