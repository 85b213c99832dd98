//! What is at a limit works, and what is past one is refused before anything is allocated or run.

use crate::errors::assert_says;
use crate::support::*;
use usm_ndarray::ndarray::{ArrayD, MeshIndex, SliceInfoElem, arr0, array};
use usm_ndarray::{DlpackOptions, Error, Pad, Result, prelude::*};
use usm_ndarray::{concatenate, indices, meshgrid, stack};

/// Asserts that each call gives an error of this variant, and that none touches the queue.
macro_rules! assert_refused {
    ($queue:ident, $variant:ident: $($call:expr,)*) => {
        let used = || ($queue.stats().launches, $queue.stats().driver_allocations);
        let before = used();
        $(
            let result = $call.map(drop);
            let is_refused = matches!(result, Err(Error::$variant { .. }));
            assert!(is_refused && used() == before, "{}: {result:?}", stringify!($call));
        )*
    };
}

#[test]
fn every_way_to_rank_33_is_refused() {
    on_own_queues(|queue| {
        let (past, axis) = (&[1; 33][..], Axis(0));
        let (a, host) = (UsmArray::<f32, _>::ones(&past[1..], queue)?, ArrayD::<f32>::ones(past));
        let mut one_more = vec![SliceInfoElem::from(..); 32];
        one_more.push(SliceInfoElem::NewAxis);
        assert_refused! { queue, TooManyAxes:
            UsmArray::<f32, _>::zeros(past, queue),
            UsmArray::from_elem(past, 1, queue),
            UsmArray::from_shape_vec(past, vec![1], queue),
            UsmArray::from_ndarray(&host, queue),
            UsmView::from_ndarray(host.view()),
            UsmCow::from_ndarray(host.view(), queue),
            indices(past, axis, queue).eval(),
            Rng::new(0).normal::<f32, _>(past, queue).eval(),
            a.broadcast(past),
            a.to_shape(past),
            a.try_slice(&one_more[..]),
            a.view().try_insert_axis(axis),
            a.view().into_shape_with_order(past),
            a.exp().broadcast(past).eval(),
            a.exp().to_shape(past).eval(),
            a.exp().slice(&one_more[..]).eval(),
            a.exp().insert_axis(axis).eval(),
            stack(axis, [&a, &a]).eval(),
            a.tensordot(&a, &[]).eval(),
        }
        Ok(())
    });
}

#[test]
fn rank_32_is_as_good_as_any() {
    on_every_device(|queue| {
        let (shape, last) = ([&[1; 30][..], &[2, 3]].concat(), Axis(31));
        let mut a = UsmArray::from_shape_vec(shape, vec![3i64, 1, 2, 6, 5, 4], queue)?;
        let at = UsmArray::from_slice(&[2, 0], queue)?;
        let twice = IxDyn(&[&[1; 31][..], &[2]].concat());
        for (value, expected) in [
            (a.repeat(last, 2), &[3, 3, 1, 1, 2, 2, 6, 6, 5, 5, 4, 4][..]),
            (a.tile(twice), &[3, 1, 2, 3, 1, 2, 6, 5, 4, 6, 5, 4]),
            (a.sum_keep(last), &[6, 15]),
            (a.cumsum(last), &[3, 4, 6, 6, 11, 15]),
            (a.sort(last), &[1, 2, 3, 4, 5, 6]),
            (a.select(last, &at), &[2, 3, 4, 6]),
            (a.dot(&a.view().moveaxis(last, Axis(30))), &[14, 31, 31, 77]),
        ] {
            assert_eq!((value.shape()?.len(), &value.to_vec()?[..]), (32, expected));
        }
        a.put(last, &at, 0)?;
        assert_eq!(a.to_vec()?, [0, 1, 0, 0, 5, 0]);
        Ok(())
    });
}

#[test]
fn every_way_past_isize_is_refused() {
    on_own_queues(|queue| {
        let (most, axis, folder) = (usize::MAX, Axis(0), tempfile::tempdir().unwrap());
        let (mut a, one) =
            (UsmArray::<i64, _>::ones(2, queue)?, UsmArray::<i64, _>::ones(1, queue)?);
        let empty = UsmArray::<u8, _>::zeros(0, queue)?;
        // Its elements can be counted, but its bytes cannot.
        let (long, host) = (one.broadcast(1 << 62)?, arr0(1i64));
        assert_refused! { queue, TooLarge:
            UsmArray::<u8, _>::zeros((0, most), queue),
            UsmArray::<u16, _>::ones(1 << 62, queue),
            UsmArray::from_shape_vec((most, 2), vec![1], queue),
            UsmArray::from_ndarray(&host.broadcast(1 << 62).unwrap(), queue),
            UsmArray::zeros_like(&long),
            UsmArray::from_diag(&long),
            UsmArray::<u8, _>::eye(1 << 32, queue),
            UsmArray::range(0, i64::MAX, 1, queue),
            UsmArray::linspace(0f32, 1.0, most, queue),
            UsmArray::logspace(2f32, 0.0, 1.0, 1 << 62, queue),
            UsmArray::geomspace(1f32, 2.0, most, queue),
            indices((most, 2), axis, queue).eval(),
            Rng::new(0).uniform::<f32, _>((most, 2), queue).eval(),
            Rng::new(0).permutation(1 << 62, queue).eval(),
            one.broadcast((1 << 32, 1 << 32)),
            empty.to_shape((0, most)),
            a.repeat(axis, most).eval(),
            a.tile(1 << 62).eval(),
            a.pad(&[(most, 1)], Pad::Wrap).eval(),
            a.select(axis, &long).eval(),
            a.put(axis, &long, 0),
            a.scatter_add(axis, &long, 0),
            a.bincount(most),
            meshgrid([&long, &long], MeshIndex::IJ)[0].eval(),
            concatenate(axis, [&long; 5]).eval(),
            stack(axis, [&long, &long]).eval(),
            long.outer(&long).eval(),
            long.tensordot(&long, &[]).eval(),
            long.slice(s![.., NewAxis]).dot(long.slice(s![NewAxis, ..])).eval(),
            long.cumsum(axis).eval(),
            long.sort(axis).eval(),
            long.unique_values(),
            long.to_owned(),
            long.to_ndarray(),
            long.copy_to(&own_queue(queue.device())?),
            long.write_npy(folder.path().join("long.npy")),
        }
        assert_says(UsmArray::range(0, u64::MAX, 1, queue), &["range", "too many elements"]);
        assert_says(UsmArray::range(0f32, 1e30, 1.0, queue), &["range", "too many elements"]);
        Ok(())
    });
}

#[test]
fn sizes_that_come_from_the_data_are_checked_too() {
    on_every_device(|queue| {
        let a = UsmArray::<f32, _>::ones((2, 3), queue)?;
        let huge = UsmArray::from_slice(&[i64::MAX; 3], queue)?;
        assert_says(huge.bincount(0), &["too large", "bincount"]);
        assert_says(UsmArray::from_slice(&[u64::MAX], queue)?.bincount(0), &["too large"]);
        assert_says(a.repeat_each(Axis(1), &huge), &["too large", "repeat_each"]);
        Ok(())
    });
}

#[test]
fn diff_builds_no_graph_that_would_exhaust_the_host() {
    on_every_device(|queue| {
        let (one, len) = (UsmArray::<f32, _>::ones(1, queue)?, 1 << 40);
        assert_says(one.broadcast(len)?.diff(len / 2, Axis(0)).shape(), &["diff", "limit"]);
        assert_eq!(one.broadcast((0, len))?.diff(len - 3, Axis(1)).eval()?.shape(), [0, 3]);
        Ok(())
    });
}

#[test]
fn shifts_and_diagonals_may_be_any_distance() {
    on_every_device(|queue| {
        let a = UsmArray::<f32, _>::ones((2, 3), queue)?;
        for value in [a.roll(Axis(1), isize::MIN), a.tril(isize::MAX), a.triu(isize::MIN)] {
            assert_eq!(value.to_ndarray()?, array![[1.0, 1.0, 1.0], [1.0, 1.0, 1.0]]);
        }
        Ok(())
    });
}

#[test]
fn a_broadcast_with_too_many_axes_to_cut_short_prints_no_element() {
    on_own_queues(|queue| {
        let one = UsmArray::from_elem((), 1u8, queue)?;
        for (len, rank) in [(2, 32), (7, 20)] {
            let expected = format!("{}...{}", "[".repeat(rank), "]".repeat(rank));
            assert_eq!(one.broadcast(vec![len; rank])?.to_string(), expected);
        }
        assert!(format!("{:#}", one.broadcast(1 << 62)?).starts_with("<out of memory"));
        assert_eq!(queue.stats().peak_bytes_in_use, 1);
        Ok(())
    });
}

#[test]
fn an_imported_broadcast_of_bools_is_checked_once_over() -> Result<()> {
    let queue = Queue::from_filter("native")?;
    let pair = Box::leak(Box::new(UsmArray::from_slice(&[true, false], (&queue, UsmKind::Host))?));
    let tensor = pair.broadcast((1 << 60, 2))?.to_shape((1 << 60, 2))?;
    let imported =
        UsmCow::<bool, Ix2>::from_dlpack(tensor.into_dlpack(DlpackOptions::default())?, &queue)?;
    assert_eq!(imported.row(1 << 59).to_vec()?, [true, false]);
    Ok(())
}

#[test]
fn the_far_end_of_the_longest_counter_can_be_read() {
    on_every_device(|queue| {
        let all = usm_ndarray::indices(isize::MAX as usize, Axis(0), queue);
        let expected = [0, 1, 2, 3].map(|steps| i64::MAX - 1 - (steps << 61));
        assert_eq!(all.slice(s![..;-(1isize << 61)]).to_vec()?, expected);
        Ok(())
    });
}
