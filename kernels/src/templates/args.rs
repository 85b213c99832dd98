//! A kernel's arguments: what each one means, its value in a launch, and its use in the kernel.

use super::{Role, Spec, Stride};
use crate::Profile;
use crate::ir::{Buffer, Builder, Builtin, Ty, Val};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::ops::Range;

/// An integer that is known when a launch is planned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Size {
    /// The length of an axis.
    Extent(usize),
    /// The number of whole packs along an axis.
    Packs(usize),
    /// The number of whole packs in a range of axes.
    PacksIn(usize, usize),
    /// How many stretches of [`Geometry::stretch`] elements cover an axis.
    Stretches(usize),
    /// The stride of an access along an axis, in elements.
    Stride(usize, usize),
    /// The value of a counter where all coordinates are 0.
    Origin(usize),
    /// [`Geometry::piece`]
    Piece,
    /// [`Geometry::lag`]
    Lag,
    /// [`Geometry::team`], as a power of two.
    TeamBits,
    /// The number of teams in a group, likewise.
    SpacingBits,
}

/// The meaning of an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    /// The address of an access where all coordinates are 0.
    Address(usize),
    /// A scalar of the body, and which part of it.
    Scalar(usize, usize),
    /// A size.
    Size(Size),
    /// What to multiply by in order to divide by a size.
    Multiplier(Size),
    /// What to shift that product by.
    Shift(Size),
}

/// The numbers of one launch.
#[derive(Clone, Debug, Default)]
pub struct Geometry {
    /// The length of each axis.
    pub extents: Vec<usize>,
    /// For each access, its stride along each axis.
    pub strides: Vec<SmallVec<[isize; 8]>>,
    /// For each access, its position where all coordinates are 0.
    pub origins: Vec<isize>,
    /// How many elements of an axis a group takes at once, where it takes a stretch or a tile.
    pub stretch: usize,
    /// How many packs, or blocks, make one piece of a row.
    pub piece: usize,
    /// By how many pieces each stage of a relay follows the one before. Unless it is a scan, that
    /// is at least a row.
    pub lag: usize,
    /// How many work-items share a row, a power of two.
    pub team: usize,
    /// The number of work-groups.
    pub groups: usize,
    /// The number of work-items in each.
    pub group_size: usize,
}

impl Geometry {
    /// The value of a size.
    pub fn size(&self, spec: &Spec, size: Size) -> i64 {
        match size {
            Size::Extent(axis) => self.extents[axis] as i64,
            Size::Packs(axis) => (self.extents[axis] / spec.width(axis)) as i64,
            Size::PacksIn(from, to) => {
                (from..to).map(|axis| self.size(spec, Size::Packs(axis))).product()
            }
            Size::Stretches(axis) => self.extents[axis].div_ceil(self.stretch) as i64,
            Size::Stride(access, axis) => self.strides[access][axis] as i64,
            Size::Origin(access) => self.origins[access] as i64,
            Size::Piece => self.piece as i64,
            Size::Lag => self.lag as i64,
            Size::SpacingBits => (self.group_size / self.team).ilog2().into(),
            Size::TeamBits => self.team.ilog2().into(),
        }
    }

    /// The bits of an argument, unless it is an address or a scalar.
    pub fn value(&self, spec: &Spec, arg: Arg) -> Option<u64> {
        let divisor = |size| self.size(spec, size).max(1) as u64;
        match arg {
            Arg::Address(_) | Arg::Scalar(..) => None,
            Arg::Size(size) => Some(self.size(spec, size) as u64),
            Arg::Multiplier(size) => Some(reciprocal(divisor(size)).0),
            Arg::Shift(size) => Some(reciprocal(divisor(size)).1.into()),
        }
    }
}

/// `(m, s)` such that `n * m >> s` is `n / divisor` for all `n` below 2^31. `m` fits in 32 bits.
fn reciprocal(divisor: u64) -> (u64, u32) {
    let shift = 31 + divisor.next_power_of_two().ilog2();
    ((1u64 << shift).div_ceil(divisor), shift)
}

/// The kernel under construction. An argument is added the first time that it is asked for.
pub(super) struct Frame<'b> {
    pub b: &'b Builder,
    pub spec: &'b Spec,
    pub profile: &'b Profile,
    /// The type of indices.
    pub index: Ty,
    pub dependencies: Vec<u64>,
    buffers: Vec<Option<Buffer<'b>>>,
    args: RefCell<Vec<Arg>>,
    scalars: RefCell<HashMap<Arg, Val<'b>>>,
}

impl<'b> Frame<'b> {
    pub fn new(b: &'b Builder, spec: &'b Spec, profile: &'b Profile) -> Self {
        let mut args = Vec::new();
        let buffers = (spec.body.accesses.iter().enumerate())
            .map(|(i, access)| {
                (access.role != Role::Count).then(|| {
                    args.push(Arg::Address(i));
                    b.buffer_param(
                        access.dtype.storage(),
                        matches!(access.role, Role::Write | Role::Scatter | Role::Board),
                    )
                })
            })
            .collect();
        let index = if spec.wide { Ty::I64 } else { Ty::I32 };
        let dependencies = spec.body.dependencies();
        Self {
            b,
            spec,
            profile,
            index,
            dependencies,
            buffers,
            args: args.into(),
            scalars: RefCell::default(),
        }
    }

    pub fn into_args(self) -> Vec<Arg> {
        self.args.into_inner()
    }

    pub fn buffer(&self, access: usize) -> Buffer<'b> {
        self.buffers[access].expect("a counter has no memory")
    }

    pub fn arg(&self, arg: Arg, ty: Ty) -> Val<'b> {
        *self.scalars.borrow_mut().entry(arg).or_insert_with(|| {
            self.args.borrow_mut().push(arg);
            self.b.scalar_param(ty)
        })
    }

    pub fn size(&self, size: Size) -> Val<'b> {
        self.arg(Arg::Size(size), self.index)
    }

    pub fn packs_in(&self, axes: &Range<usize>) -> Val<'b> {
        self.size(Size::PacksIn(axes.start, axes.end))
    }

    pub fn stride(&self, access: usize, axis: usize) -> Val<'b> {
        match self.spec.body.accesses[access].strides[axis] {
            Stride::Zero => self.int(0),
            Stride::One => self.int(1),
            Stride::Any => self.size(Size::Stride(access, axis)),
        }
    }

    pub fn int(&self, n: usize) -> Val<'b> {
        self.b.literal(self.index, n)
    }

    pub fn lane(&self) -> Val<'b> {
        self.b.builtin(Builtin::LocalId, self.index)
    }

    pub fn group(&self) -> Val<'b> {
        self.b.builtin(Builtin::GroupId, self.index)
    }

    pub fn group_size(&self) -> Val<'b> {
        self.b.builtin(Builtin::GroupSize, self.index)
    }

    /// The work-item's position in the whole launch.
    pub fn item(&self) -> Val<'b> {
        self.group() * self.group_size() + self.lane()
    }

    /// The quotient and the remainder of an index that is not negative.
    pub fn divide(&self, n: Val<'b>, by: Size) -> (Val<'b>, Val<'b>) {
        let quotient = if self.spec.wide {
            n / self.size(by)
        } else {
            let wide = |x: Val<'b>| x.convert(Ty::U32).convert(Ty::U64);
            let (multiplier, shift) =
                (self.arg(Arg::Multiplier(by), Ty::U32), self.arg(Arg::Shift(by), Ty::U32));
            ((wide(n) * wide(multiplier)) >> wide(shift)).convert(Ty::I32)
        };
        (quotient, n - quotient * self.size(by))
    }

    /// The digits of `n` in a mixed radix, with the most significant first.
    pub fn digits(&self, mut n: Val<'b>, radices: &[Size]) -> Vec<Val<'b>> {
        let mut digits = vec![n; radices.len()];
        for (place, &radix) in radices.iter().enumerate().rev() {
            (n, digits[place]) = if place == 0 { (n, n) } else { self.divide(n, radix) };
        }
        digits
    }
}

#[cfg(test)]
mod tests {
    use super::reciprocal;

    #[test]
    fn multiplying_by_the_reciprocal_divides() {
        let top = (1u64 << 31) - 1;
        for divisor in (1..2000).chain([65_535, 65_537, (1 << 30) + 1, top]) {
            let (multiplier, shift) = reciprocal(divisor);
            assert!(multiplier <= u32::MAX.into());
            let last_multiple = top / divisor * divisor;
            for n in [0, divisor - 1, divisor, last_multiple - 1, last_multiple, top] {
                assert_eq!((n * multiplier) >> shift, n / divisor, "{n} / {divisor}");
            }
        }
    }
}
