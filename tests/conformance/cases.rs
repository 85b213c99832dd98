//! Inputs that other array libraries have got wrong.

use crate::support::*;
use usm_ndarray::ndarray::{IntoDimension, array};
use usm_ndarray::{Backend, DeviceType, Result, half::f16, prelude::*};

fn iota<E: IntoDimension>(shape: E, queue: &Queue) -> Result<UsmArray<i32, E::Dim>> {
    let shape = shape.into_dimension();
    let len = usm_ndarray::ndarray::Dimension::size(&shape);
    UsmArray::range(0, len as i32, 1, queue)?.to_shape(shape)?.to_owned()
}

#[test]
fn negative_strides() {
    on_every_device(|queue| {
        assert_eq!(
            iota((3, 100), queue)?.slice(s![..;-1, ..]).sum_axis(Axis(1)).to_vec()?,
            [24950, 14950, 4950]
        );
        let (mut out, x) =
            (UsmArray::zeros(4, queue)?, UsmArray::from_slice(&[1, 2, 5, 7], queue)?);
        out.slice_mut(s![..;-1]).assign(3 * x.slice(s![..;-1]) + 1)?;
        assert_eq!(out.to_vec()?, [4, 7, 16, 22]);
        Ok(())
    });
}

#[test]
fn permuted_and_unit_axes() {
    on_every_device(|queue| {
        let sums = iota((2, 1, 4), queue)?.t().sum_axis(Axis(1)).to_ndarray()?;
        assert_eq!(sums, array![[0, 4], [1, 5], [2, 6], [3, 7]]);
        let a = UsmArray::from_ndarray(&array![[1, 2, 3], [4, 5, 6]], queue)?;
        assert_eq!(a.t().to_shape(6)?.to_vec()?, [1, 4, 2, 5, 3, 6]);
        assert_eq!((&a + 0).t().to_shape(6).to_vec()?, [1, 4, 2, 5, 3, 6]);
        Ok(())
    });
}

#[test]
fn empty_arrays() {
    on_every_device(|queue| {
        let zeros = |shape: (usize, usize)| UsmArray::<f32, _>::zeros(shape, queue);
        assert_eq!((&zeros((3, 0))? + 1.0).to_ndarray()?.dim(), (3, 0));
        assert_eq!((&zeros((0, 3))? + zeros((1, 3))?).eval()?.dim(), (0, 3));
        assert_eq!(zeros((0, 5))?.max_axis(Axis(1)).eval()?.dim(), 0);
        assert!(zeros((0, 5))?.max_axis(Axis(0)).eval().is_err());
        let shared = zeros((4, 0))?.copy_to((queue, UsmKind::Shared))?;
        assert_eq!(shared.slice(s![..;-1, ..]).as_ndarray()?.dim(), (4, 0));
        Ok(())
    });
}

#[test]
fn nan_and_infinity() {
    on_every_device(|queue| {
        let of = |values: &[f32]| UsmArray::from_slice(values, queue);
        assert!(of(&[4.0, f32::NAN, 9.0])?.max().item()?.is_nan());
        assert_eq!(of(&[2.0, f32::NAN, 7.0, f32::NAN])?.argmax().item()?, 1);
        assert_eq!(of(&[f32::NEG_INFINITY; 2])?.argmax().item()?, 0);
        assert_eq!(of(&[f32::NEG_INFINITY; 5000])?.argmax().item()?, 0);
        let order = of(&[2.0, -f32::NAN, 0.0, -0.0, -5.0])?.argsort(Axis(0)).to_vec()?;
        assert_eq!(order, [4, 2, 3, 0, 1]);
        Ok(())
    });
}

#[test]
fn integer_edges() {
    on_every_device(|queue| {
        let of = |values: &[i32]| UsmArray::from_slice(values, queue);
        assert_eq!(of(&[-9, 9])?.floor_divide(of(&[4, -4])?).to_vec()?, [-3, -3]);
        assert_eq!(of(&[5, i32::MIN])?.floor_divide(of(&[0, -1])?).to_vec()?, [0, i32::MIN]);
        assert_eq!(
            ((&of(&[3])? << 33).to_vec()?, (&of(&[-20])? >> 40).to_vec()?),
            (vec![0], vec![-1])
        );
        Ok(())
    });
}

#[test]
fn accumulation() {
    on_every_device(|queue| {
        assert_eq!(
            UsmArray::from_elem(6000, f16::from_f32(0.5), queue)?.sum().item()?.to_f32(),
            3000.0
        );
        let close = UsmArray::from_slice(&[30000f32, 30001.0, 30002.0, 30003.0], queue)?;
        assert_eq!(close.var(0.0).item()?, 1.25);
        Ok(())
    });
}

#[test]
fn sizes_past_32_bits() {
    on_own_queues(|queue| {
        assert!(UsmArray::<u8, _>::zeros((1 << 32, 1 << 32), queue).is_err());
        let (device, at) = (queue.device(), (1 << 31) + 5);
        let is_emulated =
            std::env::var_os("USM_PROFILE").is_some() && device.backend() == Backend::Native;
        if is_emulated
            || device.device_type() == DeviceType::Cpu && device.max_allocation_bytes() < at + 8
        {
            crate::skip(queue, "the device is too slow or too small for 2 GiB");
            return Ok(());
        }
        let mut a = UsmArray::<u8, _>::zeros(at + 8, queue)?;
        a.slice_mut(s![at]).assign(9)?;
        assert_eq!(a.argmax().item()?, 2_147_483_653);
        Ok(())
    });
}

#[test]
fn overlap() {
    on_every_device(|queue| {
        let mut a = UsmArray::from_slice(&[1, 2, 4, 8, 16], queue)?;
        a.update_slice(s![1..], |a| a.slice(s![1..]) + a.slice(s![..-1]))?;
        assert_eq!(a.to_vec()?, [1, 3, 6, 12, 24]);
        Ok(())
    });
}

#[test]
fn repeated_indices() {
    on_every_device(|queue| {
        let mut a = UsmArray::zeros(3, queue)?;
        let at = UsmArray::from_slice(&[1, 1], queue)?;
        a.put(Axis(0), at, UsmArray::from_slice(&[6, 7], queue)?)?;
        assert_eq!(a.to_vec()?, [0, 7, 0]);
        Ok(())
    });
}

#[test]
fn lifetimes() {
    on_every_device(|queue| {
        let n = 1 << 21;
        for kind in [UsmKind::Device, UsmKind::Shared] {
            let (a, b) = (
                UsmArray::from_elem(n, 2, (queue, kind))?,
                UsmArray::from_elem(n, 3, (queue, kind))?,
            );
            let product = (&a * &b).eval()?;
            drop((a, b));
            let _new = (
                UsmArray::from_elem(n, 7, (queue, kind))?,
                UsmArray::from_slice(&vec![9; n], (queue, kind))?,
            );
            assert!(product.to_vec()?.iter().all(|&x| x == 6));
        }
        Ok(())
    });
}

#[test]
fn constants_and_contraction() {
    on_every_device(|queue| {
        let (one, last_bit) = (UsmArray::<f32, _>::ones(1, queue)?, 1.0 + f32::EPSILON);
        assert_eq!((&one * last_bit).to_vec()?, [last_bit]);
        let [a, b] =
            [(); 2].map(|()| UsmArray::from_elem(64, 1.0 + 2f32.powi(-12), queue).unwrap());
        assert_eq!((&a * &a - &b * &b).to_vec()?, [0.0; 64]);
        Ok(())
    });
}

#[test]
fn wide_graphs() {
    on_every_device(|queue| {
        let arrays =
            (0..300).map(|i| UsmArray::from_elem(5, i, queue)).collect::<Result<Vec<_>>>()?;
        assert_eq!(arrays.iter().map(|a| a.expr()).sum::<Expr<_, _>>().to_vec()?, [44850; 5]);
        Ok(())
    });
}

#[test]
fn cache_keys() {
    on_every_device(|queue| {
        for queue in [queue, &Queue::from_filter("native")?] {
            assert_eq!((&UsmArray::from_slice(&[7f32], queue)? / 2.0).to_vec()?, [3.5]);
            assert_eq!((&UsmArray::from_slice(&[7i32], queue)? / 2).to_vec()?, [3]);
        }
        Ok(())
    });
}
