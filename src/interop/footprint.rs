//! Validation of an imported layout.

use crate::backend::{UsmKind, UsmPointer};
use crate::error::{Error, Result};
use crate::layout::{Layout, shape};
use crate::runtime::{Allocation, Owner, Queue, Region, Strided};
use ndarray::Order;
use std::ops::Range;
use usm_kernels::DType;

/// An axis of length 1 may come with any stride. One past this is dropped, so that no later
/// arithmetic on it overflows.
const MAX_UNUSED_STRIDE: usize = 1 << 31;

/// What an import must produce.
#[derive(Clone, Copy)]
pub(crate) struct ImportSpec {
    pub op: &'static str,
    pub dtype: DType,
    pub rank: Option<usize>,
    pub is_writable: bool,
}

/// The memory that an imported layout accesses: aligned elements, at pointers that do not overflow.
/// Their allocation is not yet known.
pub(crate) struct Footprint {
    spec: ImportSpec,
    /// Its offset counts from the lowest element.
    layout: Layout,
    /// The pointers from the lowest byte to the highest, as integers.
    pub span: Range<usize>,
}

impl Footprint {
    /// The first element is `offset` elements after the pointer `data`. No strides is row-major.
    pub fn new(
        spec: ImportSpec,
        (data, offset): (usize, i128),
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Result<Self> {
        let (ImportSpec { op, dtype, .. }, size) = (spec, spec.dtype.size());
        let bad = |field, reason: String| Err(Error::malformed(op, field, reason));
        shape::check(op, shape, size)?;
        shape::expect_rank(op, shape, spec.rank.unwrap_or(shape.len()))?;
        let mut layout = Layout::contiguous(shape, Order::RowMajor);
        if let Some(strides) = strides.filter(|strides| strides.len() != shape.len()) {
            return bad("strides", format!("{strides:?} has not the rank of shape {shape:?}"));
        } else if layout.is_empty() {
            let dangling = UsmPointer::DANGLING.as_usize();
            return Ok(Self { spec, layout, span: dangling..dangling });
        } else if data == 0 {
            return bad("data", "the pointer is null".into());
        } else if !data.is_multiple_of(dtype.storage().size()) {
            return bad("data", format!("{data:#x} is not aligned for {dtype}"));
        }

        // The lengths multiply to less than 2^63, so these sums stay below 2^126.
        let (mut below, mut above) = (0i128, 0i128);
        for (axis, &len) in shape.iter().enumerate() {
            let stride = strides.map_or(layout.strides[axis], |strides| strides[axis]);
            let is_unused = len == 1 && stride.unsigned_abs() > MAX_UNUSED_STRIDE;
            layout.strides[axis] = if is_unused { 0 } else { stride };
            let side = if stride < 0 { &mut below } else { &mut above };
            *side += stride.unsigned_abs() as i128 * (len as i128 - 1);
        }
        let Layout { strides, .. } = &layout;
        let count = below + above + 1;
        if count > (isize::MAX as usize / size) as i128 {
            return bad("strides", format!("{strides:?} with shape {shape:?} overflows isize"));
        } else if spec.is_writable && may_overlap(&layout) {
            let reason = format!("{strides:?} with shape {shape:?} may reach an element twice");
            return bad("strides", reason);
        }
        let address = |element: i128| usize::try_from(data as i128 + element * size as i128);
        let (Ok(start @ 1..), Ok(end)) = (address(offset - below), address(offset + above + 1))
        else {
            return bad("offset", format!("{offset} with strides {strides:?} leaves all memory"));
        };
        layout.offset = below as usize;
        Ok(Self { spec, layout, span: start..end })
    }

    pub fn is_empty(&self) -> bool {
        self.layout.is_empty()
    }

    /// Whether its elements are contiguous in this order.
    pub fn is_contiguous(&self, order: Order) -> bool {
        self.layout.is_contiguous(order)
    }

    /// The pointer to the first element.
    pub fn first(&self) -> usize {
        self.span.start + self.layout.offset * self.spec.dtype.size()
    }

    /// Refuses elements that lie outside an allocation.
    pub fn check_within(&self, allocation: &Range<usize>) -> Result<()> {
        let inside =
            |range: &Range<usize>| allocation.start <= range.start && range.end <= allocation.end;
        if self.is_empty() || inside(&self.span) {
            return Ok(());
        }
        let Layout { shape, strides, .. } = &self.layout;
        let [from, to] =
            [self.span.start, self.span.end].map(|at| at as i128 - allocation.start as i128);
        let reason = format!(
            "shape {shape:?} with strides {strides:?} and this offset reaches bytes {from}..{to} \
             of an allocation of {}",
            allocation.len()
        );
        let is_first_inside = inside(&(self.first()..self.first() + self.spec.dtype.size()));
        Err(Error::malformed(
            self.spec.op,
            if is_first_inside { "shape" } else { "offset" },
            reason,
        ))
    }

    /// Its elements, as an array in a region that holds them.
    pub fn within(self, mut region: Region) -> Result<Strided> {
        let (ImportSpec { op, dtype, .. }, mut layout) = (self.spec, self.layout);
        region.queue.device().check_dtype(op, dtype)?;
        if layout.is_empty() {
            // An empty array still needs an aligned address.
            if !region.start.as_usize().is_multiple_of(dtype.storage().size()) {
                (region.start, region.bytes) = (UsmPointer::DANGLING, 0);
            }
        } else {
            // The region need not start a whole number of elements before them.
            let before = self.span.start - region.start.as_usize();
            region.start = region.start + before % dtype.size();
            region.bytes -= before % dtype.size();
            layout.offset += before / dtype.size();
        }
        Ok(Strided { region, layout, dtype })
    }

    /// Just its span. `base` is any position in the allocation that holds it.
    pub fn region(&self, queue: Queue, base: UsmPointer, kind: UsmKind) -> Region {
        let start =
            if self.is_empty() { UsmPointer::DANGLING } else { base.with_pointer(self.span.start) };
        Region { queue, start, bytes: self.span.len(), kind, is_borrowed: false }
    }

    /// Its elements, as an array that holds `owner` and claims no more than its
    /// [`region`](Self::region).
    pub fn adopt(
        self,
        queue: Queue,
        base: UsmPointer,
        kind: UsmKind,
        owner: Owner,
    ) -> Result<(Strided, Allocation)> {
        let region = self.region(queue, base, kind);
        let owns_all_bytes =
            self.spec.is_writable && self.layout.len() * self.spec.dtype.size() == region.bytes;
        Ok((self.within(region.clone())?, Allocation::adopt(region, owner, owns_all_bytes)))
    }
}

/// ndarray's rule, which its mutable views rely on: each stride exceeds the span of all the axes
/// with smaller strides.
pub(crate) fn may_overlap(layout: &Layout) -> bool {
    let axes = layout.strides.iter().map(|stride| stride.unsigned_abs()).zip(&layout.shape);
    let mut axes: Vec<_> = axes.filter(|&(_, &len)| len > 1).collect();
    axes.sort_unstable();
    let step = |reach, (stride, len): (usize, &usize)| {
        (stride > reach).then(|| reach + stride * (len - 1))
    };
    axes.into_iter().try_fold(0, step).is_none()
}
