//! The table of back ends. Each has one row here.

use super::Platform;
use std::fmt;
use std::sync::{Arc, OnceLock};

/// A back end's platforms, or why there are none and what to install.
type Platforms = Result<Vec<Arc<dyn Platform>>, String>;

/// A row is the variant, its name in filter strings, the Cargo feature that it needs, and the
/// expression that lists its platforms. That must not panic.
macro_rules! backends {
    ($($(#[$doc:meta])* $variant:ident $name:literal $(if $feature:literal)? => $list:expr;)*) => {
        /// The API through which a device is used.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Backend {
            $($(#[$doc])* $variant,)*
        }

        impl Backend {
            /// Every back end, in the order in which devices are listed.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            fn list_platforms(self) -> Platforms {
                match self {
                    $($(#[cfg(feature = $feature)])? Self::$variant => $list,)*
                    #[allow(unreachable_patterns)]
                    _ => Err(format!("usm-ndarray was built without its `{self}` feature")),
                }
            }
        }
    };
}

backends! {
    /// An NVIDIA GPU, through CUDA and NVRTC.
    Cuda "cuda" if "cuda" => super::guard::platforms(super::cuda::platforms);
    /// Any device with an OpenCL driver and unified or shared virtual memory.
    OpenCl "opencl" if "opencl" => super::guard::platforms(super::opencl::platforms);
    /// The CPU, through the built-in SIMD engine. It needs no driver.
    Native "native" => Ok(vec![super::native::platform()]);
    /// Any device with a Vulkan 1.2 driver. It comes last, so that no filter finds a software driver
    /// before `native`.
    Vulkan "vulkan" if "vulkan" => super::guard::platforms(super::vulkan::platforms);
}

/// Its name in a filter string.
impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The platforms of a back end. The first call loads its driver.
pub(crate) fn platforms(backend: Backend) -> &'static Platforms {
    static LISTED: [OnceLock<Platforms>; Backend::ALL.len()] =
        [const { OnceLock::new() }; Backend::ALL.len()];
    LISTED[backend as usize].get_or_init(|| backend.list_platforms())
}

/// Whether the host may access another library's CUDA managed memory at any time. Without
/// concurrent managed access, as on Windows and WSL, that crashes while any kernel runs.
pub(crate) fn host_may_access_managed_memory() -> bool {
    let mut gpus = platforms(Backend::Cuda).iter().flatten().flat_map(|it| it.devices());
    cfg!(feature = "cuda") && gpus.all(|gpu| gpu.capabilities.concurrent_managed_access)
}
