//! One instance of a generic function, and how the macros get its types from rustc.

use super::compiled::Build;
use super::plain::Plain;
use crate::runtime::Device;
use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};
use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::{Arc, LazyLock, OnceLock};
use usm_kernels::DType;
use usm_kernels::lang::syntax::{Function, Leaf};
use usm_kernels::lang::{Mapped, Variant};

/// A type that stands for an instance.
///
/// # Safety
/// The description is one that the macros could make: each jump stays within the function, and
/// each constant is a value of its type.
#[diagnostic::on_unimplemented(
    message = "kernels can call only device functions",
    label = "this function has no `#[device_fn]` attribute",
    note = "add the attribute to it, or write its code here"
)]
#[doc(hidden)]
pub unsafe trait Source: 'static {
    fn describe() -> Function;
}

/// A function with all its generic arguments known. A program has only so many, and they are kept
/// to its end.
pub struct Instance {
    pub(super) function: Function,
    /// Its IR as a kernel.
    pub(super) builds: Mutex<HashMap<(Device, Variant), Arc<Build>>>,
    /// The types that it takes as an operator, and that operator or why there is none.
    pub(super) mapped: OnceLock<(Vec<DType>, Result<Mapped, String>)>,
}

/// Describes an instance the first time that any kernel, caller or expression asks for it.
pub fn instance<S: Source>() -> &'static Instance {
    find(TypeId::of::<S>(), S::describe)
}

fn find(id: TypeId, describe: fn() -> Function) -> &'static Instance {
    type Table = HashMap<TypeId, &'static OnceLock<Instance>>;
    static INSTANCES: LazyLock<RwLock<Table>> = LazyLock::new(RwLock::default);
    let known = INSTANCES.read().get(&id).copied();
    let cell = known.unwrap_or_else(|| {
        INSTANCES.write().entry(id).or_insert_with(|| Box::leak(Box::default()))
    });
    cell.get_or_init(|| Instance {
        function: describe(),
        builds: Mutex::default(),
        mapped: OnceLock::new(),
    })
}

/// A type's name without its module.
pub fn name<T>() -> String {
    let words = std::any::type_name::<T>().split_inclusive(['<', ' ', '[', '(']);
    words.filter_map(|word| word.rsplit("::").next()).collect()
}

/// Takes on the type of what passes through it, in code that never runs, and then makes a leaf.
pub struct Slot<T>(PhantomData<fn(T) -> T>);

#[doc(hidden)]
impl<T> Slot<T> {
    #[expect(clippy::new_without_default, reason = "only the macros make one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    pub fn is(&self, value: T) -> T {
        value
    }

    pub fn call<R>(&self, (result, _callee): (R, T)) -> R {
        result
    }

    pub fn constant(&self, value: T) -> Leaf
    where
        T: Plain,
    {
        Leaf::Constant(T::ty(), value.bits().into_vec())
    }

    pub fn ty(&self) -> Leaf
    where
        T: Plain,
    {
        Leaf::Type(T::ty())
    }

    pub fn callee(&self) -> Leaf
    where
        T: Source,
    {
        Leaf::Callee(|| &instance::<T>().function)
    }
}

/// Stands for a function of `N` arguments that is no device function, and so is no [`Source`].
pub struct HostFunction<const N: usize>;

macro_rules! host_functions {
    ($($n:literal)*; $($t:ident)*) => { host_functions!(@each [$($n)*] [] [$($t)*]); };
    (@each [] $done:tt $rest:tt) => {};
    (@each [$n:literal $($ns:literal)*] [$($t:ident)*] [$next:ident $($rest:ident)*]) => {
        #[doc(hidden)]
        impl HostFunction<$n> {
            pub fn __call<R, $($t),*>($(_: $t),*) -> (R, Self) {
                unreachable!("code that names this does not compile")
            }
        }
        host_functions!(@each [$($ns)*] [$($t)* $next] [$($rest)*]);
    };
}
host_functions!(0 1 2 3 4 5 6 7; A B C D E F G H);
