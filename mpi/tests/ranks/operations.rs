//! Each operation, for each split axis, with even, uneven and empty blocks.

use crate::{assert_close, splits};
use usm_mpi::Result;
use usm_mpi::prelude::*;
use usm_ndarray::FftAxes;
use usm_ndarray::half::f16;
use usm_ndarray::ndarray::{Dimension, IntoDimension};

/// Compares an expression of `x`, written once, with the same of the whole array, for each of its splits.
macro_rules! same {
    ($cluster:ident, $whole:ident, |$x:ident| $($expr:expr),+ $(,)?) => {
        for axis in 0..$whole.ndim() {
            for split in splits($cluster, &$whole, Axis(axis))? {
                $(assert_close($cluster, &{ let $x = split.expr(); $expr }.eval()?, { let $x = $whole.expr(); $expr });)+
            }
        }
    };
}

fn noise<D: Dimension>(
    shape: impl IntoDimension<Dim = D>,
    cluster: &Cluster,
) -> Result<UsmArray<f64, D>> {
    Ok(Rng::new(7).normal(shape, cluster.queue()).eval()?)
}

pub fn all(cluster: &Cluster) -> Result<()> {
    for shape in [(19, 6), (2, 3)] {
        let a = noise(shape, cluster)?;
        elementwise_and_slices(cluster, &a)?;
        reductions_and_scans(cluster, &a)?;
    }
    operands_that_are_split_differently(cluster)?;
    writes(cluster)?;
    products(cluster)?;
    transforms(cluster)?;
    sorts(cluster)?;
    random_numbers_and_memory(cluster)?;
    if std::env::var_os("USM_TEST_LARGE").is_some() {
        a_message_of_over_2_gib(cluster)?;
    }
    Ok(())
}

fn elementwise_and_slices(cluster: &Cluster, a: &UsmArray2<f64>) -> Result<()> {
    let (row, column) = (a.row(1), a.slice(s![.., ..1]));
    same!(
        cluster,
        a,
        |x| (2.0 * &x - row.clone()).exp() / (x.abs() + column.clone()),
        x.greater(0.0).if_else(-&x, 1.0).cast::<f32>(),
        x.slice(s![1.., ..-1]) - x.slice(s![..-1, 1..]).tanh(),
        x.slice(s![..;-2, NewAxis, 1..;2]) * x.slice(s![..;2, NewAxis, 1..;-2]),
        x.slice(s![-1, ..]) + x.index_axis(Axis(0), 0),
        x.roll(Axis(0), 1) + x.roll(Axis(0), -5).roll(Axis(1), 2),
        x.flip(Axis(0)).t().insert_axis(Axis(1)).permuted_axes([2, 0, 1]),
        x.diff(2, Axis(0)),
        x.slice(s![..0, ..]) + 1.0,
        &x - x.slice(s![..1, ..]),
    );
    Ok(())
}

fn reductions_and_scans(cluster: &Cluster, a: &UsmArray2<f64>) -> Result<()> {
    for axis in [Axis(0), Axis(1)] {
        same!(
            cluster,
            a,
            |x| x.sum_axis(axis)
                + x.product_axis(axis)
                + x.norm_axis(axis)
                + x.logsumexp_axis(axis),
            (&x - x.mean_keep(axis)) / x.std_keep(axis, 1.0) + x.max_keep(axis) - x.min(),
            x.round().argmax_axis(axis) + 100 * x.round().argmin_axis(axis),
            x.sqrt().argmin_keep(axis) + x.round().argmax(),
            x.greater(0.5).count_nonzero_axis(axis),
            x.greater(-1.0).all_axis(axis) ^ x.greater(1.0).any_axis(axis),
            x.diff(1, axis).pow2().sum_axis(axis),
            x.cast::<f16>().mean_axis(axis),
            x.cumsum(axis) + x.cumprod(axis) + x.cummax(axis) + x.cummin(axis),
            (&x * 50.0).cast::<i8>().cumsum(axis),
            x.slice(s![..0, ..]).sum_axis(axis),
        );
    }
    let wide = noise((5, 70_000), cluster)?;
    assert_close(cluster, cluster.split(&wide, Axis(0)).sum_axis(Axis(0)), wide.sum_axis(Axis(0)));
    Ok(())
}

fn operands_that_are_split_differently(cluster: &Cluster) -> Result<()> {
    let a = noise((7, 7), cluster)?;
    let ([rows, uneven], [columns, _]) =
        (splits(cluster, &a, Axis(0))?, splits(cluster, &a, Axis(1))?);
    assert_close(cluster, &rows * &uneven + &columns - rows.t(), &a * &a + &a - a.t());
    assert_close(
        cluster,
        rows.append(Axis(0), &columns).append(Axis(0), &a),
        concatenate(Axis(0), [&a, &a, &a]),
    );
    assert_close(cluster, uneven.append(Axis(1), &columns), concatenate(Axis(1), [&a, &a]));
    assert_close(cluster, uneven.map_blocks(|x| x.median_axis(Axis(1))), a.median_axis(Axis(1)));
    let moved = uneven.resplit(Axis(1)).eval()?;
    assert_eq!((moved.split_axis(), moved.local_range()), (Some(Axis(1)), columns.local_range()));
    assert_eq!(moved.local().to_vec()?, columns.local().to_vec()?);

    let root = cluster.size() - 1;
    let gathered = (&uneven + 1.0).gather_to(root)?;
    assert_eq!(gathered.is_some(), cluster.rank() == root);
    assert_close(cluster, &DistArray::scatter(gathered.as_deref(), Axis(1), cluster)?, &a + 1.0);
    Ok(())
}

fn writes(cluster: &Cluster) -> Result<()> {
    for axis in [Axis(0), Axis(1)] {
        for mut x in splits(cluster, &noise((11, 9), cluster)?, axis)? {
            let mut a = x.gather()?;
            macro_rules! both {
                ($($call:tt)*) => {
                    x.$($call)*?;
                    a.$($call)*?;
                    assert_close(cluster, &x, a.expr());
                };
            }
            both!(update(|u| u.cos() * 2.0));
            both!(update_slice(s![1..-1, 1..-1], |u| u.slice(s![2.., 1..-1])
                + u.slice(s![..-2, 2..])
                - u.slice(s![1..-1, ..-2])));
            both!(update_slice(s![..;-2, 1..;3], |u| u.slice(s![..6, ..3])));
            both!(update_slice(s![-1, ..], |u| u.slice(s![0, ..])));
            both!(update_slice(s![.., 4], |u| u.sum_axis(Axis(1))));
            both!(update_slice(s![2..3, ..], |_| 0.5));
            both!(update(|u| u.roll(Axis(0), 1) - u.mean()));
        }
    }
    Ok(())
}

fn products(cluster: &Cluster) -> Result<()> {
    for (m, k, n) in [(6, 7, 5), (2, 40, 3)] {
        let (a, b, v) = (noise((m, k), cluster)?, noise((k, n), cluster)?, noise(k, cluster)?);
        same!(cluster, a, |x| x.dot(&b), x.dot(&v), x.t().dot(&x), x.dot(x.t()));
        same!(cluster, v, |x| x.dot(&x), x.dot(&b));
        for right in [Axis(0), Axis(1)].map(|axis| cluster.split(&b, axis)) {
            for left in
                [cluster.split(&a, Axis(0)), cluster.split(&a, Axis(1)), cluster.replicated(&a)]
            {
                assert_close(cluster, left.dot(&right), a.dot(&b));
                assert_close(cluster, left.dot(cluster.split(&v, Axis(0))), a.dot(&v));
            }
            assert_close(cluster, cluster.split(&v, Axis(0)).dot(&right), v.dot(&b));
        }
    }
    Ok(())
}

fn transforms(cluster: &Cluster) -> Result<()> {
    let both = [Axis(0), Axis(1)];
    for shape in [(6, 10), (37, 2)] {
        let a = noise(shape, cluster)?;
        same!(cluster, a, |x| x.fft(both), x.ifft(Axis(0)), x.rfft(both), x.fft(both).irfft(both));
    }
    // Small, with two good factors, and prime.
    for len in [3, 60, 53] {
        let v = noise(len, cluster)?;
        same!(cluster, v, |x| x.fft(Axis(0)), x.ifft(Axis(0)), x.rfft(Axis(0)));
        let half = v.rfft(Axis(0)).eval()?;
        assert_close(
            cluster,
            cluster.split(&half, Axis(0)).irfft_to(Axis(0), len),
            half.irfft(FftAxes::from(Axis(0)).lengths(&[len])),
        );
    }
    Ok(())
}

fn sorts(cluster: &Cluster) -> Result<()> {
    for len in [0, 2, 500] {
        let v = noise(len, cluster)?;
        same!(
            cluster,
            v,
            |x| x.sort(Axis(0)),
            x.sqrt().sort(Axis(0)),
            x.cast::<i32>().sort(Axis(0)),
            (&x * 0.0).sort(Axis(0)).is_sign_negative()
        );
    }
    for shape in [(9, 5), (30, 2)] {
        let a = noise(shape, cluster)?;
        same!(cluster, a, |x| x.sort(Axis(0)), x.sort(Axis(1)));
    }
    Ok(())
}

/// No rank's memory follows the whole array, and an expression with no halo is one kernel.
fn random_numbers_and_memory(cluster: &Cluster) -> Result<()> {
    let context = usm_ndarray::Context::new(cluster.queue().device())?;
    let queue = Queue::in_context(&context, cluster.queue().device())?;
    let own = Cluster::with_queue(&usm_mpi::mpi::topology::SimpleCommunicator::world(), &queue)?;
    let (shape, block) = ((1200, 500), 1200 * 500 * 8 / own.size());
    let x = own.split(Rng::new(3).uniform::<f64, _>(shape, &queue), Axis(0)).eval()?;
    let launches = queue.stats().launches;
    let y = ((&x + 1.0).sqrt() * x.slice(s![.., ..1])).eval()?;
    assert_eq!(queue.stats().launches, launches + 1);
    assert!((y.slice(s![2.., ..]) - x.slice(s![..-2, ..])).sum().item()?.is_finite());
    assert!(queue.stats().peak_bytes_in_use < block * 5 / 2, "{:?}", queue.stats());
    assert_eq!(x.to_ndarray()?, Rng::new(3).uniform::<f64, _>(shape, &queue).to_ndarray()?);
    Ok(())
}

fn a_message_of_over_2_gib(cluster: &Cluster) -> Result<()> {
    let len = (1 << 31) + 12_345;
    let bytes = |len| (usm_ndarray::indices(len, Axis(0), cluster.queue()) % 251).cast::<u8>();
    let on_first = DistArray::from_local(
        bytes(if cluster.rank() == 0 { len } else { 0 }).eval()?,
        Axis(0),
        cluster,
    )?;
    if let Some(moved) = on_first.gather_to(cluster.size() - 1)? {
        assert!(moved.equal(bytes(len)).all().item()?);
    }
    assert!(on_first.gather()?.equal(bytes(len)).all().item()?);
    Ok(())
}
