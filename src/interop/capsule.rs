//! The ways to name a queue or a context to another library.

use crate::backend::Backend;
use crate::error::{Error, Result};
use crate::runtime::{Context, Device, Queue};
use std::any::Any;
use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

/// `CU_STREAM_LEGACY`, which is what a null stream means.
const LEGACY_STREAM: usize = 1;
/// `CU_STREAM_PER_THREAD`.
const PER_THREAD_STREAM: usize = 2;

/// An owning handle to a queue or a context: this crate's, or a raw OpenCL or CUDA one from another
/// library. The same raw handle always gives the same [`Queue`] or [`Context`] while that lives.
///
/// ```
/// # use usm_ndarray::{Capsule, Queue};
/// let queue = Queue::new()?;
/// let capsule = queue.to_capsule();
/// if let Some(raw) = capsule.opencl_queue() {
///     // SAFETY: `capsule` keeps the handle alive.
///     let again = unsafe { Capsule::from_opencl_queue(raw) }?;
///     assert_eq!(again.queue(), Some(&queue));
/// }
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Capsule(Content);

#[derive(Clone, Debug)]
enum Content {
    Queue(Queue),
    Context(Context),
}

/// An object that can give a [`Capsule`], as one with `_get_capsule` does in dpctl.
pub trait CapsuleProvider: fmt::Debug + Send + Sync {
    /// A handle to its queue or its context.
    ///
    /// ```
    /// # use usm_ndarray::{Capsule, CapsuleProvider, Queue};
    /// #[derive(Debug)]
    /// struct Solver(Queue);
    ///
    /// impl CapsuleProvider for Solver {
    ///     fn capsule(&self) -> Capsule {
    ///         self.0.to_capsule()
    ///     }
    /// }
    ///
    /// let queue = Queue::new()?;
    /// assert_eq!(Solver(queue.clone()).capsule().queue(), Some(&queue));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    fn capsule(&self) -> Capsule;
}

/// The forms of an interface's `syclobj`. [`queue_from_ptr_and_syclobj`] says what each means.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum SyclObj {
    /// A filter string, which stands for that device's default context.
    Filter(String),
    /// A queue.
    Queue(Queue),
    /// A context.
    Context(Context),
    /// A capsule of a queue or of a context.
    Capsule(Capsule),
    /// Something that gives either capsule.
    Provider(Arc<dyn CapsuleProvider>),
}

impl Queue {
    /// A handle to it for another library.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let queue = Queue::new()?;
    /// assert_eq!(queue.to_capsule().queue(), Some(&queue));
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "_get_capsule")]
    pub fn to_capsule(&self) -> Capsule {
        Capsule(Content::Queue(self.clone()))
    }
}

impl Context {
    /// A handle to it for another library.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let context = Queue::new()?.context().clone();
    /// assert_eq!(*context.to_capsule().context(), context);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    #[doc(alias = "_get_capsule")]
    pub fn to_capsule(&self) -> Capsule {
        Capsule(Content::Context(self.clone()))
    }
}

impl Capsule {
    /// Takes a reference of its own to an in-order `cl_command_queue` and its context.
    ///
    /// ```no_run
    /// # use usm_ndarray::{Capsule, prelude::*};
    /// # let their_queue = std::ptr::null_mut();
    /// // SAFETY: the handle is live.
    /// let capsule = unsafe { Capsule::from_opencl_queue(their_queue) }?;
    /// assert_eq!(capsule.opencl_queue(), Some(their_queue));
    /// let a = UsmArray::<f32, _>::zeros(1000, capsule.queue().unwrap())?; // in their context
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if the handle is null or of no listed device,
    /// [`Error::UnusableDevice`] if one of its devices cannot be used, [`Error::Unsupported`] if
    /// the queue is out-of-order, and [`Error::Driver`] if a query fails.
    ///
    /// # Safety
    /// `queue` is a live `cl_command_queue` from the system's OpenCL loader.
    pub unsafe fn from_opencl_queue(queue: *mut c_void) -> Result<Self> {
        let (op, devices) =
            ("from_opencl_queue", Vec::from_iter(Device::of_backend(Backend::OpenCl)));
        // SAFETY: the caller's promise, and OpenCL counts references.
        Ok(unsafe { Queue::adopt(op, &devices, queue as usize, Box::new(())) }?.to_capsule())
    }

    /// Takes a reference of its own to a `cl_context`.
    ///
    /// ```no_run
    /// # use usm_ndarray::{Capsule, prelude::*};
    /// # let their_context = std::ptr::null_mut();
    /// // SAFETY: the handle is live.
    /// let capsule = unsafe { Capsule::from_opencl_context(their_context) }?;
    /// assert_eq!(capsule.opencl_context(), Some(their_context));
    /// let queue = Queue::in_context(capsule.context(), &capsule.context().devices()[0])?;
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if the handle is null or of no listed device,
    /// [`Error::UnusableDevice`] if one of its devices cannot be used, [`Error::Unsupported`] if
    /// they have no kind of USM in common, and [`Error::Driver`] if a query fails.
    ///
    /// # Safety
    /// `context` is a live `cl_context` from the system's OpenCL loader.
    pub unsafe fn from_opencl_context(context: *mut c_void) -> Result<Self> {
        let devices = Vec::from_iter(Device::of_backend(Backend::OpenCl));
        // SAFETY: the caller's promise.
        Ok(unsafe { Context::adopt("from_opencl_context", &devices, context as usize) }?
            .to_capsule())
    }

    /// Works on a `CUstream` or `cudaStream_t` of a GPU's primary context, which is where PyTorch,
    /// CuPy and the CUDA runtime make theirs. Null is the legacy default stream. The queue belongs
    /// to the device's default context, and holds `owner` for as long as it uses the stream.
    ///
    /// ```no_run
    /// # use usm_ndarray::{Capsule, prelude::*};
    /// # let (their_stream, owner) = (std::ptr::null_mut(), ());
    /// let gpu = Device::from_filter("cuda:0")?;
    /// // SAFETY: the stream lives as long as `owner`.
    /// let capsule = unsafe { Capsule::from_cuda_stream(&gpu, their_stream, owner) }?;
    /// assert_eq!(*capsule.queue().unwrap().device(), gpu);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if the device is not a CUDA one, or the stream is the per-thread
    /// one or of another context, and [`Error::Driver`] if the driver fails.
    ///
    /// # Safety
    /// `stream` is null, or is a stream that lives as long as `owner`. If a queue is on that stream
    /// already, the owner that it was given then must do.
    pub unsafe fn from_cuda_stream(
        device: &Device,
        stream: *mut c_void,
        owner: impl Any + Send + Sync,
    ) -> Result<Self> {
        let (op, stream) = ("from_cuda_stream", (stream as usize).max(LEGACY_STREAM));
        if device.backend() != Backend::Cuda {
            return Err(Error::invalid(op, format!("{device} is not a CUDA device")));
        } else if stream == PER_THREAD_STREAM {
            return Err(Error::invalid(
                op,
                "the per-thread stream is not one stream for all threads",
            ));
        }
        // SAFETY: the caller's promise. Each GPU is a platform of its own.
        let queue =
            unsafe { Queue::adopt(op, std::slice::from_ref(device), stream, Box::new(owner)) };
        Ok(queue?.to_capsule())
    }

    /// Its queue, unless it is a context's capsule.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let queue = Queue::new()?;
    /// assert_eq!(queue.to_capsule().queue(), Some(&queue));
    /// assert_eq!(queue.context().to_capsule().queue(), None);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn queue(&self) -> Option<&Queue> {
        match &self.0 {
            Content::Queue(queue) => Some(queue),
            Content::Context(_) => None,
        }
    }

    /// Its context, or its queue's.
    ///
    /// ```
    /// # use usm_ndarray::prelude::*;
    /// let queue = Queue::new()?;
    /// assert_eq!(queue.to_capsule().context(), queue.context());
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn context(&self) -> &Context {
        match &self.0 {
            Content::Queue(queue) => queue.context(),
            Content::Context(context) => context,
        }
    }

    /// The `cl_command_queue`, if it is an OpenCL queue. The capsule keeps it alive.
    ///
    /// ```
    /// # use usm_ndarray::{Backend, Queue};
    /// let queue = Queue::new()?;
    /// let handle = queue.to_capsule().opencl_queue();
    /// assert_eq!(handle.is_some(), queue.device().backend() == Backend::OpenCl);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn opencl_queue(&self) -> Option<*mut c_void> {
        self.stream(Backend::OpenCl)
    }

    /// The `cl_context`, if it is an OpenCL queue or context. The capsule keeps it alive.
    ///
    /// ```
    /// # use usm_ndarray::{Backend, Queue};
    /// let queue = Queue::new()?;
    /// let handle = queue.to_capsule().opencl_context();
    /// assert_eq!(handle.is_some(), queue.device().backend() == Backend::OpenCl);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn opencl_context(&self) -> Option<*mut c_void> {
        let context = Some(self.context()).filter(|c| c.devices()[0].backend() == Backend::OpenCl);
        Some(context?.export_handle()? as *mut c_void)
    }

    /// The `CUstream`, if it is a CUDA queue. The capsule keeps it alive. As an integer, it is the
    /// `stream` to give to a producer's `__dlpack__`.
    ///
    /// ```
    /// # use usm_ndarray::{Backend, Queue};
    /// let queue = Queue::new()?;
    /// let handle = queue.to_capsule().cuda_stream();
    /// assert_eq!(handle.is_some(), queue.device().backend() == Backend::Cuda);
    /// # Ok::<(), usm_ndarray::Error>(())
    /// ```
    pub fn cuda_stream(&self) -> Option<*mut c_void> {
        self.stream(Backend::Cuda)
    }

    fn stream(&self, backend: Backend) -> Option<*mut c_void> {
        let queue = self.queue().filter(|queue| queue.device().backend() == backend)?;
        Some(queue.export_handle()? as *mut c_void)
    }
}

/// The queue on which to use the memory at `ptr`.
///
/// - A queue, or its capsule, gives that queue.
/// - A context, or its capsule, gives the queue of the block at `ptr`. For another library's
///   memory, it gives the context's default queue on the pointer's device.
/// - A filter string stands for the device's default context, but gives its default queue if `ptr`
///   is unknown there.
/// - A provider stands for the capsule that it gives.
///
/// ```
/// # use usm_ndarray::{SyclObj, prelude::*, queue_from_ptr_and_syclobj};
/// let queue = Queue::new()?;
/// let a = UsmArray::from_slice(&[1u8, 2], &queue)?;
/// let syclobj = SyclObj::Context(queue.context().clone());
/// assert_eq!(queue_from_ptr_and_syclobj(a.as_ptr(), &syclobj)?, queue);
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
///
/// # Errors
/// [`Error::NotUsm`] if a context does not know the pointer, those of [`Queue::from_filter`] for a
/// filter string, and [`Error::Driver`] if the driver cannot create the queue.
pub fn queue_from_ptr_and_syclobj(ptr: *const u8, syclobj: &SyclObj) -> Result<Queue> {
    resolve(ptr as usize, syclobj)?.map_err(|context| Error::NotUsm {
        op: "queue_from_ptr_and_syclobj",
        reason: format!("{ptr:p} is in no allocation that {context:?} knows"),
    })
}

/// The queue for a pointer, or else the context that does not know the pointer.
pub(super) fn resolve(pointer: usize, syclobj: &SyclObj) -> Result<Result<Queue, Context>> {
    let capsule = match syclobj {
        SyclObj::Filter(filter) => {
            let default = Queue::from_filter(filter)?;
            return default.context().queue_at(pointer).unwrap_or(Ok(default)).map(Ok);
        }
        SyclObj::Queue(queue) => queue.to_capsule(),
        SyclObj::Context(context) => context.to_capsule(),
        SyclObj::Capsule(capsule) => capsule.clone(),
        SyclObj::Provider(provider) => provider.capsule(),
    };
    Ok(match capsule.0 {
        Content::Queue(queue) => Ok(queue),
        Content::Context(context) => context.queue_at(pointer).transpose()?.ok_or(context),
    })
}
