//! The errors of a back end.

/// Why a driver did not do as asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// There was no room. Nothing else was harmed.
    OutOfMemory,
    /// The device lacks this, such as "shared memory". Nothing else was harmed.
    Unsupported(String),
    /// The driver rejected a command before queueing it, in these words. Nothing else was harmed.
    #[cfg_attr(not(feature = "opencl"), allow(dead_code))]
    Refused(String),
    /// Anything else, with the call that failed and the driver's words.
    #[cfg_attr(not(any(feature = "cuda", feature = "opencl")), allow(dead_code))]
    Driver(String),
}

pub(crate) type Outcome<T = ()> = Result<T, Fault>;
