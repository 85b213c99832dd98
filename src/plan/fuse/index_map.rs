//! Maps from a kernel's axes to a node's, in which some coordinates are computed.

use crate::layout::{AxisMap, AxisSet};
use smallvec::SmallVec;

/// A part of a coordinate that is the value of a term, times `step`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Computed {
    pub axis: usize,
    pub term: usize,
    pub step: isize,
    /// The greatest value of the term.
    pub limit: usize,
}

/// An affine map plus computed coordinates. A gather adds the latter to the map of its source,
/// which can so be inlined like any other operand.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct IndexMap {
    pub affine: AxisMap,
    pub computed: SmallVec<[Computed; 2]>,
    /// The kernel's axes along which the computed coordinates vary.
    pub varies: AxisSet,
    /// Whether they depend on data, so that consecutive points may read far apart.
    pub is_irregular: bool,
}

impl From<AxisMap> for IndexMap {
    fn from(affine: AxisMap) -> Self {
        Self { affine, computed: SmallVec::new(), varies: 0, is_irregular: false }
    }
}

impl IndexMap {
    /// The composition that applies this map and then `next`.
    pub fn then(&self, next: &AxisMap) -> Self {
        let mut map = Self::from(self.affine.then(next));
        for part in &self.computed {
            let links = next.links.iter().filter(|link| link.from == part.axis);
            map.computed.extend(links.map(|link| Computed {
                axis: link.to,
                step: part.step * link.step,
                ..*part
            }));
        }
        if !map.computed.is_empty() {
            (map.varies, map.is_irregular) = (self.varies, self.is_irregular);
        }
        map
    }

    /// The kernel's axes along which it is not constant.
    pub fn moves(&self) -> AxisSet {
        self.affine.moves() | self.varies
    }

    pub fn as_affine(&self) -> Option<&AxisMap> {
        self.computed.is_empty().then_some(&self.affine)
    }
}
