//! The errors of a back end.

/// Why a call to a back end failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// An allocation failed. The stream is still usable.
    OutOfMemory,
    /// The device lacks this, such as "shared memory". The stream is still usable.
    Unsupported(String),
    /// The driver rejected a command before queueing it, with this message. The stream is still
    /// usable.
    #[cfg_attr(not(all(feature = "cuda", feature = "opencl")), allow(dead_code))]
    Refused(String),
    /// The caller asked for the work to end early. The stream is still usable.
    Interrupted,
    /// Anything else, with the call that failed and the driver's message.
    #[cfg_attr(not(all(feature = "cuda", feature = "opencl")), allow(dead_code))]
    Driver(String),
}

pub(crate) type Outcome<T = ()> = Result<T, Fault>;
