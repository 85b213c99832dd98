//! Atomic accesses and private arrays, with kernels written directly in IR.

use super::*;
use usm_kernels::ir::Atomic;

const GROUPS: usize = 8;
const LANES: usize = 32;

/// One element for each operation, and what they hold at first.
const UPDATES: [(Atomic, i32); 6] = [
    (Atomic::Add, 3),
    (Atomic::Min, 40),
    (Atomic::Max, 40),
    (Atomic::And, 7),
    (Atomic::Or, 0),
    (Atomic::Xor, 1),
];

fn run(rig: &Rig, kernel: &Kernel, buffers: &[&Memory<'_>], groups: usize) {
    let args: Vec<u64> = buffers.iter().map(|buffer| buffer.address()).collect();
    // SAFETY: every caller passes buffers that fit its kernel, and they wait before the free.
    unsafe { rig.stream.launch(&*rig.build(kernel), &args, groups, LANES) }.unwrap();
}

#[test]
fn updates_of_every_type_lose_nothing_in_global_and_local_memory() {
    on_every_device(|rig| {
        let has_wide = rig.info.profile.wide_atomics && rig.info.profile.f64;
        let types = [Ty::I32, Ty::U32, Ty::F32, Ty::I64, Ty::U64, Ty::F64];
        for ty in types.into_iter().filter(|ty| ty.size() == 4 || has_wide) {
            let least = if ty == ty.unsigned() { 2 } else { -9 };
            let updates = || UPDATES.iter().enumerate().filter(|(_, (op, _))| op.accepts(ty));
            let update = kernel("update", |b, i| {
                let (out, local) = (b.buffer_param(ty, true), b.local(ty, UPDATES.len()));
                let value = (i + least).convert(ty);
                b.when(i.eq(0), || {
                    updates().for_each(|(at, &(_, first))| {
                        local.atomic_store(i + at, value.like(first));
                        out.store(i + at, value.like(first));
                    });
                });
                b.barrier();
                for (at, &(op, _)) in updates() {
                    out.atomic(op, i.like(at), value);
                    local.atomic(op, i.like(at), value);
                }
                b.barrier();
                updates().for_each(|(at, _)| {
                    out.atomic_store(i.like(at + UPDATES.len()), local.atomic_load(i.like(at)));
                });
            });
            let out = rig.upload(&vec![0u8; 2 * UPDATES.len() * ty.size()]);
            run(rig, &update, &[&out], 1);
            let found: Vec<u64> = match ty.size() {
                4 => out.read::<u32>().into_iter().map(u64::from).collect(),
                _ => out.read(),
            };
            for (at, &(op, first)) in updates() {
                let expected = (least..least + LANES as i32).fold(first, |a, b| match op {
                    Atomic::Add => a + b,
                    Atomic::Min => a.min(b),
                    Atomic::Max => a.max(b),
                    Atomic::And => a & b,
                    Atomic::Or => a | b,
                    _ => a ^ b,
                });
                let expected = ty.encode_int(expected.into());
                assert_eq!([found[at], found[at + UPDATES.len()]], [expected; 2], "{op:?} {ty}");
            }
        }
    });
}

#[test]
fn an_update_gives_each_work_item_a_different_old_value() {
    let draw = kernel("draw", |b, i| {
        let [cells, out] = [(); 2].map(|()| b.buffer_param(Ty::F32, true));
        let mine = (i + 1).convert(Ty::F32);
        out.store(i * 3, cells.atomic(Atomic::Add, i.like(0), mine.like(1)));
        out.store(i * 3 + 1, cells.atomic(Atomic::Exchange, i.like(1), mine));
        out.store(i * 3 + 2, cells.compare_exchange(i.like(2), mine.like(0), mine));
    });
    on_every_device(|rig| {
        let (cells, out) = (rig.upload(&[0f32; 3]), rig.upload(&[0f32; 3 * GROUPS * LANES]));
        run(rig, &draw, &[&cells, &out], GROUPS);
        let (cells, out) = (cells.read::<f32>(), out.read::<f32>());
        let seen = |cell: usize| {
            let values = out[cell..].iter().step_by(3).chain([&cells[cell]]);
            let mut values: Vec<usize> = values.map(|&value| value as usize).collect();
            values.sort();
            values
        };
        let all: Vec<usize> = (0..=GROUPS * LANES).collect();
        assert_eq!([seen(0), seen(1)], [all.clone(), all]);
        assert_eq!(seen(2)[0], 0);
        assert_eq!(seen(2)[1..], [cells[2] as usize; GROUPS * LANES]);
    });
}

#[test]
fn each_work_item_has_its_own_private_array() {
    let pick = kernel("pick", |b, i| {
        let (out, own) = (b.buffer_param(Ty::I32, true), b.private(Ty::I32, 5));
        (0..5).for_each(|at| own.store(i.like(at), i * 10 + at));
        own.store(i % 3, -i);
        out.store(i, own.load(i % 5));
    });
    on_every_device(|rig| {
        let out = rig.upload(&[0u32; GROUPS * LANES]);
        run(rig, &pick, &[&out], GROUPS);
        let expected = |i: i32| if i % 3 == i % 5 { -i } else { i * 10 + i % 5 } as u32;
        let expected: Vec<u32> = (0..(GROUPS * LANES) as i32).map(expected).collect();
        assert_eq!(out.read::<u32>(), expected);
    });
}

#[test]
fn an_atomic_sum_keeps_subnormal_numbers() {
    on_every_device(|rig| {
        if !rig.info.f32_subnormals {
            return skip("the device flushes them");
        }
        let add = kernel("add", |b, i| {
            let out = b.buffer_param(Ty::F32, true);
            out.atomic(Atomic::Add, i.like(0), i.like(3).bitcast(Ty::F32));
        });
        let out = rig.upload(&[f32::from_bits(5)]);
        run(rig, &add, &[&out], GROUPS);
        assert_eq!(out.read::<u32>(), [5 + 3 * (GROUPS * LANES) as u32]);
    });
}
