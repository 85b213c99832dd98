//! An error on one rank is an error on all, after which the cluster still works.

use usm_mpi::prelude::*;
use usm_mpi::{Error, Result};

#[track_caller]
fn assert_says<T>(outcome: Result<T>, part: &str) {
    let said = outcome.err().expect("it fails").to_string();
    assert!(said.contains(part), "{said}");
}

pub fn all(cluster: &Cluster) -> Result<()> {
    let (queue, is_last) = (cluster.queue(), cluster.rank() + 1 == cluster.size());
    let x = cluster.indices(12, Axis(0), Axis(0)).eval()?;
    assert_says((&x + x.slice(s![1..])).eval(), "cannot broadcast [12] with [11]");
    assert_says(x.slice(s![..0]).max().item(), "no elements");
    assert_says(x.resplit(Axis(1)).eval(), "axis 1");
    assert_says(x.gather_to(cluster.size()), "no rank");

    // Only one rank's index is out of range: before a halo exchange, during one, and inside a collective.
    let table = UsmArray::from_slice(&[0i64; 3], queue)?;
    let picked =
        table.select(Axis(0), UsmArray::from_elem(12, if is_last { 9 } else { 0 }, queue)?);
    let bad = &x + &picked;
    assert_says(bad.eval(), "index 9");
    assert_says((bad.roll(Axis(0), 1) + &x).eval(), "index 9");
    assert_says((&x - bad.cumsum(Axis(0)).sort(Axis(0)).sum()).eval(), "index 9");
    let own = if is_last { table.get(5).map_err(Error::from) } else { Ok(0) };
    assert_eq!(matches!(cluster.agree(own), Err(Error::Remote { .. })), !is_last);

    if cluster.size() > 1 {
        let len = 10 + usize::from(is_last);
        assert_says(cluster.indices(len, Axis(0), Axis(0)).sum().item(), "disagree");
        assert_says(
            if is_last { x.sort(Axis(0)).eval() } else { x.roll(Axis(0), 1).eval() },
            "disagree",
        );
        assert_says(
            DistArray::from_local(UsmArray::<u8, _>::zeros((2, len), queue)?, Axis(0), cluster),
            "disagree",
        );
        let other = if is_last { len } else { 12 };
        assert_says(
            (&x + &UsmArray::<i64, _>::zeros(other, queue)?).sum().item(),
            "cannot broadcast",
        );

        // A rank that returns early drops its cluster.
        let own = Cluster::new()?;
        if !is_last {
            assert_says(own.indices(5, Axis(0), Axis(0)).sum().item(), "has left");
            assert_says(own.barrier(), "has left");
        }
    }
    assert_eq!(x.sum().item()?, 66);
    Ok(())
}
