//! Statistics and special functions, against NumPy and SciPy.

use crate::answers::in_each_width;
use crate::support::*;
use usm_ndarray::dynamic::DynExpr;
use usm_ndarray::prelude::*;

#[test]
fn quantiles_are_numpys() {
    in_each_width(|a| {
        let (cube, long, holes) = (a.get("cube"), a.get("long"), a.get("holes"));
        a.check("median", long.median());
        a.check("median_axis", cube.median_axis(Axis(1)));
        a.check("median_axes", cube.median_axis([Axis(0), Axis(2)]));
        a.check("median_ties", a.get("ties").median_axis(Axis(1)));
        a.check("median_nan", holes.median_axis(Axis(0)));
        a.check("quantile_keep", cube.quantile_keep(Axis(2), 0.3125));
        a.check("quantiles", long.quantiles(&[0.0, 0.01, 1.0]));
        let sixths = Vec::from_iter((0..7).map(|n| f64::from(n) / 6.0));
        a.check("many_quantiles", cube.quantiles_axis(Axis(1), &sixths));
        a.check("nanmedian", holes.nanmedian_axis(Axis(1)));
        a.check("nanquantile", holes.nanquantile(0.875));
        let steps = long.median().explain()?;
        assert!(!steps.contains("sort kernel") && !steps.contains("sort by"), "{steps}");
        assert!(message(long.quantile(1.5).eval()).contains("between 0 and 1"));
        Ok(())
    });
}

#[test]
fn a_median_of_many_is_the_middle_of_the_sorted() {
    on_every_device(|queue| {
        let x = Rng::new(1).normal::<f32, _>((2, 300_001), queue).eval()?;
        let middle = |row: usize| {
            let mut row = x.row(row).to_vec().unwrap();
            row.sort_by(f32::total_cmp);
            row[150_000]
        };
        assert_eq!(x.median_axis(Axis(1)).to_vec()?, [middle(0), middle(1)]);
        let huge = UsmArray::from_slice(&[f32::MAX, -f32::MAX], queue)?;
        assert_eq!(huge.median().item()?, 0.0);
        assert!(huge.slice(s![..0]).median().item()?.is_nan());
        Ok(())
    });
}

#[test]
fn reductions_skip_nan_as_numpys_do() {
    in_each_width(|a| {
        let x = a.get("holes");
        a.check("nansum", x.nansum_axis(Axis(1)));
        a.check("nanproduct", x.nanproduct_axis(Axis(0)));
        a.check("nanmean", x.nanmean_axis(Axis(1)));
        a.check("nanvar", x.nanvar_axis(Axis(1), 1.0));
        a.check("nanstd", x.nanstd(0.0));
        a.check("nanmin", x.nanmin_axis(Axis(1)));
        a.check("nanmax", x.nanmax_axis(Axis(0)));
        let rows = DynExpr::stack(Axis(0), [0, 1, 3].map(|row| x.index_axis(Axis(0), row)));
        a.check("nanargmin", rows.nanargmin_axis(Axis(1)));
        a.check("nanargmax", x.nanargmax());
        assert!(message(x.nanargmin_axis(Axis(1)).eval()).contains("are NaN"));
        Ok(())
    });
}

#[test]
fn moments_and_running_extremes_are_numpys() {
    in_each_width(|a| {
        let (long, heights) = (a.get("long"), a.get("heights"));
        a.check("weighted_mean", long.weighted_mean(a.get("weights")));
        a.check("weighted_mean_axis", a.get("cube").weighted_mean_axis(Axis(1), heights.abs()));
        a.check("cov", a.get("tall").cov(1.0));
        a.check("corrcoef", a.get("tall").corrcoef());
        a.check("cummin", long.cummin(Axis(0)));
        a.check("cummax", a.get("holes").cummax(Axis(0)));
        let (least, greatest) = (heights.eval()?, heights.eval()?);
        least.scatter_min(Axis(0), a.get("labels"), &long)?;
        greatest.scatter_max(Axis(0), a.get("labels"), &long)?;
        a.check("scatter_min", least);
        a.check("scatter_max", greatest);
        Ok(())
    });
}

#[test]
fn histograms_have_numpys_bins() {
    in_each_width(|a| {
        let (long, weights, knots) = (a.get("long"), a.get("weights"), a.get("knots"));
        a.check("histogram", long.histogram((16, -2.0..=2.0))?.0);
        a.check("histogram_edges", long.histogram(7)?.1);
        a.check("histogram_uneven", long.histogram_weighted(knots.clone(), &weights)?.0);
        a.check("histogram2d", long.histogram2d(&weights, (4, -1.0..=1.0), (8, 0.0..=2.0))?.0);
        a.check("digitize", a.get("cube").digitize(&knots));
        let falling =
            usm_ndarray::dynamic::DynArray::from(UsmArray::from_slice(&[2i8, 0, -1], a.queue)?);
        a.check("digitize_falling", a.get("ties").digitize_right(falling));
        assert!(message(long.histogram(0)).contains("0 bins"));
        assert!(message(a.get("holes").histogram(3)).contains("NaN"));
        assert!(message(long.histogram(a.get("heights"))).contains("do not ascend"));
        Ok(())
    });
}

#[test]
fn special_functions_are_scipys() {
    in_each_width(|a| {
        let x = a.get("arguments");
        a.check_within("erfinv", a.get("levels").erfinv(), 8.0, 0.0);
        // Those with zeros are held to an absolute bound near them.
        for (name, found) in [("lgamma", x.lgamma()), ("digamma", x.digamma())] {
            a.check_within(name, found, 16.0, 1.0);
        }
        for (name, found) in [
            ("j0", x.bessel_j0()),
            ("j1", x.bessel_j1()),
            ("y0", x.bessel_y0()),
            ("y1", x.bessel_y1()),
        ] {
            a.check_within(&format!("bessel_{name}"), found, 8.0, 1.0);
        }
        for (name, found) in [
            ("i0", x.bessel_i0()),
            ("i1", x.bessel_i1()),
            ("k0", x.bessel_k0()),
            ("k1", x.bessel_k1()),
        ] {
            a.check_within(&format!("bessel_{name}"), found, 16.0, 0.0);
        }
        Ok(())
    });
}
