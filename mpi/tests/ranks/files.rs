//! One npy file, in parts.

use crate::{assert_close, splits};
use std::path::PathBuf;
use usm_mpi::Result;
use usm_mpi::prelude::*;

/// A folder that rank 0 makes, and its path on every rank.
fn shared_folder(cluster: &Cluster) -> Result<(Option<tempfile::TempDir>, PathBuf)> {
    let folder = (cluster.rank() == 0).then(|| tempfile::tempdir().unwrap());
    let name = folder.as_ref().map_or("", |folder| folder.path().to_str().unwrap());
    let name = DistArray::from_local(
        UsmArray::from_slice(name.as_bytes(), cluster.queue())?,
        Axis(0),
        cluster,
    )?;
    Ok((folder, String::from_utf8(name.gather()?.to_vec()?).unwrap().into()))
}

pub fn all(cluster: &Cluster) -> Result<()> {
    let (_kept, folder) = shared_folder(cluster)?;
    let (path, queue) = (folder.join("a.npy"), cluster.queue());
    let a = Rng::new(1).uniform::<f32, _>((3, 7, 5), queue).eval()?;
    for axis in (0..3).map(Axis) {
        for x in splits(cluster, &a, axis)? {
            x.write_npy(&path)?;
            assert_eq!(UsmArray3::<f32>::read_npy(&path, queue)?.to_vec()?, a.to_vec()?);
            cluster.barrier()?;
        }
        // This file is column-major.
        cluster.agree(if cluster.rank() == 0 {
            a.t().write_npy(&path).map_err(usm_mpi::Error::from)
        } else {
            Ok(())
        })?;
        assert_close(
            cluster,
            &DistArray::<f32, Ix3>::read_npy(&path, axis, cluster)?,
            a.t().expr(),
        );
    }
    assert!(
        DistArray::<i32, Ix3>::read_npy(&path, Axis(0), cluster)
            .unwrap_err()
            .to_string()
            .contains("holds f32")
    );
    assert!(DistArray::<f32, Ix3>::read_npy(&path, Axis(3), cluster).is_err());
    #[cfg(unix)]
    a_failed_save_leaves_the_old_file(cluster, &path)?;
    cluster.barrier()
}

/// The last rank may write no byte past the first hundred of a file.
#[cfg(unix)]
fn a_failed_save_leaves_the_old_file(cluster: &Cluster, path: &std::path::Path) -> Result<()> {
    let (old, x) =
        (std::fs::read(path).unwrap(), DistArray::from_elem(1000, 1u8, Axis(0), cluster)?);
    let limit = |bytes| {
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: they change only this process's limit, and what its signal does.
        assert!(unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN) != libc::SIG_ERR
                && libc::setrlimit(libc::RLIMIT_FSIZE, &limit) == 0
        });
    };
    limit(if cluster.rank() + 1 == cluster.size() { 100 } else { libc::RLIM_INFINITY });
    let outcome = x.write_npy(path);
    limit(libc::RLIM_INFINITY);
    assert!(outcome.unwrap_err().to_string().contains("too large"));
    cluster.barrier()?;
    assert_eq!(std::fs::read(path).unwrap(), old);
    assert_eq!(std::fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    Ok(())
}
