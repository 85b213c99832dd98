//! Tables of the functions of NVIDIA's libraries, which are found at run time.
//!
//! C enums are declared as integers, since a newer library may give a value that we do not know.

/// Declares a table of C functions, with a method that calls each.
macro_rules! functions {
    (
        $visibility:vis struct $table:ident;
        $($name:ident($($arg:ident: $ty:ty),*) -> $result:ty;)*
    ) => {
        #[allow(non_snake_case)]
        #[derive(Clone, Copy)]
        $visibility struct $table {
            $($name: unsafe extern "system" fn($($ty),*) -> $result,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl $table {
            /// Looks up every function. The error names one that the library lacks.
            ///
            /// # Safety
            /// The library gives these names the types that are declared for them.
            unsafe fn find(library: &'static libloading::Library) -> Result<Self, String> {
                Ok(Self {
                    // SAFETY: the caller's promise, and the library is never unloaded.
                    $($name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| concat!("it has no ", stringify!($name)))?,)*
                })
            }

            $(
                /// # Safety
                /// The arguments are as the library's manual asks.
                #[inline]
                pub unsafe fn $name(&self, $($arg: $ty),*) -> $result {
                    // SAFETY: the caller's promise.
                    unsafe { (self.$name)($($arg),*) }
                }
            )*
        }
    };
}

pub(crate) use functions;
