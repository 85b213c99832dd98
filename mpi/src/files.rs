//! One ordinary npy file, of which each rank reads and writes only its own part.

use crate::cluster::Cluster;
use crate::error::{Error, Result};
use crate::partition::{Partition, Split};
use crate::types::DistArray;
use std::path::Path;
use usm_ndarray::ndarray::{Axis, Dimension};
use usm_ndarray::{Element, NpyDraft, NpyHeader, UsmArray};

impl<T: Element, D: Dimension> DistArray<T, D> {
    /// Reads a file that all ranks can see, in even blocks along an axis.
    ///
    /// # Errors
    /// Those of [`UsmArray::read_npy_slice`] on any rank, and [`Error::Mismatch`] if the ranks see files of
    /// different shapes.
    pub fn read_npy(path: impl AsRef<Path>, axis: Axis, cluster: &Cluster) -> Result<Self> {
        cluster.collectively("read_npy", 0, || {
            let shape = NpyHeader::read(&path)?.shape().to_vec();
            cluster.ready("read_npy", (&shape, axis))?;
            let partition =
                Partition::even(shape.get(axis.index()).copied().unwrap_or(0), cluster.size());
            let local = UsmArray::read_npy_slice(
                &path,
                axis,
                partition.range(cluster.rank()),
                cluster.queue(),
            )?;
            Ok(Self {
                cluster: cluster.clone(),
                local,
                shape,
                split: Some(Split { axis: axis.index(), partition }),
            })
        })
    }

    /// Writes a file in a folder that all ranks share. It gets its name only when every rank's part is on
    /// the disk, so a failure leaves any old file whole.
    ///
    /// # Errors
    /// Those of [`UsmRef::write_npy`](usm_ndarray::UsmRef::write_npy) on any rank.
    pub fn write_npy(&self, path: impl AsRef<Path>) -> Result<()> {
        let (op, cluster, is_root) = ("write_npy", &self.cluster, self.cluster.rank() == 0);
        cluster.collectively(op, 0, || {
            let Some(Split { axis, partition }) = &self.split else {
                return Ok(if is_root { self.local.write_npy(&path) } else { Ok(()) }?);
            };
            let draft = is_root.then(|| NpyDraft::create::<T>(&path, &self.shape)).transpose()?;
            let name = draft.as_ref().map_or(Some(""), |draft| draft.path().to_str());
            let name = cluster.broadcast(
                op,
                0,
                name.ok_or_else(|| Error::invalid(op, "the path is not Unicode"))?.into(),
            )?;
            self.local.write_npy_slice(
                &*String::from_utf8_lossy(&name),
                Axis(*axis),
                partition.range(cluster.rank()).start,
            )?;
            cluster.ready(op, (&self.shape, &self.split))?;
            Ok(draft.map_or(Ok(()), NpyDraft::commit)?)
        })
    }
}
