//! Notes what a thread queues while a recording is being made, so that it can be queued again.
//!
//! A recording names memory in two ways. The arrays that it was given keep their addresses, which
//! are part of its key. A block that it allocates is a slot, which each replay allocates again.

use super::state::{Compiled, Queue};
use crate::backend::library::Job;
use crate::backend::{DeviceAddress, UsmKind};
use crate::error::{Error, Result};
use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

/// The identity of a scalar that each replay binds again.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter {
    /// In any other recording than this one, it is a constant.
    pub(super) recording: u64,
    pub(super) index: usize,
}

/// An argument of a kernel.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Argument<A = DeviceAddress> {
    Address(A),
    /// A number, in the low bits.
    Scalar(u64),
    /// Likewise, as the real or the imaginary part of a parameter.
    Parameter {
        bits: u64,
        of: Parameter,
        part: usize,
    },
}

impl Argument {
    /// Its encoding for a stream.
    pub fn bits(self) -> u64 {
        match self {
            Self::Address(address) => address.bits(),
            Self::Scalar(bits) | Self::Parameter { bits, .. } => bits,
        }
    }
}

/// How many work-groups a launch has, and how many work-items each. Neither is zero.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaunchSize {
    pub groups: usize,
    pub group_size: usize,
    /// Whether it is known to take no longer than the driver needs to launch it.
    pub is_short: bool,
}

impl LaunchSize {
    /// A launch of unknown duration.
    pub fn new(groups: usize, group_size: usize) -> Self {
        Self { groups, group_size, is_short: false }
    }
}

/// Judges the words that a check has read from the device.
pub(crate) type Verdict = Arc<dyn Fn([u64; 2]) -> Result<()> + Send + Sync>;

#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    Fixed(DeviceAddress),
    /// So many bytes into the block of a slot.
    Slot(usize, usize),
}

pub(super) enum Command {
    Allocate { slot: usize, bytes: usize, kind: UsmKind },
    Free { slot: usize },
    Launch { kernel: Arc<Compiled>, arguments: Vec<Argument<Place>>, size: LaunchSize },
    Library(Box<Job<Place>>),
    Copy { to: Place, from: Place, bytes: usize },
    Write { to: Place, words: Vec<Argument<Place>> },
    Check { from: Place, bytes: usize, verdict: Verdict },
}

pub(super) struct Recorder {
    pub id: u64,
    pub queue: Queue,
    /// The spans of the arrays that it was given.
    pub arrays: Vec<Range<DeviceAddress>>,
    /// The span of each slot, or `None` once it is freed.
    pub slots: Vec<Option<Range<DeviceAddress>>>,
    pub commands: Vec<Command>,
    /// The first thing that was refused. The body may have ignored the error.
    pub refusal: Option<Error>,
    /// Whether some work failed. If the body went on, it took a path that other data would not.
    pub has_failed: bool,
}

thread_local! {
    static IS_RECORDING: Cell<bool> = const { Cell::new(false) };
    static RECORDER: RefCell<Option<Recorder>> = const { RefCell::new(None) };
}

/// Whether this thread is making a recording. An algorithm must then decide nothing on the host.
#[inline]
pub(crate) fn is_recording() -> bool {
    IS_RECORDING.get()
}

/// Makes a recorder this thread's, or with `None` ends the recording. Returns the previous one.
pub(super) fn install(recorder: Option<Recorder>) -> Option<Recorder> {
    IS_RECORDING.set(recorder.is_some());
    RECORDER.replace(recorder)
}

/// Adds the command that `make` gives to this thread's recording, if there is one.
#[inline]
pub(super) fn note(
    queue: &Queue,
    make: impl FnOnce(&mut Recorder) -> Result<Command>,
) -> Result<()> {
    if is_recording() { note_slowly(queue, make) } else { Ok(()) }
}

#[cold]
fn note_slowly(queue: &Queue, make: impl FnOnce(&mut Recorder) -> Result<Command>) -> Result<()> {
    RECORDER.with_borrow_mut(|recorder| {
        let recorder = recorder.as_mut().expect("the thread is recording");
        let command = match Arc::ptr_eq(&recorder.queue.0, &queue.0) {
            true => make(recorder),
            false => Err(refusal("uses another queue")),
        };
        let command =
            command.inspect_err(|error| _ = recorder.refusal.get_or_insert(error.clone()))?;
        recorder.commands.push(command);
        Ok(())
    })
}

/// Fails during a recording, since the host would not do this again in a replay.
#[inline]
pub(super) fn refuse_host_access(queue: &Queue) -> Result<()> {
    queue.0.transfers.fetch_add(1, Ordering::Relaxed);
    note(queue, |_| {
        Err(refusal("moves elements to or from the host, or has a shape that depends on them"))
    })
}

/// Notes that something failed that may succeed another time.
#[cold]
pub(super) fn note_failure() {
    if is_recording() {
        RECORDER
            .with_borrow_mut(|recorder| recorder.iter_mut().for_each(|it| it.has_failed = true));
    }
}

/// Notes that the block at an address is freed, if it is a slot's.
#[inline]
pub(super) fn note_free(start: DeviceAddress) {
    if is_recording() {
        RECORDER.with_borrow_mut(|recorder| {
            let Recorder { slots, commands, .. } =
                recorder.as_mut().expect("the thread is recording");
            let is_it = |span: &Option<Range<_>>| span.as_ref().is_some_and(|it| it.start == start);
            if let Some(slot) = slots.iter().rposition(is_it) {
                slots[slot] = None;
                commands.push(Command::Free { slot });
            }
        });
    }
}

pub(super) fn refusal(what: &str) -> Error {
    Error::invalid("replay", format!("the body cannot be recorded, because it {what}"))
}

impl Recorder {
    pub fn place(&self, address: DeviceAddress) -> Result<Place> {
        let in_slot = self.slots.iter().enumerate().rev().find_map(|(slot, span)| {
            let span = span.as_ref().filter(|span| span.contains(&address))?;
            Some(Place::Slot(slot, address.offset_from(span.start) as usize))
        });
        // The address of no bytes is a small number.
        let is_given = address.bits() < 4096 || self.arrays.iter().any(|it| it.contains(&address));
        in_slot
            .or(is_given.then_some(Place::Fixed(address)))
            .ok_or_else(|| refusal("uses an array that is not among its arguments"))
    }

    pub fn arguments(&self, all: impl Iterator<Item = Argument>) -> Result<Vec<Argument<Place>>> {
        let each = all.map(|argument| match argument {
            Argument::Address(address) => self.place(address).map(Argument::Address),
            Argument::Parameter { bits, of, part } if of.recording == self.id => {
                Ok(Argument::Parameter { bits, of, part })
            }
            _ => Ok(Argument::Scalar(argument.bits())),
        });
        each.collect()
    }
}
