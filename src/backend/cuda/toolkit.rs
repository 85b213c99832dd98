//! Finds the libraries of the CUDA toolkit, wherever NVIDIA's installer, pip or conda put them. A
//! machine often has several copies, of which only some suit its driver.

use libloading::Library;
use std::path::{Path, PathBuf};

/// The oldest major version of CUDA that is supported.
pub const OLDEST: i32 = 12;

/// The newest major version that suits a driver and a GPU. CUDA 13 dropped the GPUs before Turing.
pub fn newest_for(driver_major: i32, architecture: i32) -> i32 {
    if architecture < 75 { OLDEST } else { driver_major }
}

/// One library of the toolkit.
pub struct Component {
    /// Its file's name, with no prefix, version or extension.
    pub stem: &'static str,
    /// How far its own major version is behind CUDA's.
    pub lag: i32,
    /// What follows the major version in its file's name on Windows.
    pub windows_suffix: &'static str,
    /// The stem of a library that it loads by name, and that is installed beside it.
    pub dependency: &'static str,
    /// Its package on PyPI, without `nvidia-`.
    pub pip: &'static str,
    /// Its package on conda-forge.
    pub conda: &'static str,
}

impl Component {
    /// Loads each copy that may be of a major version up to `newest`, as it is asked for: those on
    /// the library path, and then those in [`folders`](Self::folders). The caller checks versions.
    pub fn copies(
        &self,
        newest: i32,
    ) -> Box<dyn Iterator<Item = (PathBuf, &'static Library)> + '_> {
        let majors = move || (OLDEST..=newest).rev();
        let names = majors().map(|major| versioned(self.stem, major - self.lag) + self.ending());
        let names =
            names.map(PathBuf::from).chain([libloading::library_filename(self.stem).into()]);
        let installed = majors().flat_map(move |major| {
            let name = versioned(self.stem, major - self.lag) + self.ending();
            let paths = self.folders(major).into_iter().map(move |folder| folder.join(&name));
            paths.filter(|path| path.is_file()).inspect(move |path| self.preload(path, major))
        });
        Box::new(
            names.chain(installed).filter_map(|path| open(&path).map(|library| (path, library))),
        )
    }

    /// The first copy that suits CUDA `newest`, or what to install. `open` gives a copy's functions
    /// and its own major version.
    pub fn load<T>(
        &self,
        newest: i32,
        open: impl Fn(&'static Library) -> Result<(T, i32), String>,
    ) -> Result<T, String> {
        let suits = |(api, major)| match (OLDEST..=newest).contains(&(major + self.lag)) {
            true => Ok(api),
            false => Err(format!("version {major} does not suit this GPU and its driver")),
        };
        let mut refused = Vec::new();
        let found = self.copies(newest).find_map(|(path, library)| {
            open(library).and_then(suits).map_err(|why| refused.push((path, why))).ok()
        });
        found.ok_or_else(|| self.advice(newest, &refused))
    }

    /// Says that no copy suits, why each was refused, and how to install one for CUDA `major`.
    pub fn advice(&self, major: i32, refused: &[(PathBuf, String)]) -> String {
        let Self { pip, conda, .. } = self;
        let wheel = match major {
            OLDEST => format!("nvidia-{pip}-cu{OLDEST}"),
            _ => format!("\"nvidia-{pip}=={}.*\"", major - self.lag),
        };
        let variable = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };
        let mut refused: Vec<_> =
            refused.iter().map(|(path, why)| format!(" ({}: {why})", path.display())).collect();
        refused.dedup();
        format!(
            "no suitable {}{} was found{}. Install the CUDA {major} toolkit, or run `pip install \
             {wheel}` or `conda install -c conda-forge {conda} cuda-version={major}` in the active \
             environment, or add the library's folder to {variable}",
            versioned(self.stem, major - self.lag),
            self.ending(),
            refused.concat()
        )
    }

    fn ending(&self) -> &'static str {
        if cfg!(windows) { self.windows_suffix } else { "" }
    }

    /// The loader does not look beside a library for what that loads, but it does find by name
    /// what is loaded already.
    fn preload(&self, library: &Path, major: i32) {
        let folder = library.parent().expect("it is a file in a folder");
        for dependency in entries(folder, &versioned(self.dependency, major)) {
            open(&dependency);
        }
    }

    /// Where a copy may be that is not on the library path.
    fn folders(&self, major: i32) -> Vec<PathBuf> {
        let wheels = [format!("cu{major}"), self.pip.replace('-', "_")];
        let sites = site_packages().into_iter().map(|site| site.join("nvidia"));
        let mut roots: Vec<_> =
            sites.flat_map(|site| wheels.clone().map(|w| site.join(w))).collect();
        roots.extend(["CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"].into_iter().flat_map(variable));
        if cfg!(unix) {
            let versioned = format!("/usr/local/cuda-{major}");
            roots.extend([&versioned, "/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
        }
        let below: &[&str] = match cfg!(windows) {
            true => &["bin", r"bin\x64", r"bin\x86_64", r"Library\bin", r"Library\bin\x64"],
            false => &["lib", "lib64"],
        };
        roots.iter().flat_map(|root| below.iter().map(|below| root.join(below))).collect()
    }
}

/// Loads a library and never unloads it: NVIDIA's libraries register exit handlers, whose code must
/// stay loaded.
pub fn open(path: &Path) -> Option<&'static Library> {
    // SAFETY: this runs the initialisers of NVIDIA's library, which ask nothing of us.
    unsafe { Library::new(path.as_os_str()) }.ok().map(|library| &*Box::leak(Box::new(library)))
}

/// A library's file name, as far as its major version.
fn versioned(stem: &str, major: i32) -> String {
    if cfg!(windows) { format!("{stem}64_{major}") } else { format!("lib{stem}.so.{major}") }
}

/// The folders that a variable lists. No code is loaded from a relative one, whose meaning depends
/// on where the program was started.
fn variable(name: &str) -> Vec<PathBuf> {
    let list = std::env::var_os(name).unwrap_or_default();
    std::env::split_paths(&list).filter(|path| path.is_absolute()).collect()
}

/// The entries of a folder whose names start with `prefix`, in order.
fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let all = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let named = all.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
    let mut paths: Vec<_> = named.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Where pip installs: for the active environment, the `python` on the path, the user and the
/// system.
fn site_packages() -> Vec<PathBuf> {
    let python = if cfg!(windows) { "python.exe" } else { "python3" };
    let mut prefixes = [variable("VIRTUAL_ENV"), variable("CONDA_PREFIX")].concat();
    if let Some(folder) = variable("PATH").into_iter().find(|folder| folder.join(python).is_file())
    {
        // It is in `bin` or `Scripts`, or at the top of an installation on Windows.
        prefixes.extend(folder.ancestors().take(2).map(PathBuf::from));
    }
    let mut sites = [variable("USM_SITE_PACKAGES"), variable("PYTHONPATH")].concat();
    if cfg!(windows) {
        sites.extend(prefixes.iter().map(|prefix| prefix.join(r"Lib\site-packages")));
        let users =
            variable("APPDATA").into_iter().flat_map(|data| entries(&data.join("Python"), ""));
        sites.extend(users.map(|version| version.join("site-packages")));
    } else {
        prefixes.extend(variable("HOME").iter().map(|home| home.join(".local")));
        prefixes.push("/usr/local".into());
        for version in prefixes.iter().flat_map(|prefix| entries(&prefix.join("lib"), "python3")) {
            sites.extend(["site-packages", "dist-packages"].map(|name| version.join(name)));
        }
    }
    sites
}
