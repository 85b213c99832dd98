//! The arguments of a compiled user kernel.

/// What the host passes for one parameter of the IR. The first number is the index of a parameter
/// of the user's function, or an axis of the range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    /// The address of an array's first element.
    Address(usize),
    /// The length of an array along an axis.
    Length(usize, usize),
    /// The stride of an array along an axis, in elements.
    Stride(usize, usize),
    /// One scalar of a by-value parameter, with tuples, arrays and complex numbers flattened.
    Scalar(usize, usize),
    /// The number of work-items.
    GlobalSize(usize),
    /// The number of work-items in a work-group.
    LocalSize(usize),
    /// The number of groups. The product over the axes is less than 2^32.
    Groups(usize),
    /// The address of the status buffer: three `u32` that start as zero. If a bounds check fails,
    /// they get the index of its [`CheckSite`](super::CheckSite) plus one, then the low and the
    /// high half of the array index.
    Status,
}
