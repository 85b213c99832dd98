//! The standard conversions to and from ndarray, and serde's, which go through them.

use super::{UsmArray, UsmCow, UsmRef, UsmView, UsmViewMut};
use crate::element::Element;
use crate::error::{Error, Result};
use crate::expr::Expr;
use crate::runtime::Queue;
use ndarray::{Array, ArrayBase, ArrayRef, Data, Dimension};

macro_rules! from_host {
    ($([$($storage:ident)?] $host:ty),*) => { $(
        /// A copy in the default queue's device memory.
        ///
        /// # Errors
        /// Those of [`Queue::new`] and of [`UsmArray::from_ndarray`], which takes any placement.
        impl<T: Element, D: Dimension $(, $storage: Data<Elem = T>)?> TryFrom<$host>
            for UsmArray<T, D>
        {
            type Error = Error;

            fn try_from(host: $host) -> Result<Self> {
                Self::from_ndarray(&host, &Queue::new()?)
            }
        }
    )* };
}
from_host!([] &ArrayRef<T, D>, [S] &ArrayBase<S, D>, [S] ArrayBase<S, D>);

macro_rules! to_host {
    ($($source:ty),*) => { $(
        /// A copy on the host.
        ///
        /// # Errors
        /// Those of [`Expr::to_ndarray`].
        impl<T: Element, D: Dimension> TryFrom<$source> for Array<T, D> {
            type Error = Error;

            fn try_from(source: $source) -> Result<Self> {
                source.to_ndarray()
            }
        }
    )* };
}
to_host!(&UsmRef<T, D>, &UsmArray<T, D>, &UsmView<'_, T, D>, &UsmViewMut<'_, T, D>);
to_host!(&UsmCow<'_, T, D>, UsmArray<T, D>, UsmView<'_, T, D>, Expr<'_, T, D>);

#[cfg(feature = "serde")]
mod with_serde {
    use super::*;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

    macro_rules! serialize {
        ($($array:ty),*) => { $(
            /// In ndarray's form, so that either crate reads what the other wrote.
            impl<T: Element + Serialize, D: Dimension + Serialize> Serialize for $array {
                fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    self.to_ndarray().map_err(ser::Error::custom)?.serialize(serializer)
                }
            }
        )* };
    }
    serialize!(UsmRef<T, D>, UsmArray<T, D>, UsmView<'_, T, D>);
    serialize!(UsmViewMut<'_, T, D>, UsmCow<'_, T, D>);

    /// From ndarray's form, into the default queue's device memory.
    impl<'de, T, D> Deserialize<'de> for UsmArray<T, D>
    where
        T: Element + Deserialize<'de>,
        D: Dimension + Deserialize<'de>,
    {
        fn deserialize<S: Deserializer<'de>>(deserializer: S) -> Result<Self, S::Error> {
            Self::try_from(Array::<T, D>::deserialize(deserializer)?).map_err(de::Error::custom)
        }
    }
}
