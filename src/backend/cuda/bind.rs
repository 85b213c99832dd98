//! Declares the functions of NVIDIA's libraries again, with integers for their error codes.
//!
//! `cudarc` has them return an enum, and a newer library may give a code that it lacks, which is
//! undefined behaviour. The compiler checks each declaration against `cudarc`'s.

/// Makes a module of all that `cudarc` has for a library, with these functions in place of its own.
/// `Code` stands for the enum `$code`.
macro_rules! bind {
    (
        $visibility:vis mod $module:ident = $library:ident with $code:ident;
        $($name:ident($($arg:ident: $ty:ty),*) -> $result:ty;)*
    ) => {
        #[allow(non_snake_case, clippy::too_many_arguments)]
        $visibility mod $module {
            use cudarc::$library::sys;
            pub use cudarc::$library::sys::*;
            use std::ffi::*;

            pub type Code = u32;

            $(
                const _: () = {
                    type Code = sys::$code;
                    let _: unsafe fn($($ty),*) -> $result = sys::$name;
                };

                /// # Safety
                /// The library is present, and the arguments are as its manual asks.
                #[inline]
                pub unsafe fn $name($($arg: $ty),*) -> $result {
                    type Function = unsafe extern "C" fn($($ty),*) -> $result;
                    static FOUND: std::sync::OnceLock<Function> = std::sync::OnceLock::new();
                    // SAFETY: the caller's promise, and the type is that of this name.
                    unsafe {
                        let name = stringify!($name);
                        let find = || *sys::culib().get(name).expect(name);
                        FOUND.get_or_init(find)($($arg),*)
                    }
                }
            )*
        }
    };
}

pub(crate) use bind;
