//! What the planner promises to routines.

use super::*;
use crate::error::Result;
use crate::graph::{Buffer, Graph, Signature};
use crate::{Context, Expr, Queue, UsmArray};
use ndarray::Ix1;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use usm_kernels::ops::Op;

static LOWERINGS: AtomicUsize = AtomicUsize::new(0);

/// Gives the quotients and the remainders of a vector, by way of a temporary.
#[derive(Hash)]
struct Divide {
    by: usize,
}

impl Routine for Divide {
    fn lower(
        &self,
        inputs: &[Buffer],
        results: &[Option<Buffer>],
        to: &mut Lowering<'_>,
    ) -> Result<()> {
        LOWERINGS.fetch_add(1, Relaxed);
        let copy = to.temporary(&inputs[0].layout.shape, inputs[0].dtype)?;
        to.assign(&copy, Graph::buffer(&inputs[0]));
        let x = Graph::buffer(&copy);
        for (result, op) in results.iter().zip([Op::Div, Op::Rem]) {
            result.iter().for_each(|result| to.assign(result, x.binary(op, &x.integer(self.by))));
        }
        Ok(())
    }
}

fn divide<'a>(x: Expr<'a, i32, Ix1>, by: usize) -> Result<[Expr<'a, i32, Ix1>; 2]> {
    let result = Signature::row_major(x.graph.dtype()?, x.shape()?);
    let node = call("divide", Divide { by }, [result.clone(), result], [x.graph]);
    Ok([0, 1].map(|index| Expr::new(node.result(index))))
}

#[test]
fn a_routine_is_data_with_several_results_and_is_lowered_once_for_each_key() -> Result<()> {
    let device = Queue::new()?.device().clone();
    let queue = Queue::in_context(&Context::new(&device)?, &device)?;
    let a = UsmArray::from_slice(&[7, 23, 38], &queue)?;
    let backwards = || a.slice(ndarray::s![..;-1]).expr();

    let [quotients, remainders] = divide(backwards(), 10)?;
    let plan = (&quotients + &remainders).explain()?;
    assert!(plan.starts_with("4 steps"), "{plan}");
    assert!(remainders.explain()?.starts_with("2 steps"), "an unwanted result is not computed");
    assert_eq!((queue.stats().launches, queue.stats().compiles), (0, 0));

    let before = LOWERINGS.load(Relaxed);
    for (by, expected) in [(10, [308, 203, 7]), (10, [308, 203, 7]), (7, [503, 302, 100])] {
        let [quotients, remainders] = divide(backwards(), by)?;
        assert_eq!((quotients * 100 + remainders).to_vec()?, expected);
    }
    assert_eq!(LOWERINGS.load(Relaxed) - before, 2);
    Ok(())
}

#[test]
fn the_steps_of_sorts_products_and_checks_are_known_before_they_run() -> Result<()> {
    let queue = Queue::new()?;
    let queue = Queue::in_context(&Context::new(queue.device())?, queue.device())?;
    let (a, at) =
        (UsmArray::<f32, _>::ones((70, 70), &queue)?, UsmArray::<i64, _>::zeros(3, &queue)?);
    let x = a.dot(&a).sort(ndarray::Axis(0)).select(ndarray::Axis(1), &at);
    let (plan, before) = (x.explain()?, queue.stats().launches);
    x.eval()?;
    // The check reads a number back, and launches nothing.
    let steps = queue.stats().launches - before + 1;
    assert!(plan.starts_with(&format!("{steps} steps")), "{plan}");
    assert!(["sort", "matrix product", "check"].iter().all(|word| plan.contains(word)), "{plan}");
    Ok(())
}
