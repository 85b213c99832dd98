//! Makes recordings, keeps them in the context's cache, and queues their commands again.

use super::recorder::{self, Argument, Command, Parameter, Place, Recorder, is_recording, refusal};
use super::{Allocation, CacheKey, Cached, Queue, Strided};
use crate::backend::DeviceAddress;
use crate::element::Scalar;
use crate::error::{Error, Result};
use smallvec::SmallVec;
use std::any::TypeId;
use std::hash::Hash;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

/// What one call gives a loop's body.
pub(crate) struct Bindings {
    /// All that the commands depend on.
    pub key: CacheKey,
    id: u64,
    queue: Queue,
    arrays: SmallVec<[Range<DeviceAddress>; 8]>,
    scalars: SmallVec<[[u64; 2]; 8]>,
    is_borrowed: bool,
}

/// Whatever else the body changed on the host, as numbers.
pub(crate) type Effects = SmallVec<[u64; 2]>;

struct Recording {
    commands: Vec<Command>,
    slots: usize,
    effects: Effects,
}

impl Cached for Recording {
    fn bytes(&self) -> usize {
        // A typical kernel has a dozen arguments.
        self.commands.len() * (size_of::<Command>() + 12 * size_of::<Argument<Place>>())
    }
}

/// Ends the thread's recording, even in a panic.
struct Uninstall;

impl Drop for Uninstall {
    fn drop(&mut self) {
        recorder::install(None);
    }
}

impl Bindings {
    /// `body` is the type of the function that queues the work.
    pub fn new(queue: &Queue, body: TypeId) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (key, id) =
            (CacheKey::of(&(body, queue.0.id)), NEXT_ID.fetch_add(1, Ordering::Relaxed));
        let (arrays, scalars) = Default::default();
        Self { key, id, queue: queue.clone(), arrays, scalars, is_borrowed: false }
    }

    pub fn add_array(&mut self, array: &Strided) -> Result<()> {
        let Strided { region, layout, dtype } = array;
        if region.queue != self.queue {
            return Err(Error::mixed_queues("replay", &self.queue, &region.queue));
        }
        (region.address().bits(), region.bytes, region.kind as u8, layout, dtype)
            .hash(&mut self.key);
        self.is_borrowed |= region.is_borrowed;
        self.arrays.push(array.span());
        Ok(())
    }

    pub fn add_scalar(&mut self, value: Scalar) -> Parameter {
        value.dtype.hash(&mut self.key);
        self.scalars.push(value.parts);
        Parameter { recording: self.id, index: self.scalars.len() - 1 }
    }

    /// Queues the commands that `body` queued for equal bindings. If it has not yet, it is called
    /// and recorded. Within another recording, it is only called.
    ///
    /// # Safety
    /// `body` does the same for all bindings with this key. The arrays are borrowed as it needs
    /// them.
    pub unsafe fn run(mut self, body: impl FnOnce() -> Result<Effects>) -> Result<Effects> {
        let queue = self.queue.clone();
        if is_recording() {
            return body();
        } else if let Some(recording) = queue.lookup::<Recording>(&mut self.key) {
            // SAFETY: the caller's promise.
            return unsafe { self.replay(&recording) }.map(|()| recording.effects.clone());
        }
        let activity = || {
            [&queue.0.launches, &queue.0.transfers]
                .map(|count| count.load(Ordering::Relaxed))
                .iter()
                .sum::<u64>()
        };
        let before = activity();
        let recorder = Recorder {
            id: self.id,
            queue: queue.clone(),
            arrays: self.arrays.to_vec(),
            slots: Vec::new(),
            commands: Vec::new(),
            refusal: None,
            has_failed: false,
        };
        let _uninstall = (recorder::install(Some(recorder)), Uninstall);
        let effects = body()?;
        let recorder = recorder::install(None).expect("it was just installed");
        if let Some(error) = recorder.refusal {
            return Err(error);
        } else if recorder.slots.iter().any(Option::is_some) {
            return Err(refusal("keeps an array that it makes"));
        }
        // Any other work may be that of a thread which the body started.
        let (commands, slots) = (recorder.commands, recorder.slots.len());
        let is_counted = |it: &&Command| {
            matches!(it, Command::Launch { .. } | Command::Library(_) | Command::Copy { .. })
        };
        if !recorder.has_failed
            && activity() - before == commands.iter().filter(is_counted).count() as u64
        {
            queue.remember(&self.key, Recording { commands, slots, effects: effects.clone() });
        }
        Ok(effects)
    }

    /// # Safety
    /// The recording has this key.
    unsafe fn replay(&self, recording: &Recording) -> Result<()> {
        let mut blocks: SmallVec<[Option<Allocation>; 8]> =
            (0..recording.slots).map(|_| None).collect();
        self.queue.submission(self.is_borrowed, |submission| {
            for command in &recording.commands {
                let address = |place| match place {
                    Place::Fixed(address) => address,
                    Place::Slot(slot, bytes) => {
                        blocks[slot].as_ref().expect("it is allocated").region().address() + bytes
                    }
                };
                let bind = |argument: &Argument<Place>| match *argument {
                    Argument::Address(place) => Argument::Address(address(place)),
                    Argument::Scalar(bits) => Argument::Scalar(bits),
                    Argument::Parameter { of, part, .. } => {
                        Argument::Scalar(self.scalars[of.index][part])
                    }
                };
                // SAFETY: each command was valid on the same arrays, and on blocks of the same
                // sizes.
                unsafe {
                    match *command {
                        Command::Allocate { slot, bytes, kind } => {
                            blocks[slot] = Some(self.queue.allocate(bytes, kind)?)
                        }
                        Command::Free { slot } => blocks[slot] = None,
                        Command::Launch { ref kernel, ref arguments, size } => {
                            submission.launch(kernel, arguments.iter().map(bind), size)?
                        }
                        Command::Library(ref job) => submission.run_library(&job.map(address))?,
                        Command::Copy { to, from, bytes } => {
                            self.queue.copy(address(to), address(from), bytes)?
                        }
                        Command::Write { to, ref words } => {
                            submission.write(address(to), words.iter().map(bind))?
                        }
                        Command::Check { from, bytes, ref verdict } => {
                            submission.check(address(from), bytes, verdict)?
                        }
                    }
                }
            }
            Ok(())
        })
    }
}
