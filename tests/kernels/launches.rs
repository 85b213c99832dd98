//! Arguments, ranges and ids.

use crate::support::*;
use fastrand::Rng;
use usm_ndarray::half::f16;
use usm_ndarray::kernel::{Item, NdRange, kernel, local};
use usm_ndarray::ndarray::{Array, Array4};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::{Element, prelude::*};

#[kernel]
pub fn tens(item: Item, out: &mut UsmRef<i32, Ix1>) {
    let i = item.global_id(0);
    out[i] = 10 * (i as i32 + 1);
}

#[test]
fn a_kernel_writes_the_elements_of_a_view_and_not_its_gaps() {
    on_every_device(|queue| {
        let mut a = UsmArray::zeros(7, queue)?;
        tens::launch(2, &mut a.slice_mut(s![1..;3]))?;
        assert_eq!(a.to_vec()?, [0, 10, 0, 0, 20, 0, 0]);
        tens::launch(3, &mut a.slice_mut(s![..4;-1]))?;
        tens::launch(0, &mut a)?;
        assert_eq!(a.to_vec()?, [0, 30, 20, 10, 20, 0, 0]);
        Ok(())
    });
}

#[kernel]
fn copy<T: Element>(item: Item, from: &UsmRef<T, IxDyn>, to: &mut UsmRef<T, IxDyn>) {
    let at = [item.global_id(0), item.global_id(1), item.global_id(2)];
    to[at] = from[at];
}

#[test]
fn three_axes_cover_views_of_any_layout() {
    on_every_device(|queue| {
        let mut rng = Rng::with_seed(1);
        for shape in [[3, 5, 70], [40, 9, 3], [1, 1, 1], [2, 0, 4], [2, 3, 1500]] {
            let host = random_array(&mut rng, &shape, |rng| Complex::new(rng.f32(), rng.f32()));
            let from = scattered(&mut rng, &host, queue)?;
            let mut to = scattered(&mut rng, &host.mapv(|z| -z), queue)?;
            copy::launch(shape, &from, &mut to)?;
            assert_eq!(to.to_ndarray()?, host);
        }
        let mut flat = UsmArray::<bool, _>::from_elem(&[2, 2][..], true, queue)?;
        let error = message(copy::launch((1, 1, 1), &flat.to_owned()?, &mut flat));
        assert!(error.ends_with("`from` has rank 2, but is indexed as rank 3"), "{error}");
        Ok(())
    });
}

#[kernel]
pub fn ids(item: Item, out: &mut UsmRef<u32, Ix4>) {
    let (i, j, k) = (item.global_id(0), item.global_id(1), item.global_id(2));
    #[rustfmt::skip]
    let facts = [
        item.local_id(0), item.local_id(1), item.local_id(2),
        item.group_id(0), item.group_id(1), item.group_id(2),
        item.local_size(1), item.group_count(2), item.global_size(0), out.ndim(), out.shape()[1],
    ];
    for fact in 0..facts.len() {
        out[[i, j, k, fact]] = facts[fact] as u32;
    }
}

#[test]
fn a_work_item_has_ids_on_each_axis() {
    on_every_device(|queue| {
        let mut out = UsmArray::zeros((4, 9, 10, 11), queue)?;
        ids::launch(NdRange::new([4, 9, 10], [2, 3, 5]), &mut out)?;
        let fact = |(i, j, k, fact): (usize, usize, usize, usize)| {
            [i % 2, j % 3, k % 5, i / 2, j / 3, k / 5, 3, 2, 4, 4, 9][fact] as u32
        };
        assert_eq!(out.to_ndarray()?, Array4::from_shape_fn((4, 9, 10, 11), fact));
        Ok(())
    });
}

#[kernel]
fn scalars(
    out: &mut UsmRef<f32, Ix1>,
    flags: &mut UsmRef<bool, Ix1>,
    range: (i8, bool),
    [first, second]: [f16; 2],
    z: Complex<f32>,
    mut n: usize,
) {
    n += 1;
    [out[0], out[1], out[2]] = [range.0 as f32, (first - second).to_f32(), z.im];
    (out[3], flags[0], flags[1]) = (n as f32, range.1, !flags[1]);
}

#[test]
fn plain_data_of_any_shape_is_an_argument() {
    on_every_device(|queue| {
        let mut out = UsmArray::zeros(4, queue)?;
        let mut flags = UsmArray::from_slice(&[false, true], queue)?;
        let halves = [f16::ONE, f16::from_f32(0.25)];
        scalars::launch(1, &mut out, &mut flags, (-3, true), halves, Complex::new(1.0, 2.0), 6)?;
        assert_eq!(
            (out.to_vec()?, flags.to_vec()?),
            (vec![-3.0, 0.75, 2.0, 7.0], vec![true, false])
        );
        Ok(())
    });
}

#[kernel]
pub fn atomics(item: Item, cells: &mut UsmRef<i32, Ix1>, olds: &mut UsmRef<i32, Ix1>) {
    let i = item.global_id(0);
    olds[i] = cells.atomic_sub(0, 2);
    cells.atomic_min(1, 5 - i as i32);
    cells.atomic_max(2, i as i32);
    cells.atomic_and(3, !(1 << (i % 4)));
    cells.atomic_or(4, 1 << (i % 8));
    cells.atomic_xor(5, i as i32);
    cells.atomic_swap(6, 7);
    cells.atomic_store(7, 8);
    let mut seen = cells.atomic_load(8);
    loop {
        let found = cells.atomic_compare_exchange(8, seen, seen + 3);
        if found == seen {
            break;
        }
        seen = found;
    }
}

#[test]
fn atomic_methods_lose_no_update() {
    on_every_device(|queue| {
        let mut cells = UsmArray::from_slice(&[0, 0, 0, 63, 0, 0, 0, 0, 0], queue)?;
        let mut olds = UsmArray::zeros(301, queue)?;
        atomics::launch(301, &mut cells, &mut olds)?;
        assert_eq!(cells.to_vec()?, [-602, -295, 300, 48, 255, 300, 7, 8, 903]);
        let mut olds = olds.to_vec()?;
        olds.sort();
        assert_eq!(olds, Array::from_iter(-300..=0).mapv(|i| 2 * i).to_vec());
        Ok(())
    });
}

#[kernel]
fn local_array<const N: usize>(item: Item, out: &mut UsmRef<f32, Ix1>) {
    let tile = local::<f32, N>();
    out[item.global_id(0)] = tile[item.local_id(0)];
}

#[test]
fn a_bad_range_is_an_error_that_gives_the_limits() {
    on_every_device(|queue| {
        let (mut out, most) = (UsmArray::zeros(8, queue)?, queue.device().max_work_group_size());
        for (range, fault) in [
            (NdRange::new(8, 3), "work-groups of [3] do not divide the range [8]"),
            (NdRange::new(8, 0), "cannot have the size [0]"),
            (NdRange::new(2 * most, 2 * most), "cannot have the size"),
            (NdRange::new((8, 1), (8, 1)), "the range [8, 1] is not 1-D"),
            (NdRange::new(usize::MAX, 1), "too large"),
            (NdRange::from(8), "size them with `NdRange::new`"),
        ] {
            let error = message(local_array::launch::<8>(range, &mut out));
            assert!(error.contains(fault) && error.contains("local_array"), "{error}");
            assert!(error.contains(&format!("up to {most} work-items")), "{error}");
        }
        let error = message(local_array::launch::<{ 1 << 28 }>(NdRange::new(8, 8), &mut out));
        let limit = queue.device().local_memory_bytes();
        assert!(
            error.ends_with(&format!("local memory in local_array: its limit is {limit}")),
            "{error}"
        );
        local_array::launch::<8>(NdRange::new(8, 8), &mut out)
    });
}

#[test]
fn arrays_on_two_queues_are_an_error() {
    on_every_device(|queue| {
        let mut here = UsmArray::zeros(9, queue)?;
        let mut there = UsmArray::zeros(1, &own_queue(queue.device())?)?;
        let error = message(atomics::launch(1, &mut here, &mut there));
        assert!(error.starts_with("atomics has operands on two queues"), "{error}");
        Ok(())
    });
}

#[test]
fn another_librarys_memory_comes_in_through_from_usm() {
    on_every_device(|queue| {
        let from = UsmArray::from_elem(&[1, 2, 3][..], Complex::new(1f32, 2.0), queue)?;
        let mut to = UsmArray::zeros(from.shape(), queue)?;
        copy::launch((1, 2, 3), &UsmView::<Complex<f32>, IxDyn>::from_usm(&from)?, &mut to)?;
        assert_eq!(to.to_vec()?, from.to_vec()?);
        Ok(())
    });
}
