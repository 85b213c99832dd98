//! An instance of a generic function, and how the macros get its types from rustc.

use super::plain::Plain;
use crate::error::{Error, Result};
use foldhash::HashMap;
use parking_lot::RwLock;
use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::{LazyLock, OnceLock};
use usm_kernels::DType;
use usm_kernels::lang::Mapped;
use usm_kernels::lang::syntax::{Function, Leaf};

/// A marker type for one instance of a kernel or a device function.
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

/// A monomorphised function. A program has finitely many, so they are never freed.
pub struct Instance {
    pub(super) function: Function,
    /// Its operand types as an elementwise operator, and that operator or the reason why it cannot
    /// be one.
    pub(super) mapped: OnceLock<(Vec<DType>, std::result::Result<Mapped, String>)>,
}

impl Instance {
    /// The function as an operator on these types.
    pub(super) fn operator(&'static self, dtypes: &[DType]) -> Result<&'static Mapped> {
        let make = || (dtypes.to_vec(), Mapped::new(&self.function, dtypes));
        let (own, mapped) = self.mapped.get_or_init(make);
        assert_eq!(own, dtypes, "an instance takes one list of types");
        let invalid =
            |why| Error::invalid(self.function.name, format!("it cannot be mapped: {why}"));
        mapped.as_ref().map_err(invalid)
    }
}

/// The instance for a marker type. It is described once, on first use.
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
    cell.get_or_init(|| Instance { function: describe(), mapped: OnceLock::new() })
}

/// A type's name without its module.
pub fn name<T>() -> String {
    let words = std::any::type_name::<T>().split_inclusive(['<', ' ', '[', '(']);
    words.filter_map(|word| word.rsplit("::").next()).collect()
}

/// Captures a type from rustc's inference. The macros pass an expression through a slot, in code
/// that never runs, and then ask the slot for a [`Leaf`] of that type.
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

/// Stands in for a callee of `N` arguments that lacks `#[device_fn]`. It is no [`Source`], so rustc
/// gives that trait's message.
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
