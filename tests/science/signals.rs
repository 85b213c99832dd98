//! Sampled functions, windows and Einstein summation, against NumPy and SciPy.

use crate::answers::in_each_width;
use crate::support::*;
use usm_ndarray::dynamic::DynExpr;
use usm_ndarray::{Boundary, prelude::*};

#[test]
fn sampled_functions_are_numpys() {
    in_each_width(|a| {
        let (cube, knots) = (a.get("cube"), a.get("knots"));
        a.check("interp", (a.get("holes") * 3).interp(&knots, a.get("heights")));
        a.check("gradient", cube.gradient(Axis(2), 0.25));
        a.check("gradient_uneven", cube.gradient(Axis(1), &knots));
        a.check("trapezoid", cube.trapezoid(Axis(0), 0.25));
        a.check("trapezoid_uneven", cube.trapezoid(Axis(1), &knots));
        a.check("windows", cube.sliding_windows(Axis(1), 4).max_axis(Axis(3)));
        assert!(message(cube.interp(a.get("heights"), &knots).eval()).contains("ascending"));
        assert!(message(cube.sliding_windows(Axis(0), 4).eval()).contains("window is 4 long"));
        Ok(())
    });
}

#[test]
fn filters_have_scipys_edges() {
    let modes = [
        ("reflect", Boundary::Reflect),
        ("mirror", Boundary::Mirror),
        ("nearest", Boundary::Nearest),
        ("wrap", Boundary::Wrap),
        ("constant", Boundary::Constant(2.into())),
        ("full", Boundary::Full),
        ("same", Boundary::Same),
        ("valid", Boundary::Valid),
    ];
    in_each_width(|a| {
        let image = a.get("image");
        // The large weights are taller than the image, so none of their positions is valid.
        for (size, modes) in [("small", &modes[..]), ("large", &modes[..7])] {
            let weights = a.get(size);
            for &(mode, edges) in modes {
                a.check(&format!("convolve_{size}_{mode}"), image.convolve(&weights, edges));
                a.check(&format!("correlate_{size}_{mode}"), image.correlate(&weights, edges));
            }
        }
        a.check("convolve_commuted", a.get("small").convolve(&image, Boundary::Valid));
        assert!(message(image.convolve(a.get("large"), Boundary::Valid).eval()).contains("inside"));
        Ok(())
    });
}

#[test]
fn einsum_is_numpys() {
    let cases: [(&str, &[&str]); 8] = [
        ("ijk,kl->jil", &["cube", "tall"]),
        ("ijk,ijk->j", &["cube", "cube"]),
        ("...k,kl", &["cube", "tall"]),
        ("ii->i", &["square"]),
        ("ii", &["square"]),
        ("ijk,kl,lm,mm->im", &["cube", "tall", "wide", "square"]),
        ("i,j->ji", &["knots", "heights"]),
        ("ijk->", &["cube"]),
    ];
    in_each_width(|a| {
        for (number, (subscripts, names)) in cases.into_iter().enumerate() {
            let found = DynExpr::einsum(subscripts, names.iter().map(|name| a.get(name)));
            a.check_within(&format!("einsum{number}"), found, 32.0, 8.0);
        }
        for subscripts in ["ij,jk", "i", "ij->k", "i1", "ij->ii", "ii"] {
            assert!(
                message(DynExpr::einsum(subscripts, [a.get("tall")]).eval()).contains("einsum")
            );
        }
        Ok(())
    });
}

#[test]
fn einsum_contracts_in_a_cheap_order() {
    on_every_device(|queue| {
        // From left to right, it would store 10^12 elements.
        let v = UsmArray1::<f32>::ones(1_000_000, queue)?;
        let sum = einsum("i,j,j,i", [&v, &v, &v, &v]).item()?;
        assert_eq!(sum, 1e12);
        Ok(())
    });
}
