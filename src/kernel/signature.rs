//! What a kernel is called with, apart from values, sizes and strides.

use super::arguments::Arguments;
use super::compiled::lower_for;
use super::instance::Instance;
use crate::backend::UsmKind;
use crate::error::{Error, Result};
use crate::layout::shape;
use crate::runtime::{MemorySpace, Placement, Queue};
use std::fmt;
use std::marker::PhantomData;
use usm_kernels::emit::{Dialect, c_source, spirv_assembly};
use usm_kernels::lang::Variant;
use usm_kernels::lang::syntax::{Input, Type};
use usm_kernels::{DType, Profile};

/// A [`Signature`] with its function's type erased.
#[derive(Clone)]
pub(super) struct Call {
    pub instance: &'static Instance,
    /// For each parameter. The kind of memory counts only for an array.
    inputs: Vec<(Input, UsmKind)>,
    /// Any queue of the context and the device. A device function has none.
    pub queue: Option<Queue>,
}

impl Call {
    /// The signature that some arguments have.
    pub fn of(instance: &'static Instance, args: &Arguments<'_>) -> Self {
        let describe = |(param, input): (usize, &Input)| match (input, args.array(param)) {
            (&Input::View { dtype, writable, .. }, Some(array)) => {
                let rank = Some(array.shape().len());
                (Input::View { dtype, rank, writable }, array.region.kind)
            }
            _ => (input.clone(), UsmKind::Device),
        };
        let inputs = instance.function.inputs.iter().enumerate().map(describe).collect();
        Self { instance, inputs, queue: Some(args.queue.clone()) }
    }

    pub fn of_function(instance: &'static Instance, inputs: impl Iterator<Item = Input>) -> Self {
        Self {
            instance,
            inputs: inputs.map(|input| (input, UsmKind::Device)).collect(),
            queue: None,
        }
    }

    /// Whether the arguments have this signature, apart from their ranks.
    pub fn takes(&self, instance: &Instance, args: &Arguments<'_>) -> bool {
        let is_at = |own: &Queue| {
            own.context() == args.queue.context() && own.device() == args.queue.device()
        };
        let has_kind = |(param, (_, kind)): (usize, &(Input, UsmKind))| {
            args.array(param).is_none_or(|array| array.region.kind == *kind)
        };
        std::ptr::eq(self.instance, instance)
            && self.queue.as_ref().is_some_and(is_at)
            && self.inputs.iter().enumerate().all(has_kind)
    }

    pub fn variant(&self, is_dense: bool, is_checked: bool) -> Result<Variant> {
        let (function, mut ranks) = (&self.instance.function, smallvec::SmallVec::new());
        for ((input, _), (name, _)) in self.inputs.iter().zip(function.params) {
            if let Input::View { rank, .. } = input {
                let reason = || format!("`{name}` has no fixed rank: give it one with `with_rank`");
                ranks.push(rank.ok_or_else(|| Error::invalid(function.name, reason()))? as u8);
            }
        }
        Ok(Variant { ranks, is_dense, is_checked })
    }

    /// The types of the parameters that are elements.
    pub fn dtypes(&self) -> Vec<DType> {
        let dtype = |(input, _): &(Input, _)| match *input {
            Input::Value(Type::Scalar(dtype)) => Some(dtype),
            _ => None,
        };
        self.inputs.iter().filter_map(dtype).collect()
    }

    /// The position of the array with this name.
    fn array(&self, op: &'static str, name: &str) -> Result<usize> {
        let function = &self.instance.function;
        let mut params = function.params.iter().zip(&self.inputs);
        let found =
            params.position(|(own, input)| own.0 == name && matches!(input.0, Input::View { .. }));
        found.ok_or_else(|| Error::invalid(op, format!("{self} has no array `{name}`")))
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let function = &self.instance.function;
        let params = function.params.iter().zip(&self.inputs).filter_map(|((name, _), input)| {
            Some(match *input {
                (Input::Item, _) => return None,
                (Input::Value(ref ty), _) => format!("{name}: private {ty}"),
                (Input::View { dtype, rank, writable }, kind) => {
                    let rank = rank.map_or("?".into(), |rank| rank.to_string());
                    let borrow = if writable { "&mut " } else { "&" };
                    format!("{name}: {borrow}global [{dtype}; rank {rank}, {kind} memory]")
                }
            })
        });
        f.write_str(function.name)?;
        if !function.generics.is_empty() {
            write!(f, "<{}>", function.generics.join(", "))?;
        }
        write!(f, "({})", params.collect::<Vec<_>>().join(", "))?;
        self.queue.iter().try_for_each(|queue| {
            write!(f, " on {} in {:?}", queue.device().filter_string(), queue.context())
        })
    }
}

/// What the kernel or the device function `K` is called with: its generic arguments, its device
/// and context, and each argument's element type, rank, kind of memory and address space.
///
/// ```
/// # use usm_ndarray::{kernel::{Form, Item, kernel}, prelude::*};
/// #[kernel]
/// fn fill(item: Item, x: &mut UsmRef<f32, Ix1>, value: f32) {
///     x[item.global_id(0)] = value;
/// }
///
/// let signature = fill::signature(&Queue::from_filter("native")?).with_kind("x", UsmKind::Host)?;
/// assert!(signature.to_string().starts_with(
///     "fill(x: &mut global [f32; rank 1, host memory], value: private f32) on native:cpu:0"
/// ));
/// println!("{}", signature.code(Form::CudaC)?);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
pub struct Signature<K> {
    pub(super) call: Call,
    marker: PhantomData<fn() -> K>,
}

#[doc(hidden)]
pub fn kernel_signature<K>(instance: &'static Instance, at: impl Placement) -> Signature<K> {
    let MemorySpace { queue, kind } = MemorySpace::of(at);
    let inputs = instance.function.inputs.iter().map(|input| (input.clone(), kind)).collect();
    Signature { call: Call { instance, inputs, queue: Some(queue) }, marker: PhantomData }
}

#[doc(hidden)]
pub fn function_signature<K>(instance: &'static Instance, inputs: Vec<Input>) -> Signature<K> {
    Signature { call: Call::of_function(instance, inputs.into_iter()), marker: PhantomData }
}

/// A language that a kernel can be printed in. The text may change in any release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Form {
    /// The library's intermediate form, as the signature's device gets it.
    Ir,
    /// SPIR-V assembly.
    SpirV,
    /// OpenCL C.
    OpenClC,
    /// CUDA C.
    CudaC,
}

impl<K> Signature<K> {
    /// The same, with the array of this name in another kind of memory.
    ///
    /// ```
    /// # use usm_ndarray::{kernel::{Item, kernel}, prelude::*};
    /// #[kernel]
    /// fn clear(item: Item, x: &mut UsmRef<f32, Ix1>) {
    ///     x[item.global_id(0)] = 0.0;
    /// }
    ///
    /// let signature = clear::signature(&Queue::new()?).with_kind("x", UsmKind::Shared)?;
    /// assert!(signature.to_string().contains("[f32; rank 1, shared memory]"));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if the kernel has no array of this name.
    pub fn with_kind(mut self, array: &str, kind: UsmKind) -> Result<Self> {
        let param = self.call.array("with_kind", array)?;
        self.call.inputs[param].1 = kind;
        Ok(self)
    }

    /// The same, with a rank for the array of this name, whose type has `IxDyn`.
    ///
    /// ```
    /// # use usm_ndarray::{kernel::{Item, kernel}, prelude::*};
    /// #[kernel]
    /// fn clear(item: Item, x: &mut UsmRef<f32, IxDyn>) {
    ///     x[[item.global_id(0), 0]] = 0.0;
    /// }
    ///
    /// let signature = clear::signature(&Queue::new()?).with_rank("x", 2)?;
    /// assert!(signature.to_string().contains("[f32; rank 2, device memory]"));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if the kernel has no array of this name, or its type has another
    /// rank. [`Error::TooManyAxes`] if the rank is over 32.
    pub fn with_rank(mut self, array: &str, rank: usize) -> Result<Self> {
        let (op, param) = ("with_rank", self.call.array("with_rank", array)?);
        shape::check_rank(op, rank)?;
        match self.call.instance.function.inputs[param] {
            Input::View { rank: Some(own), .. } if own != rank => {
                return Err(Error::invalid(op, format!("`{array}` has rank {own}, not {rank}")));
            }
            Input::View { dtype, writable, .. } => {
                self.call.inputs[param].0 = Input::View { dtype, rank: Some(rank), writable };
            }
            _ => unreachable!("the parameter is an array"),
        }
        Ok(self)
    }

    /// The kernel that `launch` runs on arrays whose last axes are contiguous. Every form can be
    /// had on every device, and nothing is compiled.
    ///
    /// A device function has no code of its own. To see the kernels of expressions, set `USM_DUMP`
    /// to a folder.
    ///
    /// ```
    /// # use usm_ndarray::{kernel::{Form, Item, kernel}, prelude::*};
    /// #[kernel]
    /// fn clear(item: Item, x: &mut UsmRef<f32, Ix1>) {
    ///     x[item.global_id(0)] = 0.0;
    /// }
    ///
    /// let source = clear::signature(&Queue::new()?).code(Form::CudaC)?;
    /// assert!(source.contains("__global__"));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] for a device function, or an `IxDyn` array that has not been
    /// given a rank. [`Error::Compile`] if the kernel cannot be translated.
    pub fn code(&self, form: Form) -> Result<String> {
        self.print(form, true)
    }

    /// As [`code`](Self::code), for `launch_unchecked`.
    ///
    /// ```
    /// # use usm_ndarray::{kernel::{Form, Item, kernel}, prelude::*};
    /// #[kernel]
    /// fn clear(item: Item, x: &mut UsmRef<f32, Ix1>) {
    ///     x[item.global_id(0)] = 0.0;
    /// }
    ///
    /// let signature = clear::signature(&Queue::new()?);
    /// assert!(signature.unchecked_code(Form::Ir)?.len() < signature.code(Form::Ir)?.len());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`code`](Self::code).
    pub fn unchecked_code(&self, form: Form) -> Result<String> {
        self.print(form, false)
    }

    fn print(&self, form: Form, is_checked: bool) -> Result<String> {
        let (call, invalid) = (&self.call, |reason| Error::invalid("Signature::code", reason));
        let Some(device) = call.queue.as_ref().map(Queue::device) else {
            return Err(invalid(format!("{call} is not a kernel: print a kernel that calls it")));
        };
        let profile = match form {
            Form::Ir => device.profile().clone(),
            Form::CudaC => Profile::cuda(1),
            _ => Profile { half_conversions: false, ..device.profile().clone() },
        };
        let variant = call.variant(true, is_checked)?;
        let kernel = lower_for(&call.instance.function, &variant, device, &profile)?.kernel;
        match form {
            Form::Ir => Ok(kernel.to_string()),
            Form::SpirV => spirv_assembly(&kernel),
            Form::OpenClC => c_source(&kernel, Dialect::OpenCl),
            Form::CudaC => c_source(&kernel, Dialect::Cuda),
        }
        .map_err(invalid)
    }
}

impl<K> Clone for Signature<K> {
    fn clone(&self) -> Self {
        Self { call: self.call.clone(), marker: PhantomData }
    }
}

impl<K> fmt::Display for Signature<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.call.fmt(f)
    }
}

impl<K> fmt::Debug for Signature<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Signature({self})")
    }
}
