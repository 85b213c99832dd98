//! The types that a kernel's code sees. They exist for rustc's type checking, and are uninhabited.

use super::examples::{atomic_example, id_example, shape_example};
use crate::element::{Element, Integer};
use ndarray::{Dimension, Ix2, NdIndex};
use std::convert::Infallible;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A work-item: one run of a kernel's code, at one point of its [`NdRange`](super::NdRange).
///
/// An axis is the constant 0, 1 or 2, and a launch has as many axes as the kernel asks about.
/// Neighbouring work-items differ in the last, which should therefore index contiguous memory.
#[derive(Clone, Copy)]
pub struct Item(Infallible);

/// Methods that only have a signature, since the host cannot call them.
macro_rules! declare {
    ($($(#[$meta:meta])* fn $name:ident[$($generic:tt)*]($receiver:ty $(, $arg:ident: $type:ty)*)
        $(-> $result:ty)? $(where [$($bound:tt)*])?;)*) => { $(
        $(#[$meta])*
        #[allow(unused_variables, clippy::needless_arbitrary_self_type)]
        pub fn $name<$($generic)*>(self: $receiver $(, $arg: $type)*) $(-> $result)?
        $(where $($bound)*)? {
            match self.0 {}
        }
    )* };
}

impl Item {
    declare! {
        /// Its position in the range.
        ///
        #[doc = id_example!(global_id => "[0, 1, 2, 3, 4, 5]")]
        #[doc(alias = "get_global_id")]
        fn global_id[](Self, axis: usize) -> usize;
        /// Its position in its work-group.
        ///
        #[doc = id_example!(local_id => "[0, 1, 0, 1, 0, 1]")]
        #[doc(alias = "threadIdx", alias = "get_local_id")]
        fn local_id[](Self, axis: usize) -> usize;
        /// The position of its work-group among the groups.
        ///
        #[doc = id_example!(group_id => "[0, 0, 1, 1, 2, 2]")]
        #[doc(alias = "blockIdx", alias = "get_group_id")]
        fn group_id[](Self, axis: usize) -> usize;
        /// The number of work-items in the range.
        ///
        #[doc = id_example!(global_size => "[6; 6]")]
        fn global_size[](Self, axis: usize) -> usize;
        /// The number of work-items in a work-group.
        ///
        #[doc = id_example!(local_size => "[2; 6]")]
        #[doc(alias = "blockDim")]
        fn local_size[](Self, axis: usize) -> usize;
        /// The number of work-groups.
        ///
        #[doc = id_example!(group_count => "[3; 6]")]
        #[doc(alias = "gridDim")]
        fn group_count[](Self, axis: usize) -> usize;
        /// Waits for the whole work-group, and makes its writes visible within it. Every work-item
        /// of the group must reach it.
        ///
        /// ```
        /// # use usm_ndarray::{kernel::{Item, NdRange, kernel}, prelude::*};
        /// #[kernel]
        /// fn swap_pairs(item: Item, x: &mut UsmRef<i32, Ix1>) {
        ///     let other = x[item.global_id(0) ^ 1];
        ///     item.barrier();
        ///     x[item.global_id(0)] = other;
        /// }
        ///
        /// let mut x = UsmArray::from_slice(&[1, 2, 3, 4], &Queue::new()?)?;
        /// swap_pairs::launch(NdRange::new(4, 2), &mut x)?;
        /// assert_eq!(x.to_vec()?, [2, 1, 4, 3]);
        /// # Ok::<(), usm_ndarray::Error>(())
        /// ```
        #[doc(alias = "__syncthreads")]
        fn barrier[](Self);
    }
}

/// The element types that have atomic methods: `i32`, `u32`, `f32`, and on most devices `i64`,
/// `u64` and `f64`. It is sealed.
///
/// An atomic method is relaxed: it orders no other access.
pub trait Atomic: Element {}

impl Atomic for i32 {}
impl Atomic for u32 {}
impl Atomic for f32 {}
impl Atomic for i64 {}
impl Atomic for u64 {}
impl Atomic for f64 {}

macro_rules! atomics {
    ($memory:ident $generic:tt $index:ty) => {
        declare! {
            /// Reads an element that other work-items may be writing.
            ///
            #[doc = atomic_example!($memory "x[0] = x.atomic_load(0) + 1" => "7")]
            fn atomic_load $generic(&mut Self, index: $index) -> T;
            /// Writes an element that other work-items may be reading or writing.
            ///
            #[doc = atomic_example!($memory "x.atomic_store(0, 3)" => "3")]
            fn atomic_store $generic(&mut Self, index: $index, value: T);
            /// Adds to an element, and returns its previous value. Floats are added in no fixed
            /// order, and a GPU may take a subnormal `f32` as zero.
            ///
            #[doc = atomic_example!($memory "x.atomic_add(0, 3)" => "9")]
            fn atomic_add $generic(&mut Self, index: $index, value: T) -> T;
            /// Subtracts from an element, as [`atomic_add`](Self::atomic_add) adds.
            ///
            #[doc = atomic_example!($memory "x.atomic_sub(0, 2)" => "4")]
            fn atomic_sub $generic(&mut Self, index: $index, value: T) -> T;
            /// Lowers an element to `value`, and returns its previous value. NaN propagates.
            ///
            #[doc = atomic_example!($memory "x.atomic_min(0, 3)" => "3")]
            fn atomic_min $generic(&mut Self, index: $index, value: T) -> T;
            /// Raises an element to `value`, and returns its previous value. NaN propagates.
            ///
            #[doc = atomic_example!($memory "x.atomic_max(0, 8)" => "8")]
            fn atomic_max $generic(&mut Self, index: $index, value: T) -> T;
            /// `element &= value`, returning its previous value.
            ///
            #[doc = atomic_example!($memory "x.atomic_and(0, 3)" => "2")]
            fn atomic_and $generic(&mut Self, index: $index, value: T) -> T where [T: Integer];
            /// `element |= value`, returning its previous value.
            ///
            #[doc = atomic_example!($memory "x.atomic_or(0, 3)" => "7")]
            fn atomic_or $generic(&mut Self, index: $index, value: T) -> T where [T: Integer];
            /// `element ^= value`, returning its previous value.
            ///
            #[doc = atomic_example!($memory "x.atomic_xor(0, 3)" => "5")]
            fn atomic_xor $generic(&mut Self, index: $index, value: T) -> T where [T: Integer];
            /// Writes an element, and returns its previous value.
            ///
            #[doc = atomic_example!($memory "x.atomic_swap(0, 3)" => "3")]
            #[doc(alias = "atomicExch")]
            fn atomic_swap $generic(&mut Self, index: $index, value: T) -> T;
            /// Writes `new` if an element has the bits of `current`, and returns its previous
            /// value.
            ///
            #[doc = atomic_example!($memory "x.atomic_compare_exchange(0, 6, 1)" => "1")]
            #[doc(alias = "atomicCAS")]
            fn atomic_compare_exchange $generic(&mut Self, index: $index, current: T, new: T) -> T;
        }
    };
}

/// What a `&UsmRef<T, D>` or `&mut UsmRef<T, D>` parameter is within a kernel.
///
/// It is indexed as in ndarray: `x[i]`, `x[[i, j]]` or `x[(i, j)]`, and `x[()]` for rank 0.
pub struct View<T, D>(Infallible, PhantomData<(T, D)>);

impl<T: Element, D: Dimension> View<T, D> {
    declare! {
        /// The number of elements.
        ///
        #[doc = shape_example!(view "x.len()" => "6")]
        fn len[](&Self) -> usize;
        /// Whether it has no elements.
        ///
        #[doc = shape_example!(view "x.is_empty()" => "0")]
        fn is_empty[](&Self) -> bool;
        /// The number of axes.
        ///
        #[doc = shape_example!(view "x.ndim()" => "2")]
        fn ndim[](&Self) -> usize;
        /// The length of each axis.
        ///
        #[doc = shape_example!(view "x.shape()[1]" => "3")]
        fn shape[](&Self) -> &[usize];
        /// The shape as a number or a tuple, for a fixed rank.
        ///
        #[doc = shape_example!(view "x.dim().0" => "2")]
        fn dim[](&Self) -> D::Pattern;
    }
}

impl<T: Element> View<T, Ix2> {
    declare! {
        /// The number of rows.
        ///
        #[doc = shape_example!(view "x.nrows()" => "2")]
        fn nrows[](&Self) -> usize;
        /// The number of columns.
        ///
        #[doc = shape_example!(view "x.ncols()" => "3")]
        fn ncols[](&Self) -> usize;
    }
}

impl<T: Atomic, D: Dimension> View<T, D> {
    atomics!(view [I: NdIndex<D>] I);
}

impl<T: Element, D: Dimension, I: NdIndex<D>> Index<I> for View<T, D> {
    type Output = T;

    fn index(&self, _: I) -> &T {
        match self.0 {}
    }
}

impl<T: Element, D: Dimension, I: NdIndex<D>> IndexMut<I> for View<T, D> {
    fn index_mut(&mut self, _: I) -> &mut T {
        match self.0 {}
    }
}

/// An array that the work-items of a group share, from [`local`](super::local()).
#[doc(alias = "__shared__")]
pub struct Local<T, const N: usize>(Infallible, PhantomData<T>);

impl<T, const N: usize> Local<T, N> {
    declare! {
        /// `N`.
        ///
        #[doc = shape_example!(local "tile.len()" => "4")]
        fn len[](&Self) -> usize;
        /// Whether `N` is 0.
        ///
        #[doc = shape_example!(local "tile.is_empty()" => "0")]
        fn is_empty[](&Self) -> bool;
    }
}

impl<T: Atomic, const N: usize> Local<T, N> {
    atomics!(local [] usize);
}

impl<T, const N: usize> Index<usize> for Local<T, N> {
    type Output = T;

    fn index(&self, _: usize) -> &T {
        match self.0 {}
    }
}

impl<T, const N: usize> IndexMut<usize> for Local<T, N> {
    fn index_mut(&mut self, _: usize) -> &mut T {
        match self.0 {}
    }
}
