//! Affine maps from a view's indices to its source's: `source = starts + matrix * view`.

use super::{AxisSet, Shape, Strides};
use smallvec::SmallVec;

/// A non-zero entry of the matrix: one step along the view's axis `from` is `step` steps along the
/// source's axis `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Link {
    pub from: usize,
    pub to: usize,
    pub step: isize,
}

/// Maps each index of a view, or of a kernel's iteration space, to an index of a source. A view's
/// axis with no link is broadcast, and a source's axis with no link stays at its start.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AxisMap {
    /// The source's index for the view's index zero.
    pub starts: Shape,
    /// Sorted by `(from, to)`, with at most one for each pair.
    pub links: SmallVec<[Link; 4]>,
}

impl AxisMap {
    /// The map from the origin to the origin of a source of this rank, with these links.
    pub fn new(rank: usize, links: impl IntoIterator<Item = Link>) -> Self {
        let mut map = Self { starts: Shape::from_elem(0, rank), links: SmallVec::new() };
        links.into_iter().for_each(|link| map.add(link));
        map
    }

    /// The map that takes each axis `from` of a list of pairs to its axis `to`.
    pub fn pairing(rank: usize, pairs: impl IntoIterator<Item = (usize, usize)>) -> Self {
        Self::new(rank, pairs.into_iter().map(|(from, to)| Link { from, to, step: 1 }))
    }

    pub fn add(&mut self, link: Link) {
        match self.links.binary_search_by_key(&(link.from, link.to), |old| (old.from, old.to)) {
            Ok(at) => self.links[at].step += link.step,
            Err(at) => self.links.insert(at, link),
        }
    }

    /// The composition that applies this map and then `next`.
    pub fn then(&self, next: &Self) -> Self {
        let mut map = Self { starts: next.starts.clone(), links: SmallVec::new() };
        for second in &next.links {
            let start = &mut map.starts[second.to];
            *start = start.wrapping_add_signed(self.starts[second.from] as isize * second.step);
            for first in self.links.iter().filter(|first| first.to == second.from) {
                map.add(Link { from: first.from, to: second.to, step: first.step * second.step });
            }
        }
        map
    }

    /// The view's axes that are not broadcast.
    pub fn moves(&self) -> AxisSet {
        self.links.iter().fold(0, |set, link| set | 1 << link.from)
    }

    /// The offset and the `rank` strides of the view, given the strides of the source.
    pub fn apply(&self, strides: &[isize], rank: usize) -> (isize, Strides) {
        let mut mapped = Strides::from_elem(0, rank);
        self.links.iter().for_each(|link| mapped[link.from] += link.step * strides[link.to]);
        (self.starts.iter().zip(strides).map(|(&at, stride)| at as isize * stride).sum(), mapped)
    }

    /// Whether a view of shape `extents` reaches each element of `source` exactly once. It is
    /// conservative: it recognises only permutations and reversals of axes.
    pub fn covers(&self, extents: &[usize], source: &[usize]) -> bool {
        let reached = self.links.iter().fold(0 as AxisSet, |set, link| set | 1 << link.to);
        let count = self.links.len();
        self.moves().count_ones() as usize == count
            && reached.count_ones() as usize == count
            && source.iter().filter(|&&len| len != 1).count() == count
            && self.links.iter().all(|link| {
                let last = source[link.to].saturating_sub(1);
                extents[link.from] == source[link.to]
                    && [(1, 0), (-1, last)].contains(&(link.step, self.starts[link.to]))
            })
    }
}
