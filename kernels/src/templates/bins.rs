//! Scatters into private copies of their target, so that work-groups do not contend for it.

use super::combine::{add_words, raise};
use super::context::KernelContext;
use super::map::{locate_block_of, store_all};
use super::point::Point;
use super::rows::chunk_bounds;
use super::{Combiner, Size, Term};
use crate::Style;
use crate::ir::Ty;

/// [`PrivateBins`](super::Schedule::PrivateBins). Where a device does not run in lockstep, a
/// work-group is one work-item, which loops over each block.
pub(super) fn private(cx: &KernelContext<'_>) {
    let (body, last) = (&cx.spec.body, cx.spec.body.outer - 1);
    let extents = (0..last).map(Size::Extent).chain([Size::Blocks(last)]);
    let blocks = extents.fold(cx.int(1), |count, extent| count * cx.size(extent));
    let (start, end) = chunk_bounds(cx, cx.group_id(), blocks);
    cx.b.advance(cx.b.var(start), end, cx.int(1), |block| {
        let (point, count) = locate_block_of(cx, block, body.outer, cx.size(Size::BlockLen));
        let scatter = |lane| point(lane).store(&body.stores, None);
        if cx.profile.style == Style::Lockstep {
            cx.b.lanes(count, || scatter(cx.local_id()));
        } else {
            cx.b.advance(cx.b.var(cx.int(0)), count, cx.int(1), scatter);
        }
    });
}

/// [`LocalBins`](super::Schedule::LocalBins). Zero is the identity of both atomic combiners.
pub(super) fn local(cx: &KernelContext<'_>, capacity: usize, unroll: usize) {
    let (b, body) = (cx.b, &cx.spec.body);
    let (target, term) = body.stores[0];
    let Term::Scatter(combiner, _) = body.terms[term].0 else { unreachable!("it is a scatter") };
    let (bins, len, words) = (b.local(Ty::U32, capacity), cx.size(Size::BinsLen), combiner.words());
    b.advance(b.var(cx.local_id()), len, cx.group_size(), |at| {
        bins.store(at, b.literal(Ty::U32, 0))
    });
    b.barrier();

    let (axes, step) = (0..body.outer, cx.group_size() * unroll);
    let (points, first) = (cx.vectors_in(&axes), cx.group_id() * step + cx.local_id());
    b.advance(b.var(first), points, step * cx.size(Size::Groups), |first| {
        let point = |copy: usize| {
            let index = first + cx.group_size() * copy;
            let point = Point::new(cx).at_vector(axes.clone(), index.min(points - 1));
            (point.scattering_to(bins), (copy > 0).then(|| index.lt(points)))
        };
        store_all(body, (0..unroll).map(point).collect());
    });
    b.barrier();

    b.advance(b.var(cx.local_id() * words), len, cx.group_size() * words, |at| {
        let own: Vec<_> = (0..words).map(|word| bins.load(at + word)).collect();
        match combiner {
            Combiner::AtomicMax => raise(cx.buffer(target), at, own[0]),
            _ => add_words(cx.buffer(target), at, &own),
        }
    });
}
