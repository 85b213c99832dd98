//! A device function as an operator.

use crate::support::*;
use usm_ndarray::kernel::device_fn;
use usm_ndarray::ndarray::{Array1, Array2};
use usm_ndarray::{Numeric, prelude::*};

#[device_fn]
fn escape_time(re: f32, im: f32, limit: u32) -> u32 {
    let (mut x, mut y, mut n) = (0.0, 0.0, 0);
    while n < limit && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
        n += 1;
    }
    n
}

#[test]
fn a_map_broadcasts_and_fuses_with_operators_and_reductions() {
    on_own_queues(|queue| {
        let (re, im) = (Array1::linspace(-2f32, 1.0, 301), Array1::linspace(-1f32, 1.0, 67));
        let expected =
            Array2::from_shape_fn((67, 301), |(i, j)| escape_time(re[j], im[i] * 1.5, 50));
        let (re, im) = (UsmArray::from_ndarray(&re, queue)?, UsmArray::from_ndarray(&im, queue)?);
        let image = escape_time::map(&re, im.slice(s![.., NewAxis]) * 1.5, 50);
        assert_eq!(launches(queue, || (&image + 1).to_ndarray())?, (1, &expected + 1));
        assert_eq!(image.t().to_ndarray()?, expected.t());
        let expected = expected.mapv(u64::from);
        let sums = launches(queue, || image.sum_axis(Axis(1)).to_ndarray())?;
        assert_eq!(sums, (1, expected.sum_axis(Axis(1))));
        assert_eq!(image.sum_axis(Axis(0)).to_ndarray()?, expected.sum_axis(Axis(0)));
        assert_eq!(image.sum().item()?, expected.sum());
        assert!(image.explain()?.contains("escape_time"));
        let error = message(escape_time::map(&re, &im, 1).to_vec());
        assert_eq!(error, "cannot broadcast [301] with [67] in escape_time");
        Ok(())
    });
}

#[device_fn]
pub fn power<T: Numeric, const N: u32>(x: T) -> T {
    let mut product = T::one();
    for _ in 0..N {
        product *= x;
    }
    product
}

#[test]
fn each_instance_is_its_own_operator() {
    on_every_device(|queue| {
        let a = UsmArray::from_slice(&[2, 3], queue)?;
        assert_eq!(power::map::<_, 2, _>(&a).to_vec()?, [4, 9]);
        assert_eq!(power::map::<_, 3, _>(&a).to_vec()?, [8, 27]);
        assert_eq!(power::map::<_, 3, _>(a.cast::<f32>() / 2.0).to_vec()?, [1.0, 3.375]);
        Ok(())
    });
}

#[device_fn]
fn look_up<const IS_GUARDED: bool>(code: u8) -> i32 {
    if IS_GUARDED && code as usize >= 5 { -1 } else { [5, 4, 3, 2, 1][code as usize] }
}

#[test]
fn a_map_must_prove_its_indices() {
    on_every_device(|queue| {
        let codes = UsmArray::from_slice(&[1u8, 200], queue)?;
        assert_eq!(look_up::map::<true, _>(&codes).to_vec()?, [4, -1]);
        assert!(message(look_up::map::<false, _>(&codes).to_vec()).contains("limit it with `% 5`"));
        Ok(())
    });
}
