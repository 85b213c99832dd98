//! The `unsafe` forms of `select` and `put` give the same values, and launch no check.

use crate::support::*;
use usm_ndarray::ndarray::{Array, array};
use usm_ndarray::prelude::*;

#[test]
fn select_unchecked_is_one_kernel() {
    on_own_queues(|queue| {
        let host = Array::from_shape_fn((3, 4), |(i, j)| (10 * i + j) as i32);
        let a = UsmArray::from_ndarray(&host, queue)?;
        let at = UsmArray::from_slice(&[3, -4, -1, 1, 1], queue)?;
        // SAFETY: the indices lie in `-4..4`.
        let [of_array, of_view, of_expr] = unsafe {
            [
                a.select_unchecked(Axis(1), &at),
                a.t().select_unchecked(Axis(0), &at).t(),
                a.expr().select_unchecked(Axis(1), &at),
            ]
        };
        let expected = host.select(Axis(1), &[3, 0, 3, 1, 1]);
        assert_eq!(launches(queue, || of_array.to_ndarray())?, (1, expected.clone()));
        assert_eq!((of_view.to_ndarray()?, of_expr.to_ndarray()?), (expected.clone(), expected));
        Ok(())
    });
}

#[test]
fn put_unchecked_lets_the_last_value_win() {
    on_own_queues(|queue| {
        let at = UsmArray::from_slice(&[3, -4, -1], queue)?;
        let values = UsmArray::from_slice(&[5, 6, 7], queue)?;
        let (mut a, mut b) = (UsmArray::zeros(4, queue)?, UsmArray::zeros(4, queue)?);
        let (checked, ()) = launches(queue, || a.put(Axis(0), &at, &values))?;
        // SAFETY: the indices lie in `-4..4`.
        let (unchecked, ()) =
            launches(queue, || unsafe { b.put_unchecked(Axis(0), &at, &values) })?;
        assert!(unchecked < checked);
        assert_eq!((a.to_ndarray()?, b.to_ndarray()?), (array![6, 0, 0, 7], array![6, 0, 0, 7]));
        Ok(())
    });
}
