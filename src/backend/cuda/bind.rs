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
                // One type of pointer, so that the lookup is compiled once.
                let address = |name: &str| {
                    // SAFETY: every function has an address.
                    let found = unsafe { library.get::<*const ()>(name) };
                    found.map(|address| *address).map_err(|_| format!("it has no {name}"))
                };
                Ok(Self {
                    // SAFETY: the caller's promise, and the library is never unloaded.
                    $($name: unsafe {
                        std::mem::transmute::<*const (), unsafe extern "system" fn($($ty),*) -> $result>(
                            address(stringify!($name))?,
                        )
                    },)*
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

/// Declares a table of C functions of which a library has one for each of BLAS's four types.
#[allow(unused_macros, reason = "the compiler's tests borrow this file")]
macro_rules! typed_functions {
    (
        $visibility:vis struct $table:ident;
        $($name:ident[$($symbol:ident)*]($($arg:ident: $ty:ty),*) -> $result:ty;)*
    ) => {
        $visibility struct $table {
            $($name: unsafe extern "system" fn($($arg: $ty),*) -> $result,)*
        }

        impl $table {
            /// Looks up the table of each type. The error names a function that the library lacks.
            ///
            /// # Safety
            /// The library gives these names the types that are declared for them.
            unsafe fn find(library: &'static libloading::Library) -> Result<[Self; 4], String> {
                let of_type = |at: usize| Ok::<_, String>(Self {
                    $($name: {
                        let name = [$(stringify!($symbol)),*][at];
                        // SAFETY: the caller's promise, and the library is never unloaded.
                        *unsafe { library.get(name) }.map_err(|_| format!("it has no {name}"))?
                    },)*
                });
                Ok([of_type(0)?, of_type(1)?, of_type(2)?, of_type(3)?])
            }
        }
    };
}
#[allow(unused_imports, reason = "the compiler's tests borrow this file")]
pub(crate) use typed_functions;
