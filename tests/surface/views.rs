//! The view methods against ndarray's.

use crate::support::*;
use usm_ndarray::ndarray::{Array, ArrayD, ArrayRef, Dimension, Order, Slice, array};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::{Result, indices, prelude::*, scalar};

#[track_caller]
fn same<D: Dimension>(got: &UsmRef<i32, D>, expected: &ArrayRef<i32, D>) {
    assert_same(&got.to_ndarray().unwrap(), expected, got.strides());
}

/// Makes the same calls on a view of each side.
macro_rules! both {
    ($array:expr, $host:expr, $(|$x:ident| $view:expr),* $(,)?) => { $(
        same(&{ #[allow(unused_mut)] let mut $x = $array.view(); $view }, &{
            #[allow(unused_mut)]
            let mut $x = $host.view();
            $view.to_owned()
        });
    )* };
}

/// Runs a check on arrays of three axes in random layouts.
fn for_layouts(check: impl Fn(UsmArray<i32, Ix3>, Array<i32, Ix3>) -> Result<()>) {
    on_every_device(|queue| {
        let rng = &mut fastrand::Rng::with_seed(6);
        for _ in 0..rounds(queue, 20, 1) {
            let host: ArrayD<_> = random_array(rng, &[3, 4, 5], |rng| rng.i32(..));
            let array = scattered(rng, &host, queue)?.into_dimensionality()?;
            check(array, host.into_dimensionality().unwrap())?;
        }
        Ok(())
    });
}

#[test]
fn views_are_ndarrays() {
    for_layouts(|array, host| {
        both! { array, host,
            |x| x.index_axis(Axis(1), 2),
            |x| x.index_axis(Axis(0), 1).row(3),
            |x| x.index_axis(Axis(2), 4).column(1),
            |x| x.index_axis_move(Axis(2), 0),
            |x| x.slice(s![.., 1..2, ..]).remove_axis(Axis(1)),
            |x| x.slice_axis(Axis(2), Slice::new(1, Some(-1), -2)),
            |x| x.slice_axis_move(Axis(1), Slice::from(2..)),
            |x| x.slice_each_axis(|axis| Slice::from(axis.len / 2..)),
            |x| x.diag(),
            |x| x.slice(s![1, ..;-1, 1..]).into_diag(),
            |x| x.split_at(Axis(1), 1).0,
            |x| x.split_at(Axis(1), 1).1,
            |x| x.split_at(Axis(2), 5).1,
            |x| x.slice(s![..1, .., 2..3]).into_dyn().squeeze(),
            |x| { x.swap_axes(0, 2); x },
            |x| { x.invert_axis(Axis(1)); x },
            |x| { x.collapse_axis(Axis(1), 3); x },
            |x| { x.slice_axis_inplace(Axis(0), Slice::new(0, None, 2)); x },
        }
        same(&array.view().moveaxis(Axis(0), Axis(2)), &host.view().permuted_axes([1, 2, 0]));
        assert_eq!(array.get((2, 1, 4))?, host[[2, 1, 4]]);
        Ok(())
    });
}

#[test]
fn iterators_are_ndarrays() {
    for_layouts(|array, host| {
        macro_rules! each {
            ($(|$x:ident| $views:expr),*) => { $({
                let got: Vec<_> = { let $x = &array; $views.into_iter().collect() };
                let expected: Vec<_> = { let $x = &host; $views.into_iter().collect() };
                assert_eq!(got.len(), expected.len());
                got.iter().zip(expected).for_each(|(got, expected)| same(got, &expected));
            })* };
        }
        each!(|x| x.axis_iter(Axis(1)).rev(), |x| x.outer_iter(), |x| x.lanes(Axis(1)));
        each!(|x| x.axis_chunks_iter(Axis(2), 2), |x| x.rows(), |x| x.columns());
        Ok(())
    });
}

#[test]
fn reshapes_read_in_either_order() {
    for_layouts(|array, host| {
        for order in [Order::RowMajor, Order::ColumnMajor] {
            let shape = ((6, 10), order);
            let expected = host.to_shape(shape).unwrap();
            same(&array.to_shape(shape)?, &expected);
            same(&(&array + 0).to_shape(shape).eval()?, &expected);
            same(&array.flatten_with_order(order)?, &host.flatten_with_order(order));
            let reshaped = array.to_shape(shape)?;
            assert_eq!(array.view().into_shape_with_order(shape).is_ok(), reshaped.is_view());
            let flat = array.flatten_with_order(order)?;
            same(&flat.view().into_shape_with_order(shape)?, &expected);
        }
        same(&array.flatten()?, &host.flatten());
        let standard = array.as_standard_layout()?;
        assert!(standard.is_standard_layout() && standard.is_view() == array.is_standard_layout());
        same(&standard, &host);
        assert!(standard.view().into_shape_with_order(60).is_ok());
        assert!(standard.t().into_shape_with_order(60).is_err());
        Ok(())
    });
}

#[test]
fn views_of_expressions_are_ndarrays() {
    for_layouts(|array, host| {
        let (x, host, cut) = (!&array, !host, Slice::new(1, None, -2));
        same(&x.index_axis(Axis(1), 2).eval()?, &host.index_axis(Axis(1), 2));
        same(&x.slice_axis(Axis(2), cut).eval()?, &host.slice_axis(Axis(2), cut));
        same(&x.diag().eval()?, &host.diag());
        same(&x.flatten().eval()?, &host.flatten());
        same(&x.permuted_axes([2, 0, 1]).eval()?, &host.view().permuted_axes([2, 0, 1]));
        same(&x.slice(s![..1, .., 2..3]).squeeze().eval()?, &host.slice(s![0, .., 2]).into_dyn());
        Ok(())
    });
}

#[test]
fn writes_through_views_land_where_ndarrays_do() {
    for_layouts(|mut array, mut host| {
        macro_rules! write {
            ($x:ident) => {
                _ = $x.index_axis_mut(Axis(0), 1).row_mut(2).fill(1);
                _ = $x.index_axis_mut(Axis(2), 0).column_mut(3).fill(2);
                _ = $x.diag_mut().fill(3);
                _ = $x.slice_axis_mut(Axis(2), Slice::from(4..)).fill(4);
                _ = $x.axis_iter_mut(Axis(1)).next_back().unwrap().slice_mut(s![0, ..]).fill(5);
                _ = $x.axis_chunks_iter_mut(Axis(0), 2).last().unwrap().diag_mut().fill(6);
                _ = $x.rows_mut().into_iter().nth(5).unwrap().fill(7);
                let (mut even, odd) = $x.multi_slice_mut((s![2, ..;2, ..], s![2, 1..;2, ..]));
                _ = even.assign(&odd);
                let (mut top, bottom) = $x.slice_mut(s![..2, 0, ..]).split_at(Axis(0), 1);
                _ = top.assign(&bottom);
            };
        }
        write!(array);
        write!(host);
        array.set((0, 1, 2), 8)?;
        host[[0, 1, 2]] = 8;
        same(&array, &host);
        Ok(())
    });
}

#[test]
fn slices_are_disjoint_exactly_when_they_share_no_element() {
    on_every_device(|queue| {
        let (rng, mut a) = (&mut fastrand::Rng::with_seed(7), UsmArray::<u8, _>::zeros(24, queue)?);
        let host = Array::from_iter(0..24);
        for _ in 0..5000 {
            let [first, second] = [(); 2].map(|()| {
                let step = rng.isize(1..8) * if rng.bool() { 1 } else { -1 };
                Slice::new(rng.isize(0..24), Some(rng.isize(0..=24)), step)
            });
            let taken = host.slice(s![first]).to_vec();
            let meet = host.slice(s![second]).iter().any(|at| taken.contains(at));
            let is_refused = a.try_multi_slice_mut((s![first], s![second])).is_err();
            assert_eq!(is_refused, meet, "{first:?} and {second:?}");
        }
        Ok(())
    });
}

#[test]
fn complex_numbers_split_into_views_of_their_parts() {
    on_every_device(|queue| {
        let z = |re, im| Complex::<f32>::new(re, im);
        let mut a = UsmArray::from_slice(&[z(1.0, 2.0), z(3.0, 4.0), z(5.0, 6.0)], queue)?;
        let parts = a.slice(s![1..;-1]).split_complex();
        assert_eq!((parts.re.to_vec()?, parts.im.to_vec()?), (vec![5.0, 3.0], vec![6.0, 4.0]));
        let Complex { mut re, im } = a.slice_mut(s![..2]).split_complex();
        re.assign(-&im)?;
        assert_eq!(a.to_vec()?, [z(-2.0, 2.0), z(-4.0, 4.0), z(5.0, 6.0)]);
        assert_eq!(a.slice(s![3..]).split_complex().im.to_vec()?, []);
        Ok(())
    });
}

#[test]
fn like_constructors_keep_layout_and_kind() {
    on_every_device(|queue| {
        let model = UsmArray::<i32, _>::ones((2, 3).f(), (queue, UsmKind::Shared))?;
        let like = UsmArray::from_elem_like(&model, 4)?;
        assert_eq!((like.strides(), like.kind()), (model.strides(), UsmKind::Shared));
        let mut sum = scalar(10) - &like;
        sum += indices((2, 3), Axis(1), queue).cast::<i32>();
        sum *= 2;
        assert_eq!(sum.to_ndarray()?, array![[12, 14, 16], [12, 14, 16]]);
        same(&UsmArray::eye(3, queue)?, &Array::eye(3));
        Ok(())
    });
}
