//! The crate's error type.

use crate::backend::UsmKind;

/// A result whose error is this crate's.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. There is one variant for each cause, and each message names the operation
/// and the values at fault. Only [`Error::Driver`] can leave a queue unusable.
///
/// # Device errors
/// Any call that allocates, copies, launches a kernel or waits can give these:
///
/// - [`Error::OutOfMemory`] if a result or a temporary does not fit in memory, and
///   [`Error::TooLarge`] if its size in bytes overflows `isize`.
/// - [`Error::Unsupported`] if it needs `f64` and the device has none.
/// - [`Error::Compile`] if the driver refuses a kernel.
/// - [`Error::Driver`] if the driver fails, or earlier work on the queue did.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    /// Two operands have shapes that do not broadcast together.
    #[error("cannot broadcast {left:?} with {right:?} in {op}")]
    #[non_exhaustive]
    Broadcast { op: &'static str, left: Vec<usize>, right: Vec<usize> },

    /// An operand does not broadcast to the shape that it must have.
    #[error("cannot broadcast {from:?} to {to:?} in {op}")]
    #[non_exhaustive]
    BroadcastTo { op: &'static str, from: Vec<usize>, to: Vec<usize> },

    /// Two operands have shapes that do not suit the operation.
    #[error("shapes {left:?} and {right:?} do not fit in {op}: they must {need}")]
    #[non_exhaustive]
    ShapeMismatch { op: &'static str, left: Vec<usize>, right: Vec<usize>, need: &'static str },

    /// A new shape has another number of elements.
    #[error("cannot reshape {from:?} to {to:?} in {op}: they hold different numbers of elements")]
    #[non_exhaustive]
    Reshape { op: &'static str, from: Vec<usize>, to: Vec<usize> },

    /// An array has the wrong number of axes.
    #[error("{op} needs rank {expected}, but the shape is {shape:?}")]
    #[non_exhaustive]
    Rank { op: &'static str, expected: usize, shape: Vec<usize> },

    /// An array has no such axis.
    #[error("axis {axis} is out of range for shape {shape:?} in {op}")]
    #[non_exhaustive]
    Axis { op: &'static str, axis: usize, shape: Vec<usize> },

    /// An index is out of range.
    #[error("index {index} is out of range for length {len} on axis {axis} in {op}")]
    #[non_exhaustive]
    Index { op: &'static str, index: i128, len: usize, axis: usize },

    /// A user kernel used an index that is out of range. It skipped that access and did the rest.
    #[error(
        "index {index} is out of range for length {len} on axis {axis} of `{array}` in kernel \
         {kernel}"
    )]
    #[non_exhaustive]
    KernelIndex { kernel: &'static str, array: String, index: u64, len: usize, axis: usize },

    /// A specialised kernel or device function has no signature for its arguments.
    #[error(
        "there is no specialisation for {wanted}; the signatures are [{}]",
        available.join("; ")
    )]
    #[non_exhaustive]
    NoSignature { wanted: String, available: Vec<String> },

    /// A shape has more axes than any array may.
    #[error("rank {rank} in {op} is past the limit of {limit}")]
    #[non_exhaustive]
    TooManyAxes { op: &'static str, rank: usize, limit: usize },

    /// A number of elements or of bytes does not fit in `isize`.
    #[error("shape {shape:?} is too large in {op}: its size overflows isize")]
    #[non_exhaustive]
    TooLarge { op: &'static str, shape: Vec<usize> },

    /// A reduction with no identity, such as `max`, was given no elements.
    #[error("cannot take the {op} of no elements: an axis that it reduces in {shape:?} is empty")]
    #[non_exhaustive]
    EmptyReduction { op: &'static str, shape: Vec<usize> },

    /// An array whose element type is known only at run time has one that does not suit.
    #[error("{op} does not take {dtype}: convert it with `cast`")]
    #[non_exhaustive]
    ElementType { op: &'static str, dtype: String },

    /// A matrix has no inverse: a pivot is exactly zero. `matrix` is its index in the stack.
    #[error("{} is singular in {op}", name_matrix(matrix))]
    #[non_exhaustive]
    Singular { op: &'static str, matrix: Vec<usize> },

    /// A matrix has no Cholesky factor. `matrix` is its index in the stack.
    #[error("{} is not positive definite in {op}", name_matrix(matrix))]
    #[non_exhaustive]
    NotPositiveDefinite { op: &'static str, matrix: Vec<usize> },

    /// A library's iteration for a matrix did not converge. `matrix` is its index in the stack.
    #[error("{op} did not converge for {}", name_matrix(matrix))]
    #[non_exhaustive]
    NoConvergence { op: &'static str, matrix: Vec<usize> },

    /// An argument makes no sense, such as a step of zero.
    #[error("invalid argument in {op}: {reason}")]
    #[non_exhaustive]
    InvalidArgument { op: &'static str, reason: String },

    /// The operands of one computation live on two queues.
    #[error("{op} has operands on two queues, {first} and {second}: move one with `copy_to`")]
    #[non_exhaustive]
    MixedQueues { op: &'static str, first: String, second: String },

    /// The host asked to touch device memory in place.
    #[error(
        "{op} needs shared or host memory, but this is device memory on {device}: \
         copy it with `to_ndarray` or `copy_to`"
    )]
    #[non_exhaustive]
    HostAccess { op: &'static str, device: String },

    /// The memory cannot be allocated, even after the pool has given back all that it held.
    /// `limit` is the device's largest block, if the request is past that.
    #[error(
        "out of memory on {device}: cannot allocate {bytes} bytes of {kind} memory{}",
        limit.map(|limit| format!(", and its largest block is {limit} bytes")).unwrap_or_default()
    )]
    #[non_exhaustive]
    OutOfMemory { device: String, bytes: usize, kind: UsmKind, limit: Option<usize> },

    /// A block of memory would have no bytes.
    #[error("{op} cannot make a block of zero bytes")]
    #[non_exhaustive]
    ZeroBytes { op: &'static str },

    /// A string names no kind of memory.
    #[error("{name:?} is not a kind of memory: the kinds are device, shared and host")]
    #[non_exhaustive]
    UnknownKind { name: String },

    /// Something that must lie in USM does not.
    #[error("{op} needs USM, but {reason}")]
    #[non_exhaustive]
    NotUsm { op: &'static str, reason: String },

    /// A field of an interface, a DLPack tensor or a layout is wrong.
    #[error("bad `{field}` in {op}: {reason}")]
    #[non_exhaustive]
    Malformed { op: &'static str, field: &'static str, reason: String },

    /// The system could not open, read or write a file.
    #[error("{op} failed on {file}: {detail}")]
    #[non_exhaustive]
    Io { op: &'static str, file: String, kind: std::io::ErrorKind, detail: String },

    /// A file is damaged, is in another format, or holds what no array can.
    #[error("{op} cannot read {file}: {reason}")]
    #[non_exhaustive]
    BadFile { op: &'static str, file: String, reason: String },

    /// A valid file does not hold the dtype, rank or name that was asked for.
    #[error("{op} cannot read {file}: {reason}")]
    #[non_exhaustive]
    FileMismatch { op: &'static str, file: String, reason: String },

    /// The device lacks something, such as `f64`.
    #[error("{device} does not support {what}")]
    #[non_exhaustive]
    Unsupported { device: String, what: String },

    /// A filter string breaks the grammar.
    #[error("bad syntax in device filter {filter:?}: {reason}; the form is backend:type:index")]
    #[non_exhaustive]
    FilterSyntax { filter: String, reason: String },

    /// A filter string matches no device.
    #[error("no device matches {filter:?}; {available}")]
    #[non_exhaustive]
    NoDevice { filter: String, available: String },

    /// A device, or a whole back end, cannot be used.
    #[error("{device} cannot be used: {reason}")]
    #[non_exhaustive]
    UnusableDevice { device: String, reason: String },

    /// An interpreter's [hook](crate::dynamic::Hooks) ended the work early. No array has changed.
    #[error("the work was interrupted")]
    Interrupted,

    /// A driver refused to compile a kernel. The queue is still usable.
    #[error("cannot compile kernel {kernel} for {device}: {log}")]
    #[non_exhaustive]
    Compile { device: String, kernel: String, log: String },

    /// A driver failed. If queued work failed, every later call on that queue gives this error.
    #[error("the driver of {device} failed: {detail}")]
    #[non_exhaustive]
    Driver { device: String, detail: String },
}

fn name_matrix(index: &[usize]) -> String {
    if index.is_empty() { "the matrix".into() } else { format!("matrix {index:?} of the stack") }
}

impl Error {
    pub(crate) fn malformed(
        op: &'static str,
        field: &'static str,
        reason: impl Into<String>,
    ) -> Self {
        Self::Malformed { op, field, reason: reason.into() }
    }

    pub(crate) fn mismatch(
        op: &'static str,
        left: &[usize],
        right: &[usize],
        need: &'static str,
    ) -> Self {
        Self::ShapeMismatch { op, left: left.to_vec(), right: right.to_vec(), need }
    }

    #[cold]
    pub(crate) fn mixed_queues(
        op: &'static str,
        first: &impl ToString,
        second: &impl ToString,
    ) -> Self {
        Self::MixedQueues { op, first: first.to_string(), second: second.to_string() }
    }

    pub(crate) fn wrong_type(op: &'static str, dtype: impl ToString) -> Self {
        Self::ElementType { op, dtype: dtype.to_string() }
    }

    pub(crate) fn no_queue(op: &'static str) -> Self {
        Self::invalid(op, "it has no array to say where it runs")
    }

    pub(crate) fn invalid(op: &'static str, reason: impl Into<String>) -> Self {
        Self::InvalidArgument { op, reason: reason.into() }
    }
}

/// For the calls that panic where ndarray's do.
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
