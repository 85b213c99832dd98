//! `==` and approx's comparisons of whole arrays.

use super::{UsmArray, UsmCow, UsmRef, UsmView, UsmViewMut};
use crate::element::Element;
use crate::error::{Result, or_panic};
use approx::{AbsDiffEq, RelativeEq, UlpsEq};
use ndarray::{ArrayBase, ArrayRef, Data, Dimension};

/// What an array can be compared with: any of our arrays or views, or any of ndarray's.
pub trait Comparable<T, D> {
    fn side(&self) -> Side<'_, T, D>;
}

pub enum Side<'a, T, D> {
    Usm(&'a UsmRef<T, D>),
    Host(&'a ArrayRef<T, D>),
}

impl<T, D> Comparable<T, D> for ArrayRef<T, D> {
    fn side(&self) -> Side<'_, T, D> {
        Side::Host(self)
    }
}

impl<T, S: Data<Elem = T>, D> Comparable<T, D> for ArrayBase<S, D> {
    fn side(&self) -> Side<'_, T, D> {
        Side::Host(self)
    }
}

/// Whether the shapes are equal, and `test` holds for each pair of elements on the host.
fn all_pairs<T: Element, D: Dimension>(
    left: &UsmRef<T, D>,
    right: Side<'_, T, D>,
    test: impl Fn(&T, &T) -> bool,
) -> Result<bool> {
    let compare =
        |right: &ArrayRef<T, D>| Ok(left.to_ndarray()?.iter().zip(right).all(|(x, y)| test(x, y)));
    match right {
        Side::Usm(right) if left.shape() == right.shape() => compare(&right.to_ndarray()?),
        Side::Host(right) if left.shape() == right.shape() => compare(right),
        _ => Ok(false),
    }
}

fn is_equal<T: Element, D: Dimension>(left: &UsmRef<T, D>, right: Side<'_, T, D>) -> Result<bool> {
    match right {
        Side::Usm(right) if left.queue() == right.queue() && left.shape() == right.shape() => {
            left.expr().into_dyn().equal(right.expr().into_dyn()).all().item()
        }
        _ => all_pairs(left, right, T::eq),
    }
}

macro_rules! comparisons {
    ($($array:ty),*) => { $(
        impl<T, D> Comparable<T, D> for $array {
            fn side(&self) -> Side<'_, T, D> {
                Side::Usm(self)
            }
        }

        /// Whether the shapes and all elements are equal. The other side is any array or view, of
        /// this crate or of ndarray. Two on one queue are compared there, and others on the host.
        ///
        /// # Panics
        /// If the device fails.
        impl<T: Element, D: Dimension, R: Comparable<T, D> + ?Sized> PartialEq<R> for $array {
            #[track_caller]
            fn eq(&self, other: &R) -> bool {
                or_panic(is_equal(self, other.side()))
            }
        }

        impl<T: Element + Eq, D: Dimension> Eq for $array {}

        comparisons!(@approx $array, AbsDiffEq, abs_diff_eq(epsilon: T::Epsilon) {
            type Epsilon = T::Epsilon;

            fn default_epsilon() -> T::Epsilon {
                T::default_epsilon()
            }
        });
        comparisons!(@approx $array, RelativeEq,
            relative_eq(epsilon: T::Epsilon, max_relative: T::Epsilon) {
            fn default_max_relative() -> T::Epsilon {
                T::default_max_relative()
            }
        });
        comparisons!(@approx $array, UlpsEq, ulps_eq(epsilon: T::Epsilon, max_ulps: u32) {
            fn default_max_ulps() -> u32 {
                T::default_max_ulps()
            }
        });
    )* };
    (@approx $array:ty, $trait:ident, $method:ident($($arg:ident: $type:ty),*) {
        $($rest:item)*
    }) => {
        /// Compares copies on the host. [`UsmRef::all_close`] stays on the device.
        ///
        /// # Panics
        /// If the device fails.
        impl<T, D, R> $trait<R> for $array
        where
            T: Element + $trait<Epsilon: Clone>,
            D: Dimension,
            R: Comparable<T, D> + ?Sized,
        {
            $($rest)*

            #[track_caller]
            fn $method(&self, other: &R, $($arg: $type),*) -> bool {
                or_panic(all_pairs(self, other.side(), |x, y| x.$method(y, $($arg.clone()),*)))
            }
        }
    };
}
comparisons!(
    UsmRef<T, D>,
    UsmArray<T, D>,
    UsmView<'_, T, D>,
    UsmViewMut<'_, T, D>,
    UsmCow<'_, T, D>
);
