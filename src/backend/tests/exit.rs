//! Processes that end while their drivers are busy.

use super::*;
use std::sync::mpsc;

/// No cache has this kernel, so a driver that compiles at the launch is caught doing that.
fn fresh() -> Kernel {
    kernel("fresh", |b, i| {
        let value = (i.convert(Ty::U32) ^ fastrand::u32(..)).convert(Ty::F32).sin();
        b.buffer_param(Ty::F32, true).store(i, value);
    })
}

/// Runs [`fresh`] over a block that is never freed.
fn launch(rig: &Rig, program: &dyn Program, block: &'static Memory<'_>) {
    // SAFETY: there is one number for each work-item.
    unsafe { rig.stream.launch(program, &[block.address()], block.block.bytes / 256, 64) }.unwrap();
}

/// A rig and a block on each device, which are never dropped.
fn leaked() -> impl Iterator<Item = (&'static Rig, &'static Memory<'static>)> {
    DEVICES.iter().map(|(platform, device)| {
        let rig = &*Box::leak(Box::new(Rig::new(platform, *device)));
        (rig, &*Box::leak(Box::new(rig.allocate(1 << 20, UsmKind::Device).unwrap())))
    })
}

#[test]
fn a_process_may_end_with_work_queued() {
    if !is_alone() {
        return;
    }
    for (rig, block) in leaked() {
        let programs = [(); 2].map(|()| rig.build(&fresh()));
        programs.iter().cycle().take(20).for_each(|program| launch(rig, &**program, block));
        std::mem::forget(programs);
    }
}

#[test]
fn a_process_may_end_while_other_threads_compile_and_launch() {
    if !is_alone() {
        return;
    }
    let (report, reports) = mpsc::channel();
    for (rig, block) in leaked() {
        for _ in 0..2 {
            let mut report = Some(report.clone());
            std::thread::spawn(move || {
                loop {
                    launch(rig, &*rig.build(&fresh()), block);
                    drop(report.take());
                }
            });
        }
    }
    drop(report);
    // It returns when every thread is past its first iteration.
    assert_eq!(reports.recv(), Err::<(), _>(mpsc::RecvError));
}
