//! A fused kernel's arguments: what each one means, and its value in a launch.

use super::Spec;
use smallvec::SmallVec;

/// An integer that is known when a launch is planned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    /// The length of an axis.
    Extent(usize),
    /// The number of whole vectors along an axis.
    Vectors(usize),
    /// The number of whole vectors in the axes from the first up to, but without, the second.
    VectorsIn(usize, usize),
    /// How many blocks of [`Geometry::block_len`] indices cover an axis.
    Blocks(usize),
    /// The stride of an access along an axis, in elements.
    Stride(usize, usize),
    /// The value of an iota where all coordinates are 0.
    Origin(usize),
    /// [`Geometry::chunk_len`]
    ChunkLen,
    /// [`Geometry::block_len`]
    BlockLen,
    /// [`Geometry::bins_len`]
    BinsLen,
    /// [`Geometry::groups`]
    Groups,
    /// [`Geometry::phase_delay`]
    PhaseDelay,
    /// The base-2 logarithm of [`Geometry::threads_per_row`].
    Log2ThreadsPerRow,
    /// The base-2 logarithm of the number of cooperative groups in a work-group.
    Log2RowsPerGroup,
}

/// The meaning of an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    /// The address of an access where all coordinates are 0.
    Address(usize),
    /// A scalar of the body, and its real (0) or imaginary (1) part.
    Scalar(usize, usize),
    /// A size.
    Size(Size),
    /// The magic number that divides by a size, with a multiplication and a shift.
    Multiplier(Size),
    /// The shift that goes with the magic number for a size.
    Shift(Size),
}

/// The sizes and strides of one launch.
#[derive(Clone, Debug, Default)]
pub struct Geometry {
    /// The length of each axis.
    pub extents: Vec<usize>,
    /// For each access, its stride along each axis.
    pub strides: Vec<SmallVec<[isize; 8]>>,
    /// For each access, its index where all coordinates are 0.
    pub origins: Vec<isize>,
    /// The length of a block: the edge of a tile, the depth of a strip, or else the work-group
    /// size.
    pub block_len: usize,
    /// The length of a chunk. It counts blocks or tiles if the schedule loops over those, and
    /// otherwise vectors.
    pub chunk_len: usize,
    /// The elements in one copy of a scatter's target.
    pub bins_len: usize,
    /// For decoupled look-back, by how many chunks each phase trails the one before it. A reduction
    /// needs at least the chunks of one row.
    pub phase_delay: usize,
    /// The size of a cooperative group, a power of two.
    pub threads_per_row: usize,
    /// The number of work-groups.
    pub groups: usize,
    /// The size of a work-group.
    pub group_size: usize,
}

impl Geometry {
    /// The value of a size.
    pub fn size(&self, spec: &Spec, size: Size) -> i64 {
        match size {
            Size::Extent(axis) => self.extents[axis] as i64,
            Size::Vectors(axis) => (self.extents[axis] / spec.vector_width(axis)) as i64,
            Size::VectorsIn(from, to) => {
                (from..to).map(|axis| self.size(spec, Size::Vectors(axis))).product()
            }
            Size::Blocks(axis) => self.extents[axis].div_ceil(self.block_len) as i64,
            Size::Stride(access, axis) => self.strides[access][axis] as i64,
            Size::Origin(access) => self.origins[access] as i64,
            Size::ChunkLen => self.chunk_len as i64,
            Size::BlockLen => self.block_len as i64,
            Size::BinsLen => self.bins_len as i64,
            Size::Groups => self.groups as i64,
            Size::PhaseDelay => self.phase_delay as i64,
            Size::Log2RowsPerGroup => (self.group_size / self.threads_per_row).ilog2().into(),
            Size::Log2ThreadsPerRow => self.threads_per_row.ilog2().into(),
        }
    }

    /// The bits of an argument, unless it is an address or a scalar.
    pub fn value(&self, spec: &Spec, arg: Arg) -> Option<u64> {
        let divisor = |size| self.size(spec, size).max(1) as u64;
        match arg {
            Arg::Address(_) | Arg::Scalar(..) => None,
            Arg::Size(size) => Some(self.size(spec, size) as u64),
            Arg::Multiplier(size) => Some(magic_division(divisor(size)).0),
            Arg::Shift(size) => Some(magic_division(divisor(size)).1.into()),
        }
    }
}

/// Granlund and Montgomery's division by an invariant integer: `(m, s)` such that `n * m >> s` is
/// `n / divisor` for all `n` below 2^31. `m` fits in 32 bits.
fn magic_division(divisor: u64) -> (u64, u32) {
    let shift = 31 + divisor.next_power_of_two().ilog2();
    ((1u64 << shift).div_ceil(divisor), shift)
}

#[cfg(test)]
mod tests {
    use super::magic_division;

    #[test]
    fn multiplying_by_the_magic_number_divides() {
        let top = (1u64 << 31) - 1;
        for divisor in (1..2000).chain([65_535, 65_537, (1 << 30) + 1, top]) {
            let (multiplier, shift) = magic_division(divisor);
            assert!(multiplier <= u32::MAX.into());
            let last_multiple = top / divisor * divisor;
            for n in [0, divisor - 1, divisor, last_multiple - 1, last_multiple, top] {
                assert_eq!((n * multiplier) >> shift, n / divisor, "{n} / {divisor}");
            }
        }
    }
}
