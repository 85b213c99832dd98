//! Bad arguments give errors that name the values at fault, and leave the target unchanged.

use crate::support::*;
use usm_ndarray::{Pad, Result, concatenate, indices, prelude::*, scalar, stack};

#[track_caller]
pub fn assert_says<T: std::fmt::Debug>(result: Result<T>, words: &[&str]) {
    let message = message(result);
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn a_bad_index_is_named_and_nothing_is_written() {
    on_every_device(|queue| {
        let n = 5000;
        let source = UsmArray::range(0, n as i32, 1, queue)?;
        let mut target = UsmArray::from_elem(n, 7, queue)?;
        let good = indices(n, Axis(0), queue).eval()?;
        for bad in [5000, -5001, i64::MAX, i64::MIN, 1 << 32] {
            let (mut at, text) = (good.to_owned()?, format!("index {bad} "));
            at.set(n - 2, bad)?;
            let says = |result, op| assert_says(result, &[&text, "length 5000", op]);
            let picked = source.select(Axis(0), &at);
            says(picked.sum().eval().map(drop), "select");
            says(target.assign(&picked), "select");
            says(target.assign(source.take_along_axis(Axis(0), &at)), "take_along_axis");
            says(target.update(|x| x + &picked), "select");
            says(target.put(Axis(0), &at, 1), "put");
            says(target.put(Axis(0), &good, &picked), "select");
            says(target.put_along_axis(Axis(0), &at, 1), "put_along_axis");
            says(target.scatter_add(Axis(0), &at, 1), "scatter_add");
        }
        assert_says(target.set(n, 1), &["index 5000", "length 5000", "set"]);
        assert_says(target.get(n), &["index 5000", "length 5000", "get"]);
        assert_says(target.put(Axis(0), &good, source.slice(s![..3])), &["[3]", "[5000]", "put"]);
        assert_says(target.place(source.slice(s![..3]).less(1), &source), &["[3]", "place"]);
        assert_says(target.place(source.less(1), source.slice(s![..0])), &["place"]);
        assert_eq!(target.to_vec()?, vec![7; n]);
        Ok(())
    });
}

#[test]
fn a_bad_index_is_an_error_where_the_result_is_empty() {
    on_every_device(|queue| {
        let mut empty = UsmArray::<i32, _>::zeros((0, 3), queue)?;
        let full = UsmArray::<i32, _>::zeros((2, 3), queue)?;
        for bad in [3, -4] {
            let (at, text) = (UsmArray::from_slice(&[0, bad], queue)?, format!("index {bad} "));
            let each = at.view().insert_axis(Axis(0));
            let says = |result, op| assert_says(result, &[&text, "length 3", op]);
            let picked = empty.select(Axis(1), &at);
            says(picked.eval().map(drop), "select");
            says(picked.sum().eval().map(drop), "select");
            says(picked.sort(Axis(1)).cumsum(Axis(0)).eval().map(drop), "select");
            says(picked.t().dot(&empty).eval().map(drop), "select");
            says(
                concatenate(Axis(0), [picked, full.slice(s![.., ..2]).expr()]).eval().map(drop),
                "select",
            );
            says(full.select(Axis(1), &at).slice(s![..0, ..]).eval().map(drop), "select");
            says(empty.take_along_axis(Axis(1), &each).eval().map(drop), "take_along_axis");
            says(empty.slice_mut(s![.., ..2]).assign(full.row(0).select(Axis(0), &at)), "select");
            says(empty.put(Axis(1), &at, 1), "put");
            says(empty.put_along_axis(Axis(1), &each, 1), "put_along_axis");
            says(empty.scatter_add(Axis(1), &at, 1), "scatter_add");
        }
        let good = UsmArray::from_slice(&[2, -3], queue)?;
        assert_eq!(empty.select(Axis(1), &good).eval()?.shape(), [0, 2]);
        let none = empty.slice(s![.., ..0]);
        assert_says(none.select(Axis(1), &good).eval(), &["length 0", "select"]);
        Ok(())
    });
}

#[test]
fn a_missing_axis_is_an_error_in_every_function() {
    on_every_device(|queue| {
        let mut a = UsmArray::<f32, _>::ones((2, 3), queue)?;
        let (at, axis) = (UsmArray::from_slice(&[0i64], queue)?, Axis(2));
        let each = UsmArray::<i64, _>::zeros((2, 3), queue)?;
        for (name, value) in [
            ("cumsum", a.cumsum(axis)),
            ("cumprod", a.cumprod(axis)),
            ("cumulative_logsumexp", a.cumulative_logsumexp(axis)),
            ("diff", a.diff(1, axis)),
            ("sort", a.sort(axis)),
            ("top_k", a.top_k(1, axis).0),
            ("select", a.select(axis, &at)),
            ("take_along_axis", a.take_along_axis(axis, &each)),
            ("roll", a.roll(axis, 1)),
            ("repeat", a.repeat(axis, 1)),
            ("var_keep", a.var_keep(axis, 0.0)),
            ("concatenate", concatenate(axis, [&a, &a])),
            ("indices", indices((2, 3), axis, queue).cast()),
        ] {
            assert_says(value.eval(), &["axis 2", "[2, 3]", name]);
        }
        assert_says(stack(Axis(3), [&a, &a]).eval(), &["axis 3", "stack"]);
        assert_says(a.repeat_each(axis, &at), &["axis 2", "repeat_each"]);
        assert_says(a.put(axis, &at, 0.0), &["axis 2", "put"]);
        assert_says(a.put_along_axis(axis, &each, 0.0), &["axis 2", "put_along_axis"]);
        assert_says(a.scatter_add(axis, &at, 0.0), &["axis 2", "scatter_add"]);
        assert_says(a.view().try_index_axis_move(axis, 0), &["axis 2", "index_axis_move"]);
        assert_says(a.view().try_moveaxis(Axis(0), axis), &["axis 2", "moveaxis"]);
        assert_says(a.try_slice_axis_inplace(axis, (..).into()), &["axis 2", "slice_axis"]);
        assert_says(a.try_collapse_axis(axis, 0), &["axis 2", "collapse_axis"]);
        Ok(())
    });
}

#[test]
fn shapes_that_do_not_fit_are_named() {
    on_every_device(|queue| {
        let a = UsmArray::<f32, _>::ones((2, 3), queue)?;
        assert_says(a.dot(&a).eval(), &["[2, 3] and [2, 3]", "dot"]);
        assert_says(a.vecdot(a.t()).eval(), &["[2, 3] and [3, 2]", "vecdot"]);
        assert_says(a.tensordot(&a, &[(Axis(0), Axis(1))]).eval(), &["[2, 3]", "tensordot"]);
        assert_says(a.tensordot(&a, &[(Axis(0), Axis(0)); 2]).eval(), &["twice", "tensordot"]);
        assert_says(concatenate(Axis(0), [a.view(), a.t()]).eval(), &["[2, 3] and [3, 2]"]);
        assert_says(stack(Axis(0), [a.view(), a.t()]).eval(), &["[2, 3] and [3, 2]", "stack"]);
        assert_says(concatenate(Axis(0), [&a; 0]).eval(), &["nothing", "concatenate"]);
        assert_says(a.top_k(4, Axis(1)).1.eval(), &["k is 4", "length 3"]);
        assert_says(a.searchsorted(1.0).eval(), &["rank 1", "searchsorted"]);
        assert_says(a.pad(&[(1, 1)], Pad::Edge).eval(), &["[2, 3]", "pad"]);
        assert_says(a.row(0).tril(0).eval(), &["[3]", "tril"]);
        assert_says(a.extract(a.t().less(0.0)), &["[3, 2]", "extract"]);
        assert_says(UsmArray::geomspace(-1f32, 1.0, 3, queue), &["geomspace"]);
        Ok(())
    });
}

#[test]
fn operands_on_two_queues_are_refused() {
    on_every_device(|queue| {
        let mut a = UsmArray::<i64, _>::zeros((20, 20), queue)?;
        let b = a.copy_to(&own_queue(queue.device())?)?;
        for result in [
            a.dot(&b).eval().map(drop),
            a.select(Axis(0), b.row(0)).eval().map(drop),
            a.isin(&b).eval().map(drop),
            concatenate(Axis(0), [&a, &b]).eval().map(drop),
            a.extract(b.equal(0)).map(drop),
            a.bincount_weighted(&b, 0).map(drop),
            a.repeat_each(Axis(0), b.row(0)).map(drop),
            a.put(Axis(0), b.row(0), 1),
            a.scatter_add(Axis(0), b.row(0), 1),
            a.place(b.equal(0), b.row(0)),
        ] {
            assert_says(result, &["two queues"]);
        }
        Ok(())
    });
}

#[test]
fn an_operand_of_scalars_alone_runs_where_the_array_is() {
    on_every_device(|queue| {
        let one = UsmArray::from_elem((), 7, queue)?;
        assert_eq!((one.extract(true)?.to_vec()?, one.extract(false)?.len()), (vec![7], 0));

        let mut a = UsmArray::from_slice(&[1, 2, 3], queue)?;
        let (all, twos) = (scalar(1f32).exp().greater(0.0).broadcast(3), scalar(2).broadcast(3));
        assert_eq!(a.extract(&all)?.to_vec()?, [1, 2, 3]);
        assert_eq!(a.repeat_each(Axis(0), &twos)?.to_vec()?, [1, 1, 2, 2, 3, 3]);
        assert_eq!(twos.bincount_weighted(&a, 0)?.to_vec()?, [0, 0, 6]);
        a.place(&all, scalar(4).broadcast(1))?;
        a.put(Axis(0), &twos, 5)?;
        a.scatter_add(Axis(0), &twos, 1)?;
        assert_eq!(a.to_vec()?, [4, 4, 8]);
        Ok(())
    });
}
