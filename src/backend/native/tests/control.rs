//! Execution masks, and operations across lanes.

use super::{Isa, address, item, kernel, lane, launch};
use usm_kernels::ir::{Binary, Builtin, Ty};

#[test]
fn lanes_leave_a_divergent_loop_independently() {
    let kernel = kernel(|b| {
        let (n, steps) = (b.var(item(b) + 1), b.var(b.literal(Ty::U32, 0)));
        b.repeat(
            || n.get().ne(1),
            || {
                b.branch((n.get() & 1).eq(0), || n.set(n.get() / 2), || n.set(n.get() * 3 + 1));
                steps.set(steps.get() + 1);
            },
        );
        b.buffer_param(Ty::U32, true).store(item(b), steps.get());
    });
    let next = |&n: &u64| (n != 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 });
    let wanted = (1..=6000).map(|n| std::iter::successors(Some(n), next).count() as u32 - 1);
    for isa in Isa::all() {
        let mut out = vec![0u32; 6000];
        launch(isa, &kernel, &[address(&mut out)], 20, 300);
        assert!(out.into_iter().eq(wanted.clone()), "{isa}");
    }
}

#[test]
fn inactive_lanes_neither_trap_nor_touch_memory() {
    let kernel = kernel(|b| {
        let (out, lane) = (b.buffer_param(Ty::I64, true), lane(b));
        let is_on = (lane % 3).eq(1);
        let (far, divisor) = (is_on.select(lane, 1i128 << 40), is_on.select(lane, 0));
        b.when(is_on, || out.store(far, (out.load(far) + 1000) / divisor));
        b.when(lane.lt(0), || out.store(lane.like(1i128 << 40), out.load(lane - (1i128 << 40))));
    });
    for isa in Isa::all() {
        let mut out = [0i64; 50];
        launch(isa, &kernel, &[address(&mut out)], 1, 50);
        assert!(out.into_iter().eq((0..50).map(|i| if i % 3 == 1 { 1000 / i } else { 0 })));
    }
}

#[test]
fn a_uniform_value_assigned_by_the_first_lanes_reaches_the_whole_group() {
    let kernel = kernel(|b| {
        let (out, lane) = (b.buffer_param(Ty::I64, true), lane(b));
        let (uniform, varying) = (b.var(lane.like(0)), b.var(lane * lane));
        b.lanes(lane.min(0) + 5, || {
            uniform.set(lane.group_reduce(Binary::Add));
            varying.set(lane.group_reduce(Binary::Max));
        });
        out.store(lane, uniform.get() * 100 + varying.get());
    });
    for isa in Isa::all() {
        let mut out = [0i64; 70];
        launch(isa, &kernel, &[address(&mut out)], 1, 70);
        assert_eq!(out, [1004; 70]);
    }
}

#[test]
fn shuffles_and_barriers_share_values() {
    let kernel = kernel(|b| {
        let (out, partial_sums) = (b.buffer_param(Ty::I32, true), b.local(Ty::I32, 4));
        let lane = b.builtin(Builtin::LocalId, Ty::I32);
        let sum = [1, 2, 4, 8, 16].iter().fold(lane, |sum, &mask| sum + sum.shuffle_xor(mask));
        b.when((lane & 31).eq(0), || partial_sums.store(lane >> 5, sum));
        b.barrier();
        out.store(lane, partial_sums.load(lane & 3));
    });
    for isa in Isa::all() {
        let mut out = [0i32; 128];
        launch(isa, &kernel, &[address(&mut out)], 1, 128);
        assert!(out.into_iter().eq((0..128).map(|i| 496 + 1024 * (i % 4))));
    }
}

#[test]
fn a_vector_access_covers_consecutive_elements() {
    let kernel = kernel(|b| {
        let (from, to) = (b.buffer_param(Ty::U16, false), b.buffer_param(Ty::U16, true));
        let mut vector = from.load_vector(item(b) * 4, 4);
        vector.reverse();
        to.store_vector((item(b) * 4).convert(Ty::I32), &vector);
    });
    for isa in Isa::all() {
        let (mut from, mut to) = (Vec::from_iter(0..400u16), [0u16; 400]);
        launch(isa, &kernel, &[address(&mut from), address(&mut to)], 2, 50);
        assert!(to.into_iter().eq((0..400).map(|i| i ^ 3)));
    }
}

#[test]
fn a_load_keeps_its_value_when_another_buffer_is_the_same_memory() {
    let kernel = kernel(|b| {
        let [one, other] = [(); 2].map(|()| b.buffer_param(Ty::F32, true));
        let old = one.load(lane(b));
        other.store(lane(b), old * 2.0);
        one.store(lane(b), one.load(lane(b)) + old);
    });
    for isa in Isa::all() {
        let mut data = [1f32; 75];
        launch(isa, &kernel, &[address(&mut data); 2], 1, 75);
        assert_eq!(data, [3.0; 75]);
    }
}
