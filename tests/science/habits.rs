//! Lines that users of NumPy and ndarray write first.

use crate::support::*;
use usm_ndarray::ndarray::{MeshIndex, array};
use usm_ndarray::num_complex::Complex;
use usm_ndarray::{Float, Result, prelude::*};

#[test]
fn anything_like_an_array_is_an_operand() {
    on_every_device(|queue| {
        let host = array![[1f32, 2.0], [3.0, 4.0]];
        let m = UsmArray::from_ndarray(&host, queue)?;
        assert_eq!(m.slice(s![.., 0]).dot(m.slice(s![.., 1])).item()?, 14.0);
        assert_eq!((m.to_owned()? + &m).eval()?, &host + &host);
        assert_eq!((2.0 * m.to_owned()? - m.slice(s![0, 1])).eval()?, 2.0 * &host - 2.0);
        assert_eq!(m.maximum(m.sum().eval()?).get((1, 1))?, 10.0);
        assert_eq!((2.0 * m.with_im(&m) / 4.0).get((0, 1))?, Complex::new(1.0, 1.0));

        let e = &m + 1.0;
        let both = Vec::from([e.row(0), e.column(0)]).eval()?;
        assert_eq!((both[0].to_vec()?, both[1].to_vec()?), (vec![2.0, 3.0], vec![2.0, 4.0]));
        assert_eq!(format!("{e:.1}"), format!("{:.1}", &host + 1.0));
        let folder = tempfile::tempdir().unwrap();
        e.write_npy(folder.path().join("e.npy"))?;
        assert_eq!(UsmArray2::<f32>::read_npy(folder.path().join("e.npy"), queue)?, &host + 1.0);
        Ok(())
    });
}

#[test]
fn indices_have_any_type_and_rank() {
    on_every_device(|queue| {
        let lut = UsmArray::from_vec(vec![0.5f32, 1.5, 2.5], queue)?;
        let image = UsmArray::from_shape_fn((2, 2), |(i, j)| (i + j) as u8, queue)?;
        assert_eq!(lut.select(Axis(0), &image).eval()?, array![[0.5, 1.5], [1.5, 2.5]]);
        assert_eq!(lut.select(Axis(0), &[0, 2]).to_vec()?, [0.5, 2.5]);
        assert_eq!(lut.select(Axis(0), lut.argmax()).item()?, 2.5);
        assert_eq!(image.select(Axis(1), image.cast::<i16>() % 2).shape()?, [2, 2, 2]);
        let past = UsmArray::from_slice(&[u64::MAX], queue)?;
        assert!(message(lut.select(Axis(0), past).eval()).contains("out of range"));
        assert!(message(lut.select(Axis(0), [3usize]).eval()).contains("index 3"));

        assert_eq!(image.compress(Axis(0), image.column(0).greater(0))?, array![[1, 2]]);
        let (mut w, mask) = (lut.clone(), lut.greater(1.0));
        w.place(mask, 0.0)?;
        w.scaled_add(2.0, &lut)?;
        let grad = &w - 1.0;
        w -= (0.5 * grad).eval()?;
        w.set(0, -1.0)?;
        assert_eq!(w.to_vec()?, [-1.0, 2.0, 3.0]);

        let [x, y] = meshgrid([&lut, &w], MeshIndex::IJ);
        let sums: UsmArray1<f32> = stack(Axis(0), [x, y]).sum_axis([Axis(1), Axis(2)]).eval()?;
        assert_eq!(concatenate(Axis(0), [&sums, &sums]).to_vec()?, [13.5, 12.0, 13.5, 12.0]);
        Ok(())
    });
}

#[test]
fn generic_code_needs_one_bound() {
    fn damped<T: Float>(x: &UsmRef1<T>, rate: T) -> Result<T> {
        let y = literal(0.5) * x * rate + literal(1.0) - Constant(rate) / x;
        y.abs().mean().item()
    }
    on_every_device(|queue| {
        assert_eq!(damped(&UsmArray::from_slice(&[1f32, 4.0], queue)?, 2.0)?, 2.25);
        Ok(())
    });
}
