//! Making arrays, viewing them and moving them about.

use crate::support::samples::{Sample, for_types};
use crate::support::*;
use fastrand::Rng;
use usm_ndarray::ndarray::{Array, Array1, ArrayD, arr0, array};
use usm_ndarray::{Result, half::f16, prelude::*};

fn round_trips<T: Sample>(rng: &mut Rng, queue: &Queue) -> Result<()> {
    let shape = random_shape(rng, 4, 3000);
    let host = random_array(rng, &shape, T::any);
    let array = scattered(rng, &host, queue)?;
    assert_same(&array.to_ndarray()?, &host, &array);
    assert_same(&Array::from_shape_vec(shape, array.to_vec()?).unwrap(), &host, &array);
    if array.kind() != UsmKind::Device {
        let view = array.as_ndarray()?;
        assert_same(&view, &host, &array);
        assert_eq!(view.as_ptr(), array.as_ptr());
        assert_same(&UsmArray::from_ndarray(&view, queue)?.to_ndarray()?, &host, &array);
    }
    Ok(())
}

#[test]
fn every_type_and_layout_comes_back_as_it_went() {
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(1);
        for _ in 0..rounds(queue, 20, 2) {
            for_types!(queue, T in [all] { round_trips::<T>(rng, queue)? });
        }
        Ok(())
    });
}

#[test]
fn copies_reach_other_queues_in_every_kind() {
    on_every_device(|queue| {
        let rng = &mut Rng::with_seed(2);
        let others = [queue.clone(), own_queue(queue.device())?, Queue::from_filter("native")?];
        for round in 0..18 {
            let shape = if round < 3 { vec![2500, 1001] } else { random_shape(rng, 2, 500) };
            let host = random_array(rng, &shape, i32::any);
            let (to, kind) = (&others[round % 3], random_kind(rng));
            let copy =
                (scattered(rng, &host, queue)?.into_expr() + 1).eval()?.copy_to((to, kind))?;
            assert_eq!((copy.queue(), copy.kind()), (to, kind));
            assert_same(&(&copy - 1).eval()?.copy_to(queue)?.to_ndarray()?, &host, &copy);
        }
        Ok(())
    });
}

#[test]
fn constructors_fill_every_type() {
    on_every_device(|queue| {
        for_types!(queue, T in [all] {
            assert_eq!(UsmArray::<T, _>::zeros(37, queue)?.to_vec()?, [T::default(); 37]);
            assert_eq!(UsmArray::from_elem((), T::small(5), queue)?.item()?, T::small(5));
        });
        for_types!(queue, T in [ints, floats] {
            assert_eq!(UsmArray::<T, _>::ones((2, 3), queue)?.to_vec()?, [T::small(1); 6]);
        });
        assert_eq!(UsmArray::<bool, _>::ones(2, queue)?.to_vec()?, [true; 2]);
        assert_eq!(UsmArray::<u8, _>::zeros((2, 3, 4).f(), queue)?.strides(), [1, 2, 6]);
        let columns = UsmArray::from_shape_vec((2, 2).f(), vec![1, 2, 3, 4], queue)?;
        assert_eq!((columns.strides(), columns.to_vec()?), (&[1, 2][..], vec![1, 3, 2, 4]));
        Ok(())
    });
}

#[test]
fn ranges_are_those_of_ndarray_and_of_rust() {
    on_every_device(|queue| {
        for (a, b, step) in [(0f32, 1.0, 0.1), (0.0, 0.3, 0.1), (5.0, -3.3, -0.7), (1.0, 1.0, 1.0)]
        {
            assert_eq!(UsmArray::range(a, b, step, queue)?.to_ndarray()?, Array::range(a, b, step));
        }
        assert_eq!(UsmArray::range(-128i8, 127, 85, queue)?.to_vec()?, [-128, -43, 42]);
        assert_eq!(UsmArray::range(5i64, -2, -3, queue)?.to_vec()?, [5, 2, -1]);
        assert_eq!(
            UsmArray::range(u64::MAX - 2, u64::MAX, 1, queue)?.to_vec()?,
            [u64::MAX - 2, u64::MAX - 1]
        );
        assert!(
            UsmArray::range(3, 1, 1, queue)?.is_empty()
                && UsmArray::range(3, 2, 5, queue)?.is_empty()
        );

        let wide = Array::linspace(-1.0, f64::from(0.7f32), 99);
        assert_eq!(
            UsmArray::linspace(-1f32, 0.7, 99, queue)?.to_ndarray()?,
            wide.mapv(|x| x as f32)
        );
        assert_eq!(UsmArray::linspace(2f32, 9.0, 1, queue)?.to_vec()?, [2.0]);
        assert_eq!(
            UsmArray::linspace(f32::MIN, f32::MAX, 3, queue)?.to_vec()?,
            [f32::MIN, 0.0, f32::MAX]
        );
        let halves = UsmArray::linspace(f16::ZERO, f16::ONE, 4097, queue)?.to_vec()?;
        assert!((0..4097).all(|i| halves[i] == f16::from_f32(i as f32 / 4096.0)));
        Ok(())
    });
}

#[test]
fn views_have_ndarrays_shapes_and_strides() {
    on_every_device(|queue| {
        let host = Array::from_shape_vec((3, 4, 5), (0..60).collect()).unwrap();
        let a = UsmArray::from_ndarray(&host, queue)?;
        let (ours, theirs) =
            (a.slice(s![1.., ..;-2, NewAxis, 3]), host.slice(s![1.., ..;-2, NewAxis, 3]));
        assert_eq!(
            (ours.dim(), ours.strides(), ours.offset()),
            (theirs.dim(), theirs.strides(), 38)
        );
        assert_eq!(ours.t().to_ndarray()?, theirs.t());
        assert_eq!(
            a.view().permuted_axes([1, 2, 0]).to_ndarray()?,
            host.view().permuted_axes([1, 2, 0])
        );
        assert_eq!(
            ours.broadcast((2, 2, 2, 3))?.to_ndarray()?,
            theirs.broadcast((2, 2, 2, 3)).unwrap()
        );
        assert!(a.to_shape((12, 5))?.is_view() && !a.t().to_shape((12, 5))?.is_view());
        assert_eq!(a.t().to_shape((12, 5))?.to_ndarray()?, host.t().to_shape((12, 5)).unwrap());
        assert_eq!(a.slice(s![2, 3, 4]).to_ndarray()?, arr0(59));
        Ok(())
    });
}

#[test]
fn writes_touch_only_the_elements_in_view() {
    on_every_device(|queue| {
        let mut host = Array::from_shape_vec((40, 50), (0..2000).collect()).unwrap();
        let mut a = UsmArray::from_ndarray(&host, (queue, UsmKind::Shared))?;
        let row = Array1::from_iter(100..125);
        a.slice_mut(s![3..;4, ..;-2]).assign(UsmArray::from_ndarray(&row, queue)?)?;
        host.slice_mut(s![3..;4, ..;-2]).assign(&row);
        let mut part = a.slice_mut(s![1..-1, 1..-1]);
        part *= 3;
        part ^= 5;
        host.slice_mut(s![1..-1, 1..-1]).mapv_inplace(|x| (x * 3) ^ 5);
        assert_eq!(a.broadcast((2, 40, 50))?.as_ndarray()?, host.broadcast((2, 40, 50)).unwrap());
        a.as_ndarray_mut()?[[0, 0]] = -1;
        host[[0, 0]] = -1;
        assert_eq!(a.to_ndarray()?, host);
        Ok(())
    });
}

#[test]
fn results_take_their_kind_and_order_from_the_operands() {
    on_every_device(|queue| {
        use UsmKind::{Device, Host, Shared};
        for (x, y, result) in [(Host, Host, Host), (Host, Shared, Shared), (Shared, Device, Device)]
        {
            let (x, y) =
                (UsmArray::from_slice(&[1], (queue, x))?, UsmArray::from_slice(&[2], (queue, y))?);
            assert_eq!((&x + &y).eval()?.kind(), result);
        }
        let a = UsmArray::from_ndarray(&array![[1, 2], [3, 4]], queue)?;
        assert_eq!((a.t() * 2 + a.slice(s![0, ..])).eval()?.strides(), [1, 2]);
        assert_eq!((&a + 1).t().eval()?.strides(), [1, 2]);
        assert_eq!((a.t() + &a).eval()?.strides(), [2, 1]);
        Ok(())
    });
}

#[test]
fn rank_32_works() {
    on_every_device(|queue| {
        let shape: Vec<usize> = (0..32).map(|axis| if axis % 3 == 0 { 2 } else { 1 }).collect();
        let host = ArrayD::from_shape_vec(shape, (0..2048).collect()).unwrap();
        let a = UsmArray::from_ndarray(&host, queue)?;
        let flipped = a.t().slice(&[(..).into(); 32][..]).to_shape(host.shape())?.to_owned()?;
        assert_eq!(
            (&a - &flipped).to_ndarray()?,
            &host - &host.t().to_shape(host.shape()).unwrap()
        );
        Ok(())
    });
}

#[test]
fn the_pool_serves_a_loop_and_gives_all_back() {
    on_own_queues(|queue| {
        let a = UsmArray::<f32, _>::ones(100_000, queue)?;
        let round = || (&a - a.mean()).eval()?.sum().item();
        round()?;
        let before = queue.stats();
        (0..20).try_for_each(|_| round().map(drop))?;
        let after = queue.stats();
        assert_eq!(
            (after.driver_allocations, after.compiles),
            (before.driver_allocations, before.compiles)
        );
        assert_eq!(after.bytes_in_use, 400_000);
        assert!(after.bytes_cached >= 400_000 && after.peak_bytes_in_use < 808_000);
        drop(a);
        queue.trim()?;
        assert_eq!((queue.stats().bytes_in_use, queue.stats().bytes_cached), (0, 0));
        Ok(())
    });
}

#[test]
fn threads_share_a_queue_and_its_arrays() {
    on_own_queues(|queue| {
        let a = &UsmArray::range(0i64, 1000, 1, queue)?;
        let built = || queue.stats().compiles + queue.stats().disk_loads;
        let before = built();
        std::thread::scope(|scope| {
            for k in 0..8 {
                let check = move |_| assert_eq!((a * k).sum().item().unwrap(), 499_500 * k);
                scope.spawn(move || (0..50).for_each(check));
            }
        });
        assert_eq!(built(), before + 1);
        Ok(())
    });
}
