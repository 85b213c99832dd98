//! The instruction sets, and function multiversioning over them.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Level {
    /// What the crate is compiled for: at least SSE2 on x86-64, and NEON on AArch64.
    Baseline,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
}

pub(super) const BASELINE_FMA: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

/// An instruction set that this CPU has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa(Level);

impl Isa {
    /// All of them, with the best last.
    pub fn all() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let levels = {
            macro_rules! has {
                ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            let avx2 = has!("avx2" "fma" "f16c" "bmi1" "bmi2");
            let avx512 = avx2 && has!("avx512f" "avx512bw" "avx512dq" "avx512vl");
            [(Level::Baseline, true), (Level::Avx2, avx2), (Level::Avx512, avx512)]
        };
        #[cfg(not(target_arch = "x86_64"))]
        let levels = [(Level::Baseline, true)];
        levels.into_iter().filter(|&(_, is_there)| is_there).map(|(level, _)| Self(level))
    }

    pub fn best() -> Self {
        Self::all().last().expect("every CPU has the baseline")
    }

    /// Whether `jit` makes code for it.
    pub fn has_jit(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.0 == Level::Avx512;
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    pub(super) fn level(self) -> Level {
        self.0
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{:?}", self.0).to_lowercase())
    }
}

/// Compiles a generic unsafe function once for each instruction set, and defines a function of the
/// same name that returns the version for an [`Isa`]. In the body, the constants `FMA` and `AVX2`
/// say whether the version has those features.
macro_rules! versions {
    ($(
        $(#[$doc:meta])*
        $vis:vis unsafe fn $name:ident<$T:ident: $bound:path>($($arg:ident: $ty:ty),* $(,)?)
            $(-> $result:ty)? $body:block
    )*) => {$(
        $(#[$doc])*
        $vis fn $name<$T: $bound>(isa: Isa) -> unsafe fn($($ty),*) $(-> $result)? {
            unsafe fn baseline<$T: $bound>($($arg: $ty),*) $(-> $result)? {
                #[allow(dead_code)]
                const FMA: bool = super::isa::BASELINE_FMA;
                #[allow(dead_code)]
                const AVX2: bool = false;
                $body
            }

            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2")]
            unsafe fn avx2<$T: $bound>($($arg: $ty),*) $(-> $result)? {
                #[allow(dead_code)]
                const FMA: bool = true;
                #[allow(dead_code)]
                const AVX2: bool = true;
                $body
            }

            #[cfg(target_arch = "x86_64")]
            #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2,avx512f,avx512bw,avx512dq,avx512vl")]
            unsafe fn avx512<$T: $bound>($($arg: $ty),*) $(-> $result)? {
                #[allow(dead_code)]
                const FMA: bool = true;
                #[allow(dead_code)]
                const AVX2: bool = true;
                $body
            }

            match isa.level() {
                super::isa::Level::Baseline => baseline::<$T>,
                #[cfg(target_arch = "x86_64")]
                super::isa::Level::Avx2 => avx2::<$T>,
                #[cfg(target_arch = "x86_64")]
                super::isa::Level::Avx512 => avx512::<$T>,
            }
        }
    )*};
}
