//! Finds or builds the compiled kernel for some arguments.

use super::arguments::{Argument, Arguments};
use super::compiled::CompiledKernel;
use super::instance::Instance;
use super::range::NdRange;
use super::signature::{Call, Signature};
use crate::error::{Error, Result};
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use usm_kernels::lang::Variant;

/// A signature, and every variant that a launch with it can need.
struct Precompiled {
    call: Call,
    kernels: Vec<(Variant, Arc<CompiledKernel>)>,
}

/// Chooses the compiled kernel for a launch. With `None` it compiles just in time. With a list it
/// accepts only those signatures.
pub struct Dispatcher(Option<Vec<Precompiled>>);

#[doc(hidden)]
impl Dispatcher {
    pub const JIT: &Self = &Self(None);

    pub fn launch(
        &self,
        instance: &'static Instance,
        range: &NdRange,
        arguments: &[Argument<'_>],
    ) -> Result<()> {
        // SAFETY: a checked kernel needs no promise.
        unsafe { self.run(instance, range, arguments, true) }
    }

    /// # Safety
    /// Every index is in range, and the kernel has no data race.
    pub unsafe fn launch_unchecked(
        &self,
        instance: &'static Instance,
        range: &NdRange,
        arguments: &[Argument<'_>],
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run(instance, range, arguments, false) }
    }

    /// # Safety
    /// As for [`Self::launch_unchecked`], unless it `is_checked`.
    unsafe fn run(
        &self,
        instance: &'static Instance,
        range: &NdRange,
        arguments: &[Argument<'_>],
        is_checked: bool,
    ) -> Result<()> {
        let args = Arguments::new(&instance.function, arguments)?;
        let variant = args.variant(is_checked);
        let kernel = match &self.0 {
            None => &CompiledKernel::get(&instance.function, &variant, args.queue)?,
            Some(list) => {
                let matching =
                    list.iter().filter(|precompiled| precompiled.call.takes(instance, &args));
                let found = matching
                    .flat_map(|precompiled| &precompiled.kernels)
                    .find(|(own, _)| *own == variant);
                &found.ok_or_else(|| self.no_signature(&Call::of(instance, &args)))?.1
            }
        };
        // SAFETY: the kernel was chosen for these arguments, and the caller promises the rest.
        unsafe { kernel.launch(range, &args) }
    }

    /// Whether it accepts this instance of a device function.
    pub(super) fn has(&self, instance: &Instance) -> bool {
        let is_listed =
            |precompiled: &Precompiled| std::ptr::eq(precompiled.call.instance, instance);
        self.0.as_ref().is_none_or(|list| list.iter().any(is_listed))
    }

    pub(super) fn no_signature(&self, call: &Call) -> Error {
        let available =
            self.0.iter().flatten().map(|precompiled| precompiled.call.to_string()).collect();
        Error::NoSignature { wanted: call.to_string(), available }
    }
}

/// A kernel or a device function that the macros have made.
#[doc(hidden)]
pub trait Entry {
    /// A dispatcher with the function's own typed methods.
    type Methods;

    fn methods(dispatcher: Dispatcher) -> Self::Methods;
}

/// A kernel or a device function that is compiled for a list of signatures, and takes no others.
///
/// It has the methods `launch` and `launch_unchecked` of the kernel `K`, or `map` of the device
/// function. A launch never compiles, whatever its range and strides: other arguments give
/// [`Error::NoSignature`]. A `map` is still compiled with the expression around it.
///
/// ```
/// # use usm_ndarray::{Numeric, kernel::{Item, Specialized, kernel}, prelude::*};
/// #[kernel]
/// fn double<T: Numeric>(item: Item, x: &mut UsmRef<T, Ix1>) {
///     let i = item.global_id(0);
///     x[i] = x[i] + x[i];
/// }
///
/// let queue = Queue::new()?;
/// let fixed: Specialized<double> = double::specialize([double::signature::<i32>(&queue)])?;
/// fixed.launch(2, &mut UsmArray::from_slice(&[1i32, 2], &queue)?)?;
/// assert!(fixed.launch(2, &mut UsmArray::from_slice(&[1u8, 2], &queue)?).is_err());
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
pub struct Specialized<K: Entry> {
    signatures: Vec<Signature<K>>,
    methods: K::Methods,
}

impl<K: Entry> Specialized<K> {
    /// The signatures that it accepts.
    ///
    /// ```
    /// # use usm_ndarray::{Numeric, kernel::device_fn};
    /// #[device_fn]
    /// fn square<T: Numeric>(x: T) -> T {
    ///     x * x
    /// }
    ///
    /// let fixed = square::specialize([square::signature::<i32>()])?;
    /// assert_eq!(fixed.signatures()[0].to_string(), "square<i32>(x: private i32)");
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn signatures(&self) -> &[Signature<K>] {
        &self.signatures
    }
}

impl<K: Entry> Deref for Specialized<K> {
    type Target = K::Methods;

    fn deref(&self) -> &K::Methods {
        &self.methods
    }
}

impl<K: Entry> fmt::Debug for Specialized<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Specialized").field(&self.signatures).finish()
    }
}

#[doc(hidden)]
pub fn specialize<K: Entry>(
    list: impl IntoIterator<Item = Signature<K>>,
) -> Result<Specialized<K>> {
    let signatures: Vec<_> = list.into_iter().collect();
    let list =
        signatures.iter().map(|signature| precompile(&signature.call)).collect::<Result<_>>()?;
    Ok(Specialized { signatures, methods: K::methods(Dispatcher(Some(list))) })
}

fn precompile(call: &Call) -> Result<Precompiled> {
    let mut kernels = Vec::new();
    if let Some(queue) = &call.queue {
        for (is_dense, is_checked) in [(true, true), (true, false), (false, true), (false, false)] {
            let variant = call.variant(is_dense, is_checked)?;
            let kernel = CompiledKernel::get(&call.instance.function, &variant, queue)?;
            kernels.push((variant, kernel));
        }
    } else {
        call.instance.operator(&call.dtypes())?;
    }
    Ok(Precompiled { call: call.clone(), kernels })
}
