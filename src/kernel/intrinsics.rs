//! The built-in device functions. As with `#[device_fn]`, each has a hidden type of the same name.

use super::device_types::Local;
use super::instance::Source;
use super::plain::Plain;
use crate::element::Float;
use std::marker::PhantomData;
use usm_kernels::lang::syntax::{Expr, Function, Leaf, Pattern};

fn function(
    name: &'static str,
    params: &'static [(&'static str, Pattern)],
    body: &'static Expr,
    leaves: Vec<Leaf>,
) -> Function {
    let (generics, inputs, bindings) = (Vec::new(), Vec::new(), params.len());
    Function { name, generics, params, inputs, bindings, body, leaves }
}

/// An array of `N` zeros that the work-items of a group share.
///
/// `T` is a number, or a tuple or an array of numbers, so `local::<[f32; 16], 16>()` is a square.
/// Every work-item of the group must reach the call, as it must a barrier.
///
/// ```
/// # use usm_ndarray::{kernel::{Item, NdRange, kernel, local}, prelude::*};
/// #[kernel]
/// fn reverse_fours(item: Item, x: &mut UsmRef<i32, Ix1>) {
///     let (mut tile, lane) = (local::<i32, 4>(), item.local_id(0));
///     tile[lane] = x[item.global_id(0)];
///     item.barrier();
///     x[item.global_id(0)] = tile[3 - lane];
/// }
///
/// let mut x = UsmArray::range(0, 8, 1, &Queue::new()?)?;
/// reverse_fours::launch(NdRange::new(8, 4), &mut x)?;
/// assert_eq!(x.to_vec()?, [3, 2, 1, 0, 7, 6, 5, 4]);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
///
/// # Panics
/// On the host, which has no work-groups.
pub fn local<T: Plain, const N: usize>() -> Local<T, N> {
    panic!("local memory exists only within a kernel")
}

#[doc(hidden)]
#[allow(non_camel_case_types)]
pub enum local {}

pub struct LocalOf<T, const N: usize>(PhantomData<T>);

impl local {
    pub fn __call<T: Plain, const N: usize>() -> (Local<T, N>, LocalOf<T, N>) {
        (local(), LocalOf(PhantomData))
    }
}

// SAFETY: it has no jump and no constant.
unsafe impl<T: Plain, const N: usize> Source for LocalOf<T, N> {
    fn describe() -> Function {
        function("local", &[], &Expr::Local(0), vec![Leaf::Type(<[T; N]>::ty())])
    }
}

macro_rules! special_functions {
    ($($(#[$meta:meta])* $name:ident;)*) => { $(
        $(#[$meta])*
        pub fn $name<T: Float>(x: T) -> T {
            x.to_f64().map(libm::$name).and_then(T::from).unwrap_or(T::nan())
        }

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        pub struct $name {}

        impl $name {
            pub fn __call<T: Float>(x: T) -> (T, Self) {
                (x, Self {})
            }
        }

        // SAFETY: it has no jump and no constant.
        unsafe impl Source for $name {
            fn describe() -> Function {
                let body = &Expr::Method(stringify!($name), &[Expr::Binding(0)]);
                function(stringify!($name), &[("x", Pattern::Bind(0, false))], body, Vec::new())
            }
        }
    )* };
}

special_functions! {
    /// The error function, on the host and in kernels.
    ///
    /// ```
    /// # use usm_ndarray::kernel::erf;
    /// assert!((erf(1f64) - 0.8427007929497149).abs() < 1e-15);
    /// ```
    erf;
    /// `1 - erf(x)` without the cancellation, on the host and in kernels.
    ///
    /// ```
    /// # use usm_ndarray::kernel::erfc;
    /// assert!((erfc(10f64) / 2.088487583762545e-45 - 1.0).abs() < 1e-14);
    /// ```
    erfc;
}
