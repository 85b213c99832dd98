//! The crate's error type.

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A call that fails on one rank fails on all.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    /// This rank's own work failed.
    #[error(transparent)]
    Local(#[from] usm_ndarray::Error),

    /// Another rank failed. Of several, it is the lowest.
    #[error("rank {rank} failed: {message}")]
    #[non_exhaustive]
    Remote { rank: usize, message: String },

    /// The ranks made different calls, or gave different shapes.
    #[error("the ranks disagree in {op}: each must make the same calls, with the same shapes")]
    #[non_exhaustive]
    Mismatch { op: &'static str },

    /// A rank has dropped its cluster, as it does when it returns early or panics. Every later call fails.
    #[error("rank {rank} has left the cluster")]
    #[non_exhaustive]
    Left { rank: usize },

    /// An argument makes no sense.
    #[error("invalid argument in {op}: {reason}")]
    #[non_exhaustive]
    InvalidArgument { op: &'static str, reason: String },
}

impl Error {
    pub(crate) fn invalid(op: &'static str, reason: impl Into<String>) -> Self {
        Self::InvalidArgument { op, reason: reason.into() }
    }
}
