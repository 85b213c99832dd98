//! Fourier transforms against their definition, by the relative error in the 2-norm as FFTW measures it.

use crate::host::{Field, Z, download, in_each_field, norm};
use crate::support::*;
use std::f64::consts::TAU;
use usm_ndarray::dynamic::DType::{ComplexF32, F32};
use usm_ndarray::ndarray::{Array1, ArrayD, ArrayView1, Slice};
use usm_ndarray::{FftAxes, Norm, fftfreq, prelude::*, rfftfreq};

/// Term `k`, summed pairwise.
fn term(x: ArrayView1<'_, Z>, k: usize, (first, len): (usize, usize), sign: f64) -> Z {
    if x.len() == 1 {
        return x[0] * Z::cis(sign * TAU * (first * k % len) as f64 / len as f64);
    }
    let (early, late) = x.split_at(Axis(0), x.len() / 2);
    term(early, k, (first, len), sign) + term(late, k, (first + early.len(), len), sign)
}

fn dft(x: &ArrayD<Z>, axes: &[usize], sign: f64) -> ArrayD<Z> {
    let mut x = x.clone();
    for &axis in axes {
        for mut row in x.lanes_mut(Axis(axis)) {
            let terms =
                Array1::from_shape_fn(row.len(), |k| term(row.view(), k, (0, row.len()), sign));
            row.assign(&terms);
        }
    }
    x
}

#[track_caller]
fn assert_near(
    field: &Field<'_>,
    found: ArrayD<Z>,
    expected: &ArrayD<Z>,
    what: impl std::fmt::Debug,
) {
    assert_eq!(found.shape(), expected.shape(), "{what:?}");
    field.assert_small(found - expected, 8.0, norm(expected), what);
}

fn axes(list: &[usize]) -> FftAxes {
    Vec::from_iter(list.iter().copied().map(Axis))[..].into()
}

#[test]
fn every_length_has_its_transform_and_inverse() {
    in_each_field(&[ComplexF32], |field| {
        let lens = [
            64, 60, 17, 1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 16, 24, 32, 49, 97, 128, 143, 256,
            360, 512,
        ];
        for &len in field.cases(3, &lens) {
            let host = field.random(&[3, len][..]);
            let x = field.upload(&host);
            assert_near(field, download(x.fft(Axis(1))), &dft(&host, &[1], -1.0), len);
            assert_near(
                field,
                download(x.ifft(Axis(1))),
                &(dft(&host, &[1], 1.0) / len as f64),
                len,
            );
        }
        Ok(())
    });
}

#[test]
fn long_rows_have_the_right_terms() {
    in_each_field(&[ComplexF32], |field| {
        for &(len, inner) in
            field.cases(1, &[(6000, 1), (4096, 1), (1 << 15, 1), (4096, 3), (10_007, 1), (3125, 2)])
        {
            let host = field.random((len, inner));
            let spectrum = field.upload(&host).fft(Axis(0)).eval()?;
            let (found, some) = (download(&spectrum), (0..len).step_by(len / 13));
            let errors = some
                .map(|k| found[[k, inner - 1]] - term(host.column(inner - 1), k, (0, len), -1.0));
            field.assert_small(Array1::from_iter(errors), 8.0, 4.0 * norm(&host), len);
            assert_near(field, download(spectrum.expr().ifft(Axis(0))), &host.into_dyn(), len);
        }
        Ok(())
    });
}

const GRIDS: [(&[usize], &[usize]); 6] = [
    (&[6, 10], &[0, 1]),
    (&[9, 4, 5], &[2, 0]),
    (&[2, 12, 7, 8], &[1, 2, 3]),
    (&[20, 37], &[0]),
    (&[2, 1, 2], &[1, 2]),
    (&[3, 6, 17], &[1, 2]),
];

#[test]
fn any_axes_are_transformed() {
    in_each_field(&[ComplexF32], |field| {
        for &(shape, along) in field.cases(1, &GRIDS) {
            let host = field.random(shape);
            assert_near(
                field,
                download(field.upload(&host).fft(axes(along))),
                &dft(&host, along, -1.0),
                shape,
            );
        }
        Ok(())
    });
}

#[test]
fn a_real_signal_has_half_a_spectrum() {
    in_each_field(&[F32], |field| {
        for &(shape, along) in field.cases(2, &GRIDS) {
            let (last, lens) = (
                Axis(along[along.len() - 1]),
                Vec::from_iter(along.iter().map(|&axis| shape[axis])),
            );
            let (len, count) = (shape[last.0], lens.iter().product::<usize>() as f64);
            let (host, half) = (field.random(shape), Slice::from(..=len / 2));
            if !field.dtype.is_complex() {
                let (x, expected) = (
                    field.upload(&host),
                    dft(&host, along, -1.0).slice_axis(last, half).to_owned(),
                );
                assert_near(field, download(x.rfft(axes(along))), &expected, shape);
                assert_near(
                    field,
                    download(x.ihfft(axes(along))),
                    &expected.mapv(|z| z.conj() / count),
                    shape,
                );
            }
            // It need not be the spectrum of a real signal. NumPy doubles the terms that stand for
            // two, and takes the real part.
            let spectrum = field.upload(&host.slice_axis(last, half));
            let mut doubled = host.clone();
            for (k, mut terms) in doubled.axis_iter_mut(last).enumerate() {
                terms *= Z::from(if k == 0 || 2 * k == len {
                    1.0
                } else if 2 * k < len {
                    2.0
                } else {
                    0.0
                });
            }
            let (options, real) =
                (axes(along).lengths(&lens), |x: ArrayD<Z>| x.mapv(|z| z.re.into()));
            assert_near(
                field,
                download(spectrum.irfft(options.clone())),
                &real(dft(&doubled, along, 1.0) / count),
                shape,
            );
            assert_near(
                field,
                download(spectrum.hfft(options)),
                &real(dft(&doubled, along, -1.0)),
                shape,
            );
        }
        Ok(())
    });
}

#[test]
fn options_cut_pad_and_normalise() {
    in_each_field(&[], |field| {
        let host = field.random(&[5, 6][..]);
        let (x, mut resized) = (field.upload(&host), ArrayD::zeros(&[8, 4][..]));
        resized.slice_mut(s![..5, ..]).assign(&host.slice(s![.., ..4]));
        for (norm, forward) in
            [(Norm::Backward, 1.0), (Norm::Ortho, 32f64.sqrt()), (Norm::Forward, 32.0)]
        {
            let options = axes(&[0, 1]).lengths(&[8, 4]).norm(norm);
            assert_near(
                field,
                download(x.fft(options.clone())),
                &(dft(&resized, &[0, 1], -1.0) / forward),
                norm,
            );
            assert_near(
                field,
                download(x.ifft(options)),
                &(dft(&resized, &[0, 1], 1.0) * forward / 32.0),
                norm,
            );
        }
        assert_eq!(x.slice(s![..0, ..]).fft(Axis(1)).eval()?.shape(), [0, 6]);
        for bad in
            [axes(&[2]), axes(&[0, 0]), axes(&[0]).lengths(&[0]), axes(&[0]).lengths(&[2, 2])]
        {
            assert!(message(x.fft(bad).eval()).contains("fft"));
        }
        Ok(())
    });
}

#[test]
fn frequencies_are_numpys() {
    on_every_device(|queue| {
        let all = fftfreq::<f32>(5, 0.1, queue);
        assert_eq!(all.fftshift(Axis(0)).to_vec()?, [-4.0, -2.0, 0.0, 2.0, 4.0]);
        assert_eq!(all.fftshift(Axis(0)).ifftshift(Axis(0)).to_vec()?, [0.0, 2.0, 4.0, -4.0, -2.0]);
        assert_eq!(rfftfreq::<f32>(5, 0.1, queue).to_vec()?, [0.0, 2.0, 4.0]);
        Ok(())
    });
}

#[test]
fn a_filter_of_short_rows_is_one_kernel() {
    in_each_field(&[ComplexF32], |field| {
        let (host, gains) = (field.random(&[40, 32][..]), field.random(&[32][..]));
        let (x, gain) = (field.upload(&host), field.upload(&gains));
        let filtered = ((&x * 2).fft(Axis(1)) * gain).ifft(Axis(1)).magnitude();
        let expected =
            dft(&(dft(&host, &[1], -1.0) * gains), &[1], 1.0).mapv(|z| (z.norm() / 16.0).into());
        assert_near(field, download(&filtered), &expected, "filter");
        let steps = filtered.explain()?;
        assert!(steps.contains("by a library") || steps.starts_with("1 step"), "{steps}");
        Ok(())
    });
}
