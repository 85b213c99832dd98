//! A kernel that shows whether a driver computes as ours assume. Some promise more than they do.

use crate::backend::{Block, Outcome, Session, UsmKind};
use usm_kernels::ir::{Builder, Kernel, Ty};

/// More turns than old versions of lavapipe take before they leave a loop in silence.
const TURNS: u32 = 70_000;
/// What a driver that fails each check does.
const FAULTS: [&str; 4] = [
    "ends long loops early",
    "does not fuse multiply-add in f32",
    "does not fuse multiply-add in f64",
    "does not round quotients and square roots of f64 correctly",
];

/// Its arguments are the results, the number of turns, and 1 in `f32`.
fn kernel(has_f64: bool) -> Kernel {
    let b = Builder::new("probe", Some(1), false);
    let (results, turns, one) =
        (b.buffer_param(Ty::U64, true), b.scalar_param(Ty::U32), b.scalar_param(Ty::F32));
    let state = b.var(turns);
    b.advance(b.var(turns.like(0)), turns, turns.like(1), |turn| {
        state.set((state.get() * 3) ^ turn)
    });
    let single = one + 2f64.powi(-20);
    let mut values = vec![state.get(), single.mul_add(single, -(single * single)).bitcast(Ty::U32)];
    if has_f64 {
        let double = one.convert(Ty::F64) + 2f64.powi(-40);
        let rounded = (2..10).map(|n| {
            (double * n).sqrt().bitcast(Ty::U64) ^ (double / (double * n + 1.0)).bitcast(Ty::U64)
        });
        values.extend(
            [double.mul_add(double, -(double * double)).bitcast(Ty::U64)]
                .into_iter()
                .chain(rounded.reduce(|a, b| a + b)),
        );
    }
    values
        .into_iter()
        .enumerate()
        .for_each(|(at, value)| results.store(b.literal(Ty::I32, at), value.convert(Ty::U64)));
    b.finish()
}

fn expected() -> [u64; 4] {
    let (state, double) =
        ((0..TURNS).fold(TURNS, |state, turn| state.wrapping_mul(3) ^ turn), 1.0 + 2f64.powi(-40));
    let rounded = (2..10)
        .map(f64::from)
        .map(|n| (double * n).sqrt().to_bits() ^ (double / (double * n + 1.0)).to_bits());
    [
        state.into(),
        2f32.powi(-40).to_bits().into(),
        2f64.powi(-80).to_bits(),
        rounded.fold(0, u64::wrapping_add),
    ]
}

fn run(session: &impl Session, has_f64: bool) -> Outcome<[u64; 4]> {
    let (program, stream, (bytes, kind)) = (
        session.build(0, &kernel(has_f64))?,
        session.stream(0)?,
        (size_of::<[u64; 4]>(), UsmKind::Host),
    );
    let start = session.allocate(0, bytes, kind)?;
    // SAFETY: the block is host memory for four results, and is read and freed after the wait.
    unsafe {
        start
            .as_ptr()
            .cast::<[u64; 4]>()
            .write([0, 0, expected()[2], expected()[3]].map(|it| if has_f64 { 0 } else { it }));
        let queued = stream.launch(
            &*program,
            &[start.address().bits(), TURNS.into(), 1f32.to_bits().into()],
            1,
            1,
        );
        let results = stream.wait().and(queued).map(|()| start.as_ptr().cast::<[u64; 4]>().read());
        session.free(Block { start, bytes, kind, device: None });
        results
    }
}

/// Why a device cannot be used, if it cannot.
pub(super) fn check(session: &impl Session, has_f64: bool) -> Result<(), String> {
    let found = run(session, has_f64)
        .map_err(|fault| format!("its driver cannot run a kernel: {fault:?}"))?;
    let wrong = (0..FAULTS.len()).find(|&at| found[at] != expected()[at]);
    wrong.map_or(Ok(()), |at| {
        Err(format!("its driver {}, and would give wrong results: install a newer one", FAULTS[at]))
    })
}
