//! The state that all parts of a fused kernel's template share: its builder and its parameters.

use super::{Arg, Role, Size, Spec, Stride};
use crate::Profile;
use crate::ir::{Buffer, Builder, Builtin, Ty, Val};
use foldhash::HashMap;
use std::cell::RefCell;
use std::ops::Range;

/// A fused kernel under construction. A scalar parameter is declared when it is first asked for.
pub(super) struct KernelContext<'b> {
    pub b: &'b Builder,
    pub spec: &'b Spec,
    pub profile: &'b Profile,
    /// The type of indices.
    pub index: Ty,
    /// For each term, the set of axes that its value depends on.
    pub dependencies: Vec<u64>,
    buffers: Vec<Option<Buffer<'b>>>,
    args: RefCell<Vec<Arg>>,
    scalars: RefCell<HashMap<Arg, Val<'b>>>,
}

impl<'b> KernelContext<'b> {
    pub fn new(b: &'b Builder, spec: &'b Spec, profile: &'b Profile) -> Self {
        let mut args = Vec::new();
        let buffers = (spec.body.accesses.iter().enumerate())
            .map(|(i, access)| {
                (access.role != Role::Iota).then(|| {
                    args.push(Arg::Address(i));
                    b.buffer_param(
                        access.dtype.storage(),
                        matches!(access.role, Role::Write | Role::Scatter | Role::TileStatus),
                    )
                })
            })
            .collect();
        let index = if spec.wide_indices { Ty::I64 } else { Ty::I32 };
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
        self.buffers[access].expect("an iota has no memory")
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

    /// The number of whole vectors in a range of axes.
    pub fn vectors_in(&self, axes: &Range<usize>) -> Val<'b> {
        self.size(Size::VectorsIn(axes.start, axes.end))
    }

    pub fn stride(&self, access: usize, axis: usize) -> Val<'b> {
        match self.spec.body.accesses[access].strides[axis] {
            Stride::Zero => self.int(0),
            Stride::One => self.int(1),
            Stride::Any => {
                let first = self.spec.body.accesses[access].same_strides_as.unwrap_or(access);
                self.size(Size::Stride(first, axis))
            }
        }
    }

    /// A constant of the index type.
    pub fn int(&self, n: usize) -> Val<'b> {
        self.b.literal(self.index, n)
    }

    pub fn local_id(&self) -> Val<'b> {
        self.b.builtin(Builtin::LocalId, self.index)
    }

    pub fn group_id(&self) -> Val<'b> {
        self.b.builtin(Builtin::GroupId, self.index)
    }

    pub fn group_size(&self) -> Val<'b> {
        self.b.builtin(Builtin::GroupSize, self.index)
    }

    /// The work-item's index in the whole launch.
    pub fn global_id(&self) -> Val<'b> {
        self.group_id() * self.group_size() + self.local_id()
    }

    /// The quotient and the remainder of an index that is not negative.
    pub fn divide(&self, n: Val<'b>, by: Size) -> (Val<'b>, Val<'b>) {
        let quotient = if self.spec.wide_indices {
            n / self.size(by)
        } else {
            let wide = |x: Val<'b>| x.convert(Ty::U32).convert(Ty::U64);
            let (multiplier, shift) =
                (self.arg(Arg::Multiplier(by), Ty::U32), self.arg(Arg::Shift(by), Ty::U32));
            ((wide(n) * wide(multiplier)) >> wide(shift)).convert(Ty::I32)
        };
        (quotient, n - quotient * self.size(by))
    }

    /// Unravels a flat index into coordinates along axes of these extents, the slowest first.
    pub fn unravel(&self, mut n: Val<'b>, extents: &[Size]) -> Vec<Val<'b>> {
        let mut coords = vec![n; extents.len()];
        for (axis, &extent) in extents.iter().enumerate().rev() {
            (n, coords[axis]) = if axis == 0 { (n, n) } else { self.divide(n, extent) };
        }
        coords
    }
}
