//! Factorisations and solves, by the scaled residuals of LAPACK's own tests.

use crate::host::{Field, Z, download, in_each_field, norm};
use crate::support::*;
use usm_ndarray::dynamic::DType::{ComplexF32, F32};
use usm_ndarray::dynamic::DynExpr;
use usm_ndarray::ndarray::{Array, Array2, ArrayD, ArrayRef2, array};
use usm_ndarray::{Diag, Error, NormType, prelude::*};

/// LAPACK passes a residual of 30 epsilons for each row.
fn bound(a: &ArrayRef2<Z>) -> f64 {
    16.0 + 0.5 * a.nrows().max(a.ncols()) as f64
}

fn adjoint(a: &ArrayRef2<Z>) -> Array2<Z> {
    a.t().mapv(|z| z.conj())
}

fn matrix(x: impl Into<DynExpr>) -> Array2<Z> {
    download(x).into_dimensionality().unwrap()
}

/// Random, ill-conditioned, of low rank, tiny, huge and zero.
fn kinds(field: &Field<'_>, m: usize, n: usize) -> Vec<(&'static str, Array2<Z>)> {
    let (a, far) = (
        field.random((m, n)),
        if field.epsilon() > 1e-10 { 2f64.powi(90) } else { 2f64.powi(900) },
    );
    let graded = Array2::from_shape_fn((m, n), |(i, j)| {
        a[(i, j)] * 0.5f64.powi((20 * (i + j) / (m + n)) as i32)
    });
    let repeated = Array2::from_shape_fn((m, n), |(i, j)| a[(i, j % n.div_ceil(3))]);
    vec![
        ("random", a.clone()),
        ("graded", graded),
        ("repeated", repeated),
        ("tiny", &a / far),
        ("huge", &a * far),
        ("zero", a * 0.0),
    ]
}

/// Calls `test` with each kind of matrix in each of some shapes.
fn for_matrices(
    field: &Field<'_>,
    shapes: &[(usize, usize)],
    test: impl Fn(&Array2<Z>, DynExpr, &str),
) {
    for &(m, n) in shapes {
        for (kind, a) in kinds(field, m, n) {
            test(&a, field.upload(&a), &format!("{kind} {m} by {n}"));
        }
    }
}

#[track_caller]
fn assert_orthonormal(field: &Field<'_>, q: &ArrayRef2<Z>, what: &str) {
    field.assert_small(
        adjoint(q).dot(q) - Array2::<Z>::eye(q.ncols()),
        bound(q),
        (q.ncols() as f64).sqrt(),
        (what, "columns"),
    );
}

const SHAPES: [(usize, usize); 9] =
    [(40, 35), (5, 7), (1, 1), (0, 3), (3, 0), (4, 4), (20, 20), (30, 75), (150, 70)];
const SQUARES: [(usize, usize); 6] = [(12, 12), (40, 40), (1, 1), (0, 0), (3, 3), (75, 75)];

#[test]
fn lu_factors_give_the_rows_back() {
    in_each_field(&[F32], |field| {
        for_matrices(field, field.cases(2, &SHAPES), |a, x, what| {
            let (rows, l, u) = x.lu();
            let (rows, l, u) = (
                Vec::from_iter(download(rows).iter().map(|z| z.re as usize)),
                matrix(l),
                matrix(u),
            );
            assert!(l.iter().all(|z| z.norm() < 1.5), "{what}");
            field.assert_small(l.dot(&u) - a.select(Axis(0), &rows), bound(a), norm(a), what);
        });
        Ok(())
    });
}

#[test]
fn qr_factors_are_orthonormal_and_triangular() {
    in_each_field(&[F32], |field| {
        for_matrices(field, field.cases(1, &SHAPES), |a, x, what| {
            for (q, r) in
                [x.qr(), x.qr_complete()].into_iter().take(1 + usize::from(field.is_thorough))
            {
                let (q, r) = (matrix(q), matrix(r));
                assert!(r.indexed_iter().all(|((i, j), z)| i <= j || z.norm() == 0.0), "{what}");
                assert_orthonormal(field, &q, what);
                field.assert_small(q.dot(&r) - a, bound(a), norm(a), what);
            }
        });
        Ok(())
    });
}

#[test]
fn singular_vectors_give_the_matrix_back() {
    in_each_field(&[F32], |field| {
        for_matrices(
            field,
            field.cases(1, &[&SHAPES[1..], &SHAPES[..1]].concat()),
            |a, x, what| {
                let count = a.nrows().min(a.ncols());
                for (u, s, v) in
                    [x.thin_svd(), x.svd()].into_iter().take(1 + usize::from(field.is_thorough))
                {
                    let (u, s, v) = (u.defer().unwrap(), s.defer().unwrap(), v.defer().unwrap());
                    let (u, s, v) =
                        (matrix(u), download(s).into_dimensionality::<Ix1>().unwrap(), matrix(v));
                    assert!(
                        s.iter().is_sorted_by(|a, b| a.re >= b.re && b.re >= 0.0),
                        "{what}: {s}"
                    );
                    assert_orthonormal(field, &u, what);
                    assert_orthonormal(field, &adjoint(&v), what);
                    field.assert_small(
                        (&u.slice(s![.., ..count]) * &s).dot(&v.slice(s![..count, ..])) - a,
                        bound(a),
                        norm(a),
                        what,
                    );
                    field.assert_small(download(x.singular_values()) - s, bound(a), norm(a), what);
                }
            },
        );
        Ok(())
    });
}

#[test]
fn hermitian_eigenvectors_diagonalise() {
    in_each_field(&[ComplexF32], |field| {
        for_matrices(field, field.cases(1, &SQUARES), |a, x, what| {
            let whole = Array2::from_shape_fn(a.dim(), |(i, j)| {
                if i == j {
                    a[(i, i)].re.into()
                } else if i < j {
                    a[(i, j)]
                } else {
                    a[(j, i)].conj()
                }
            });
            let (values, vectors) = x.eigh(UPLO::Upper);
            let (values, vectors) = (values.defer().unwrap(), vectors.defer().unwrap());
            let (values, vectors) = (download(values), matrix(vectors));
            assert!(values.iter().is_sorted_by(|a, b| a.re <= b.re), "{what}");
            assert_orthonormal(field, &vectors, what);
            field.assert_small(
                &vectors * &values - whole.dot(&vectors),
                2.0 * bound(a),
                norm(&whole),
                what,
            );
            field.assert_small(
                download(x.eigvalsh(UPLO::Upper)) - values,
                bound(a),
                norm(&whole),
                what,
            );
        });
        Ok(())
    });
}

#[test]
fn other_eigenvectors_keep_their_directions() {
    in_each_field(&[F32], |field| {
        if !cfg!(feature = "linalg") {
            assert!(
                message(field.upload(&field.random((2, 2))).eigvals().eval())
                    .contains("`linalg` feature")
            );
            return Ok(());
        }
        let check = |a: &Array2<Z>, x: DynExpr, what: &str| {
            let (values, vectors) = x.eig();
            let (values, vectors) = (download(values), matrix(vectors));
            assert!(
                vectors.columns().into_iter().all(|it| (norm(&it) - 1.0).abs() < 1e-5),
                "{what}"
            );
            field.assert_small(
                &vectors * &values - a.dot(&vectors),
                bound(a),
                norm(a) * norm(&vectors),
                what,
            );
        };
        for_matrices(field, field.cases(1, &SQUARES), check);
        let defective =
            Array2::from_shape_fn((30, 30), |(i, j)| Z::from(f64::from(i == j || i + 1 == j)));
        let cyclic = Array2::from_shape_fn((6, 6), |(i, j)| Z::from(f64::from((i + 1) % 6 == j)));
        [("defective", defective), ("cyclic", cyclic)]
            .iter()
            .for_each(|(what, a)| check(a, field.upload(a), what));
        let steps = field.upload(&field.random((2, 2))).eigvals().explain()?;
        assert!(steps.contains("on the host") || steps.contains("by a library"), "{steps}");
        Ok(())
    });
}

#[test]
fn solutions_have_small_residuals() {
    in_each_field(&[F32], |field| {
        for_matrices(field, field.cases(2, &SQUARES), |a, x, what| {
            if what.starts_with("repeated") || what.starts_with("zero") {
                return;
            }
            let right = field.random((a.nrows(), 3));
            let check = |a: &Array2<Z>, found: DynExpr, name| {
                let found = matrix(found);
                field.assert_small(
                    a.dot(&found) - &right,
                    bound(a),
                    norm(a) * norm(&found),
                    (name, what),
                );
            };
            let b = field.upload(&right);
            check(a, x.solve(&b), "solve");
            if field.is_thorough {
                check(a, x.factorize().unwrap().solve(&b), "factorize");
                let inverse = matrix(x.inv());
                field.assert_small(
                    a.dot(&inverse) - Array2::<Z>::eye(a.nrows()),
                    bound(a),
                    norm(a) * norm(&inverse),
                    what,
                );
            }
            if what.starts_with("random") {
                let triangle = |is_kept: fn(usize, usize) -> bool| {
                    Array2::from_shape_fn(a.dim(), |(i, j)| a[(i, j)] * f64::from(is_kept(i, j)))
                };
                check(
                    &(triangle(|i, j| i < j) + Array2::<Z>::eye(a.nrows())),
                    x.solve_triangular(UPLO::Upper, Diag::Unit, &b),
                    "unit",
                );
                let positive = a.dot(&adjoint(a)) + Array2::<Z>::eye(a.nrows());
                let l = matrix(field.upload(&positive).tril(0).cholesky(UPLO::Lower));
                field.assert_small(
                    l.dot(&adjoint(&l)) - &positive,
                    bound(a),
                    norm(&positive),
                    what,
                );
                check(
                    &positive,
                    field.upload(&positive).triu(0).factorizec(UPLO::Upper).unwrap().solve(&b),
                    "factorizec",
                );
            }
        });
        Ok(())
    });
}

#[test]
fn stacks_broadcast() {
    in_each_field(&[F32], |field| {
        for &(left, right, n) in field.cases(
            1,
            &[
                ([70, 1], [1, 3], 4),
                ([1, 1], [2, 3], 5),
                ([3, 12], [1, 1], 11),
                ([2, 3], [2, 3], 40),
            ],
        ) {
            let (a, b) =
                (field.random((left[0], left[1], n, n)), field.random((right[0], right[1], n, 2)));
            let (x, (q, r)) =
                (download(field.upload(&a).solve(field.upload(&b))), field.upload(&a).qr());
            let (product, values) = (
                download(q.dot(r)),
                download(field.upload(&a).singular_values().norm_axis(Axis(2))),
            );
            field.assert_small(product - &a, 30.0, norm(&a), "qr");
            for (i, j) in usm_ndarray::ndarray::indices((x.shape()[0], x.shape()[1])) {
                let (a, b, x) = (
                    a.slice(s![i % left[0], j % left[1], .., ..]),
                    b.slice(s![i % right[0], j % right[1], .., ..]),
                    x.slice(s![i, j, .., ..]),
                );
                field.assert_small(a.dot(&x) - b, bound(&a), norm(&a) * norm(&x), (i, j));
                assert!((values[[i % left[0], j % left[1]]].re / norm(&a) - 1.0).abs() < 1e-5);
            }
        }
        Ok(())
    });
}

#[test]
fn bands_are_solved_along_any_axis() {
    in_each_field(&[F32], |field| {
        for &(below, above, n) in field.cases(1, &[(1, 1, 9), (2, 1, 30), (0, 3, 2), (1, 1, 1)]) {
            let (mut bands, right) =
                (field.random((below + above + 1, n, 5)), field.random((n, 5)));
            // Without pivoting, this would divide by zero.
            bands[(above, 0, 0)] *= f64::from(below == 0 || n == 1);
            let (all, b) = (field.upload(&bands), field.upload(&right));
            let mut found = vec![matrix(all.solve_banded(Axis(0), (below, above), &b))];
            if (below, above) == (1, 1) {
                let [upper, main, lower] =
                    [s![0, 1.., ..], s![1, .., ..], s![2, ..-1, ..]].map(|at| all.slice(at).t());
                found.push(matrix(main.solve_tridiagonal(Axis(1), lower, upper, b.t()).t()));
            }
            for (x, system) in found.iter().flat_map(|x| x.columns().into_iter().zip(0..)) {
                let element = |(i, j): (usize, usize)| {
                    (above + i).checked_sub(j).and_then(|row| bands.get((row, j, system)).copied())
                };
                let a = Array2::from_shape_fn((n, n), |at| element(at).unwrap_or_default());
                field.assert_small(
                    a.dot(&x) - right.column(system),
                    10.0,
                    norm(&a) * norm(&x),
                    (below, above, n),
                );
            }
        }
        Ok(())
    });
}

#[test]
fn an_error_names_its_matrix() {
    in_each_field(&[F32], |field| {
        for &n in field.cases(1, &[3, 40]) {
            let mut host =
                Array::from_shape_fn((2, 2, n, n), |(_, _, i, j)| Z::from(f64::from(i == j)));
            host[(1, 0, 1, 1)] = 0.0.into();
            let (a, b) = (field.upload(&host), field.upload(&field.random(n)));
            for found in [
                a.solve(&b),
                a.solve_triangular(UPLO::Lower, Diag::NonUnit, &b),
                a.matrix_diagonal(0).solve_tridiagonal(Axis(2), 0, 0, a.matrix_diagonal(0)),
            ] {
                assert!(
                    matches!(found.eval(), Err(Error::Singular { matrix, .. }) if matrix == [1, 0])
                );
            }
            assert_eq!(
                message(a.cholesky(UPLO::Lower).eval()),
                "matrix [1, 0] of the stack is not positive definite in cholesky"
            );
            assert_eq!(download(a.det()), array![[1.0, 1.0], [0.0, 1.0]].mapv(Z::from).into_dyn());
            assert!(message(a.slice(s![.., .., 1.., ..]).inv().eval()).contains("not square"));
            assert!(message(a.solve(b.slice(s![1..])).eval()).contains("as many rows"));

            host[(0, 1, 2, 0)] = f64::NAN.into();
            host[(1, 1, 0, 0)] = f64::INFINITY.into();
            for values in
                [field.upload(&host).eigvalsh(UPLO::Lower), field.upload(&host).singular_values()]
            {
                assert!(
                    download(values)
                        .indexed_iter()
                        .all(|(at, value)| value.is_nan() == (at[1] == 1))
                );
            }
        }
        Ok(())
    });
}

#[test]
fn functions_have_numpys_values() {
    in_each_field(&[], |field| {
        let of = |host: Array2<f64>| field.upload(&host.mapv(Z::from));
        let a = of(array![[0.0, 2.0, 1.0], [3.0, -1.0, 4.0], [1.0, 5.0, -2.0]]);
        let flat = of(array![[1.0, 2.0], [2.0, 4.0], [2.0, 4.0]]);
        let (fit, (sign, ln)) =
            (flat.least_squares(a.index_axis(Axis(1), 1)), a.flip(Axis(0)).sln_det());
        let cases: [(DynExpr, &[f64]); 16] = [
            (a.det(), &[36.0]),
            (sign * ln, &[-36f64.ln()]),
            (a.trace(), &[-3.0]),
            (a.matrix_diagonal(1), &[2.0, 4.0]),
            (a.matrix_power(5).dot(a.matrix_power(-4)).index_axis(Axis(0), 1), &[3.0, -1.0, 4.0]),
            (
                a.index_axis(Axis(0), 0).cross(Axis(1), a.slice(s![1.., ..])),
                &[9.0, 3.0, -6.0, -9.0, 1.0, -2.0],
            ),
            (a.opnorm(NormType::MinusOne), &[4.0]),
            (a.opnorm(NormType::Infinity), &[8.0]),
            (flat.opnorm(NormType::Nuclear), &[45f64.sqrt()]),
            (a.vector_norm_axis(Axis(0), 3.0), &[28f64.cbrt(), 134f64.cbrt(), 73f64.cbrt()]),
            (a.vector_norm_axis(Axis(1), -1.0), &[0.0, 12.0 / 19.0, 1.0 / 1.7]),
            (flat.matrix_rank(None), &[1.0]),
            (flat.pinv(None) * 45, &[1.0, 2.0, 2.0, 2.0, 4.0, 4.0]),
            (fit.solution, &[2.0 / 9.0, 4.0 / 9.0]),
            (fit.residual_sum_of_squares, &[170.0 / 9.0]),
            (fit.rank, &[1.0]),
        ];
        for (number, (found, expected)) in cases.into_iter().enumerate() {
            let expected =
                ArrayD::from_shape_fn(&[expected.len()][..], |at| Z::from(expected[at[0]]));
            field.assert_small(
                download(found.flatten()) - &expected,
                if number == 4 { 300.0 } else { 16.0 },
                norm(&expected),
                number,
            );
        }
        Ok(())
    });
}

#[test]
fn a_tall_matrix_keeps_all_its_columns() {
    on_every_device(|queue| {
        let a = Rng::new(1).normal::<f32, _>((600_000, 2), queue).eval()?;
        let b = a.column(0) * 2.0 - a.column(1);
        approx::assert_abs_diff_eq!(
            a.least_squares(b).solution.eval()?,
            array![2.0, -1.0],
            epsilon = 1e-2
        );
        Ok(())
    });
}
