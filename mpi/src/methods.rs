//! The methods that build expressions. Each is written once, for expressions and for arrays.

use crate::error::Error;
use crate::graph::Graph;
use crate::types::{DistArray, DistExpr, DistOperand, Sealed, erased};
use usm_ndarray::dynamic::{DType, DynExpr};
use usm_ndarray::ndarray::{
    Axis, DimMax, Dimension, IntoDimension, Ix0, RemoveAxis, Slice, SliceArg,
};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::{
    Axes, DotDim, Element, Expr, Field, Float, Inexact, Max, Numeric, Ordered, RemoveAxes,
};

/// In each, the first argument is the receiver's graph, and the body gives the result's.
macro_rules! methods {
    ($(
        $(#[$meta:meta])*
        fn $name:ident[$($generic:tt)*]($this:ident $(, $arg:ident: $type:ty)*) -> ($element:ty, $rank:ty) where [$($bound:tt)*] $body:block
    )*) => {
        impl<'a, T: Element, D: Dimension> DistExpr<'a, T, D> {
            $(
                $(#[$meta])*
                pub fn $name<$($generic)*>(&self $(, $arg: $type)*) -> DistExpr<'a, $element, $rank> where $($bound)* {
                    let $this = &self.graph;
                    DistExpr::new($body)
                }
            )*
        }

        impl<T: Element, D: Dimension> DistArray<T, D> {
            $(
                $(#[$meta])*
                pub fn $name<'a, $($generic)*>(&'a self $(, $arg: $type)*) -> DistExpr<'a, $element, $rank> where $($bound)* {
                    let $this = &Sealed::<T>::into_graph(self);
                    DistExpr::new($body)
                }
            )*
        }
    };
}

macro_rules! same_as {
    ($name:ident) => {
        concat!("As [`Expr::", stringify!($name), "`].")
    };
}

macro_rules! unary {
    ($($($name:ident)* -> $element:ty, [$($bound:tt)*];)*) => {
        $(unary!(@row $element, [$($bound)*] $($name)*);)*
    };
    (@row $element:ty, $bounds:tt $($name:ident)*) => {
        $(unary!(@one $element, $bounds $name);)*
    };
    (@one $element:ty, [$($bound:tt)*] $name:ident) => {
        methods! {
            #[doc = same_as!($name)]
            fn $name[](x) -> ($element, D) where [T: $($bound)*] { x.unary(stringify!($name), DynExpr::$name) }
        }
    };
}

unary! {
    abs signum floor ceil trunc -> T, [Numeric + Ordered];
    conj sign pow2 round_ties_even -> T, [Numeric];
    sqrt exp exp2 exp_m1 ln ln_1p log2 log10 recip sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh -> T, [Inexact];
    round rsqrt cbrt erf erfc erfinv lgamma digamma to_degrees to_radians -> T, [Float];
    bessel_j0 bessel_j1 bessel_y0 bessel_y1 bessel_i0 bessel_i1 bessel_k0 bessel_k1 -> T, [Float];
    magnitude angle re im -> T::Real, [Inexact];
    is_nan is_infinite is_finite -> bool, [Inexact];
    is_sign_negative -> bool, [Float];
}

macro_rules! binary {
    ($($($name:ident)* -> $element:ty, $bounds:tt;)*) => {
        $($(binary!(@one $element, $bounds $name);)*)*
    };
    (@one $element:ty, [$($bound:tt)*] $name:ident) => {
        methods! {
            #[doc = same_as!($name)]
            fn $name[R: DistOperand<'a, T>](x, other: R) -> ($element, Max<D, R::Dim>) where [D: DimMax<R::Dim>, $($bound)*] {
                Graph::elementwise(stringify!($name), vec![x.clone(), other.into_graph()], |x| x[0].$name(&x[1]))
            }
        }
    };
}

binary! {
    floor_divide remainder -> T, [T: Numeric + Ordered];
    pow -> T, [T: Numeric];
    powf -> T, [T: Inexact];
    atan2 hypot copysign logaddexp nextafter -> T, [T: Float];
    maximum minimum -> T, [T: Ordered];
    equal not_equal -> bool, [];
    less less_equal greater greater_equal -> bool, [T: Ordered];
    with_im -> Complex<T>, [Complex<T>: Element];
}

/// The three forms of each reduction, from the one that keeps its axes.
macro_rules! reductions {
    ($($all:ident $some:ident $keep:ident($($arg:ident: $type:ty)?) -> $element:ty, [$($bound:tt)*] |$x:ident, $axes:ident| $kept:expr;)*) => {
        methods! { $(
            #[doc = same_as!($all)]
            fn $all[]($x $(, $arg: $type)?) -> ($element, Ix0) where [T: $($bound)*] {
                $x.and_then(|node| {
                    let $axes = &Vec::from_iter((0..node.shape.len()).map(Axis));
                    Ok($kept.without($axes))
                })
            }

            #[doc = same_as!($some)]
            fn $some[A: RemoveAxes]($x, axes: A $(, $arg: $type)?) -> ($element, A::Output<D>) where [T: $($bound)*, D: RemoveAxis] {
                let $axes = axes.to_slice();
                $kept.without($axes)
            }

            #[doc = same_as!($keep)]
            fn $keep[]($x, axes: impl Axes $(, $arg: $type)?) -> ($element, D) where [T: $($bound)*] {
                let $axes = axes.to_slice();
                $kept
            }
        )* }
    };
}

fn to_f64(x: impl Float) -> f64 {
    x.to_f64().expect("every float has one")
}

reductions! {
    sum sum_axis sum_keep() -> T::Total, [Numeric] |x, axes| x.sum(axes);
    product product_axis product_keep() -> T::Total, [Numeric] |x, axes| x.reduce("product", axes, [|x, axes| x.product_keep(axes); 2]);
    min min_axis min_keep() -> T, [Ordered] |x, axes| x.extreme(axes, true);
    max max_axis max_keep() -> T, [Ordered] |x, axes| x.extreme(axes, false);
    argmin argmin_axis argmin_keep() -> i64, [Ordered] |x, axes| x.position(axes, true);
    argmax argmax_axis argmax_keep() -> i64, [Ordered] |x, axes| x.position(axes, false);
    all all_axis all_keep() -> bool, [Element] |x, axes| x.reduce("all", axes, [|x, axes| x.all_keep(axes); 2]);
    any any_axis any_keep() -> bool, [Element] |x, axes| x.reduce("any", axes, [|x, axes| x.any_keep(axes); 2]);
    count_nonzero count_nonzero_axis count_nonzero_keep() -> i64, [Element]
        |x, axes| x.reduce("count_nonzero", axes, [|x, axes| x.count_nonzero_keep(axes), |x, axes| x.sum_keep(axes)]);
    mean mean_axis mean_keep() -> T, [Inexact] |x, axes| x.mean(axes);
    var var_axis var_keep(ddof: T) -> T, [Float] |x, axes| x.var(axes, to_f64(ddof));
    std std_axis std_keep(ddof: T) -> T, [Float] |x, axes| x.var(axes, to_f64(ddof)).unary("sqrt", DynExpr::sqrt);
    norm norm_axis norm_keep() -> T::Real, [Inexact] |x, axes| x.reduce("norm", axes, [|x, axes| x.norm_keep(axes); 2]);
    logsumexp logsumexp_axis logsumexp_keep() -> T, [Float] |x, axes| x.reduce("logsumexp", axes, [|x, axes| x.logsumexp_keep(axes); 2]);
}

methods! {
    /// As [`Expr::cast`].
    fn cast[U: Element](x) -> (U, D) where [] { x.cast(DType::of::<U>()) }

    /// As [`Expr::powi`].
    fn powi[](x, n: i32) -> (T, D) where [T: Numeric] { x.unary(("powi", n), move |x| x.powi(n)) }

    /// As [`Expr::clamp`].
    fn clamp[A: DistOperand<'a, T>, B: DistOperand<'a, T>](x, min: A, max: B) -> (T, Max<Max<D, A::Dim>, B::Dim>)
    where [T: Ordered, D: DimMax<A::Dim>, Max<D, A::Dim>: DimMax<B::Dim>] {
        Graph::elementwise("clamp", vec![x.clone(), min.into_graph(), max.into_graph()], |x| x[0].clamp(&x[1], &x[2]))
    }

    /// As [`Expr::mul_add`].
    fn mul_add[A: DistOperand<'a, T>, B: DistOperand<'a, T>](x, a: A, b: B) -> (T, Max<Max<D, A::Dim>, B::Dim>)
    where [T: Numeric, D: DimMax<A::Dim>, Max<D, A::Dim>: DimMax<B::Dim>] {
        Graph::elementwise("mul_add", vec![x.clone(), a.into_graph(), b.into_graph()], |x| x[0].mul_add(&x[1], &x[2]))
    }

    /// As [`Expr::cumsum`].
    fn cumsum[](x, axis: Axis) -> (T::Total, D) where [T: Numeric] { x.scan("cumsum", axis.index(), DynExpr::cumsum, |x, y| x + y) }

    /// As [`Expr::cumprod`].
    fn cumprod[](x, axis: Axis) -> (T::Total, D) where [T: Numeric] { x.scan("cumprod", axis.index(), DynExpr::cumprod, |x, y| x * y) }

    /// As [`Expr::cummin`].
    fn cummin[](x, axis: Axis) -> (T, D) where [T: Ordered] { x.scan("cummin", axis.index(), DynExpr::cummin, |x, y| x.minimum(y)) }

    /// As [`Expr::cummax`].
    fn cummax[](x, axis: Axis) -> (T, D) where [T: Ordered] { x.scan("cummax", axis.index(), DynExpr::cummax, |x, y| x.maximum(y)) }

    /// As [`Expr::diff`].
    fn diff[](x, n: usize, axis: Axis) -> (T, D) where [T: Numeric] {
        x.and_then(|node| {
            let once = |x: Graph, _| {
                let parts = [Slice::from(1..), Slice::from(..-1)].map(|part| x.slice_axis(axis.index(), part));
                Graph::elementwise("sub", parts.into(), |x| &x[0] - &x[1])
            };
            Ok((0..n.min(node.len_of("diff", axis.index())?)).fold(x.clone(), once))
        })
    }

    /// As [`Expr::sort`]. Along the split axis of a matrix, the result may be split along another.
    fn sort[](x, axis: Axis) -> (T, D) where [T: Ordered] { x.sort(axis.index()) }

    /// As [`Expr::dot`], for vectors and matrices. A stack takes only a right operand that is not split.
    fn dot[R: DistOperand<'a, T>](x, other: R) -> (T, <D as DotDim<R::Dim>>::Output) where [T: Numeric, D: DotDim<R::Dim>] {
        x.dot(&other.into_graph())
    }

    /// As [`Expr::fft`]. If the split axis of a matrix is among the axes, the result may be split along another.
    fn fft[](x, axes: impl Axes) -> (T::Complex, D) where [T: Field] { x.fft(axes.to_slice(), false) }

    /// The inverse of [`fft`](Self::fft).
    fn ifft[](x, axes: impl Axes) -> (T::Complex, D) where [T: Field] { x.fft(axes.to_slice(), true) }

    /// As [`Expr::rfft`].
    fn rfft[](x, axes: impl Axes) -> (T::Complex, D) where [T: Field + Float] { x.rfft(axes.to_slice()) }

    /// The inverse of [`rfft`](Self::rfft), for an even length along the last axis given.
    fn irfft[](x, axes: impl Axes) -> (T::Real, D) where [T: Field] { x.irfft(axes.to_slice(), None) }

    /// As [`irfft`](Self::irfft), for any length along that axis.
    fn irfft_to[](x, axes: impl Axes, len: usize) -> (T::Real, D) where [T: Field] { x.irfft(axes.to_slice(), Some(len)) }

    /// As [`Expr::slice`]. An index along the split axis gives a result that every rank has.
    fn slice[I: SliceArg<D>](x, info: I) -> (T, I::OutDim) where [] { x.slice(info.as_ref()) }

    /// As [`Expr::slice_axis`].
    fn slice_axis[](x, axis: Axis, slice: Slice) -> (T, D) where [] { x.slice_axis(axis.index(), slice) }

    /// As [`Expr::index_axis`]. Along the split axis, every rank has the result.
    fn index_axis[](x, axis: Axis, index: usize) -> (T, D::Smaller) where [D: RemoveAxis] { x.index_axis(axis.index(), index) }

    /// As [`Expr::flip`].
    fn flip[](x, axis: Axis) -> (T, D) where [] { x.slice_axis(axis.index(), Slice::new(0, None, -1)) }

    /// As [`Expr::roll`].
    fn roll[](x, axis: Axis, shift: isize) -> (T, D) where [] { x.roll(axis.index(), shift) }

    /// As [`Expr::t`]. The split axis moves with the others, so nothing is sent.
    fn t[](x) -> (T, D) where [] { x.transpose() }

    /// As [`Expr::permuted_axes`].
    fn permuted_axes[](x, axes: impl IntoDimension<Dim = D>) -> (T, D) where [] { x.permute(axes.into_dimension().slice()) }

    /// As [`Expr::insert_axis`].
    fn insert_axis[](x, axis: Axis) -> (T, D::Larger) where [] { x.insert_axis(axis.index()) }

    /// This followed by another operand along an axis.
    #[doc(alias = "concatenate")]
    fn append[R: DistOperand<'a, T, Dim = D>](x, axis: Axis, other: R) -> (T, D) where [] {
        Graph::concatenate(axis.index(), &[x.clone(), other.into_graph().beside(x)])
    }

    /// The same value, split along an axis into even blocks.
    #[doc(alias = "reshard", alias = "balance")]
    fn resplit[](x, axis: Axis) -> (T, D) where [] { x.split_along(axis.index()).balanced() }

    /// Any ordinary expression of the elements, such as a sort, a median or a solve of each row.
    ///
    /// `f` is called on slices along the split axis. Its result must have that axis in the same place,
    /// and each position along it must depend on that position alone.
    fn map_blocks[U: Element, E: Dimension + 'static](x, f: impl for<'b> Fn(Expr<'b, T, D>) -> Expr<'b, U, E> + 'static) -> (U, E) where [D: 'static] {
        x.and_then(|node| {
            let mapped = x.unary("map_blocks", move |x| erased(f(x.typed())));
            let shape = &mapped.node()?.shape;
            match node.axis().filter(|&axis| shape.get(axis) != Some(&node.shape[axis])) {
                Some(axis) => Err(Error::invalid("map_blocks", format!("shape {shape:?} has not the split axis, {axis}, of {:?}", node.shape))),
                None => Ok(mapped),
            }
        })
    }
}

impl<'a, D: Dimension> DistExpr<'a, bool, D> {
    /// As [`Expr::if_else`].
    #[allow(clippy::type_complexity, reason = "three ranks broadcast")]
    pub fn if_else<T: Element, X: DistOperand<'a, T>, Y: DistOperand<'a, T>>(
        &self,
        x: X,
        y: Y,
    ) -> DistExpr<'a, T, Max<Max<D, X::Dim>, Y::Dim>>
    where
        D: DimMax<X::Dim>,
        Max<D, X::Dim>: DimMax<Y::Dim>,
    {
        DistExpr::new(Graph::elementwise(
            "if_else",
            vec![self.graph.clone(), x.into_graph(), y.into_graph()],
            |x| x[0].if_else(&x[1], &x[2]),
        ))
    }
}
