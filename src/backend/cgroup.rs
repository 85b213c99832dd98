//! The memory limit of the process's Linux control group, in cgroup v1 or v2.
//!
//! A container sets it on the root of the hierarchy that the process sees, and Slurm and systemd
//! set it lower down. The kernel enforces the limit of every group on the way.

use std::path::{Component, Path, PathBuf};

/// The least limit of the process's group and its ancestors, if any has one.
pub(super) fn memory_limit() -> Option<u64> {
    let read = |path: &Path| Some(String::from_utf8_lossy(&std::fs::read(path).ok()?).into_owned());
    cfg!(target_os = "linux").then(|| least_limit(&read)).flatten()
}

fn least_limit(read: &dyn Fn(&Path) -> Option<String>) -> Option<u64> {
    let groups = read("/proc/self/cgroup".as_ref())?;
    let mounts = read("/proc/self/mountinfo".as_ref())?;
    let mut limits = Vec::new();
    for mount in mounts.lines().filter_map(Mount::parse) {
        let Some(group) = mount.group_in(&groups) else { continue };
        for folder in group.ancestors().map(|ancestor| mount.point.join(ancestor)) {
            let name = if mount.is_v2 { "memory.max" } else { "memory.limit_in_bytes" };
            // No limit is `max` in v2, and a huge number in v1.
            limits
                .extend(read(&folder.join(name)).and_then(|text| text.trim().parse::<u64>().ok()));
        }
        // v1 also tells of the groups above the mount's root.
        let stat = read(&mount.point.join(group).join("memory.stat")).unwrap_or_default();
        let inherited =
            stat.lines().find_map(|line| line.strip_prefix("hierarchical_memory_limit "));
        limits.extend(inherited.and_then(|text| text.parse::<u64>().ok()));
    }
    limits.into_iter().min()
}

/// A mounted hierarchy that can hold memory limits.
struct Mount {
    /// The group that appears at `point`.
    root: PathBuf,
    point: PathBuf,
    is_v2: bool,
}

fn lists_memory(list: &str) -> bool {
    list.split(',').any(|name| name == "memory")
}

impl Mount {
    /// Reads a line of `mountinfo`: see proc(5).
    fn parse(line: &str) -> Option<Self> {
        let (mount, file_system) = line.split_once(" - ")?;
        let is_v2 = match file_system.split(' ').collect::<Vec<_>>()[..] {
            ["cgroup2", ..] => true,
            ["cgroup", _, options] if lists_memory(options) => false,
            _ => return None,
        };
        let mut paths = mount.split(' ').skip(3).map(|escaped| {
            let blanks = escaped.replace("\\040", " ").replace("\\011", "\t");
            PathBuf::from(blanks.replace("\\012", "\n").replace("\\134", "\\"))
        });
        Some(Self { root: paths.next()?, point: paths.next()?, is_v2 })
    }

    /// The path from the mount point to the process's group, if that lies under it. `groups` has
    /// lines of the form `id:controllers:path`.
    fn group_in<'g>(&self, groups: &'g str) -> Option<&'g Path> {
        let path = groups.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            let is_ours =
                if self.is_v2 { controllers.is_empty() } else { lists_memory(controllers) };
            is_ours.then_some(Path::new(path))
        })?;
        let relative = path.strip_prefix(&self.root).ok()?;
        relative.components().all(|part| part != Component::ParentDir).then_some(relative)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const V2: &str = "30 23 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate";

    fn limit(groups: &str, mounts: &str, files: &[(&str, &str)]) -> Option<u64> {
        let own = [("/proc/self/cgroup", groups), ("/proc/self/mountinfo", mounts)];
        least_limit(&|path| {
            let file = own.iter().chain(files).find(|(name, _)| Path::new(name) == path)?;
            Some(format!("{}\n", file.1))
        })
    }

    #[test]
    fn the_least_limit_on_the_way_to_the_root_holds() {
        let files = [
            ("/cg/slurm/memory.max", "9000"),
            ("/cg/slurm/job:1/memory.max", "4000"),
            ("/cg/slurm/job:1/step/memory.max", "max"),
            ("/cg/slurm/job:2/memory.max", "1000"),
        ];
        assert_eq!(limit("0::/slurm/job:1/step", V2, &files), Some(4000));
        assert_eq!(limit("0::/user", V2, &files), None);
        assert_eq!(limit("0::/", V2, &[("/cg/memory.max", "500")]), Some(500));
        assert_eq!(limit("0::/../other", V2, &[("/cg/memory.max", "500")]), None);
    }

    #[test]
    fn v1_is_found_beside_v2_and_under_a_containers_own_root() {
        let groups = "5:cpu:/other\n4:blkio,memory:/pod\\x2d1/app\n0::/";
        let mounts = format!(
            "{V2}\n31 23 0:27 / /cpu rw - cgroup cgroup rw,cpu\n\
             32 23 0:28 /pod\\134x2d1 /v1\\040memory rw - cgroup cgroup rw,blkio,memory"
        );
        let files = [
            ("/v1 memory/app/memory.limit_in_bytes", "9223372036854771712"),
            ("/v1 memory/memory.limit_in_bytes", "3000"),
            ("/v1 memory/app/memory.stat", "cache 0\nhierarchical_memory_limit 2000"),
        ];
        assert_eq!(limit(groups, &mounts, &files[..2]), Some(3000));
        assert_eq!(limit(groups, &mounts, &files), Some(2000));
    }
}
