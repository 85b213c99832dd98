//! The USM array interface, out and in.

use super::capsule::{self, SyclObj};
use super::footprint::{Footprint, ImportSpec};
use super::typestr::{self, typestr};
use crate::backend::{Block, UsmKind, UsmPointer};
use crate::error::{Error, Result};
use crate::runtime::{Location, Queue, Region, Strided};
use ndarray::Order;

const VERSION: u32 = 1;

/// The description of an array in USM: dpctl's `__sycl_usm_array_interface__`, version 1. It keeps
/// no memory alive.
///
/// ```
/// # use usm_ndarray::prelude::*;
/// # let queue = Queue::new()?;
/// let a = UsmArray::<f32, _>::zeros(12, &queue)?;
/// let interface = a.slice(s![2..;3]).usm_interface();
/// assert_eq!(interface.data, a.as_ptr() as usize);
/// assert_eq!((interface.strides, interface.offset), (Some(vec![3]), 2));
/// assert_eq!(interface.typestr, "|f4");
/// # Ok::<(), usm_ndarray::Error>(())
/// ```
#[derive(Clone, Debug)]
#[doc(alias = "__sycl_usm_array_interface__")]
pub struct UsmInterface {
    /// Always 1.
    pub version: u32,
    /// The start of the allocation. An import takes any address inside it. An array that was made
    /// empty has no allocation, and shows another address in USM of its kind.
    pub data: usize,
    /// Whether the consumer may write.
    pub writable: bool,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// In elements. `None` is row-major.
    pub strides: Option<Vec<isize>>,
    /// Elements from `data` to the first element.
    pub offset: isize,
    /// NumPy's name for the element type, such as `|f4`. `bf16` is `<V2`.
    pub typestr: String,
    /// Says which context the memory is in, and on which queue work on it is ordered.
    pub syclobj: SyclObj,
}

impl UsmInterface {
    pub(crate) fn of(array: &Strided, writable: bool) -> Self {
        let (layout, region) = (&array.layout, &array.region);
        // dpctl checks the pointer before it looks at the shape.
        let placeholder = (region.bytes == 0).then(|| region.queue.placeholder(region.kind));
        Self {
            version: VERSION,
            data: placeholder.flatten().unwrap_or(region.start).as_usize(),
            writable,
            shape: layout.shape.to_vec(),
            strides: (!layout.is_contiguous(Order::RowMajor)).then(|| layout.strides.to_vec()),
            offset: layout.offset as isize,
            typestr: typestr(array.dtype),
            syclobj: SyclObj::Queue(array.queue().clone()),
        }
    }

    /// A request to write its elements, whatever their type and rank.
    pub(crate) fn writable_spec(&self, op: &'static str) -> Result<ImportSpec> {
        Ok(ImportSpec {
            op,
            dtype: typestr::parse(op, &self.typestr)?,
            rank: None,
            is_writable: true,
        })
    }

    /// Checks every field, and gives the elements and a borrow of the allocation that holds them.
    pub(crate) fn check(&self, spec: ImportSpec) -> Result<(Footprint, Region)> {
        let (op, data) = (spec.op, self.data);
        let bad = |field, reason: String| Err(Error::malformed(op, field, reason));
        if self.version != VERSION {
            return bad("version", format!("it is {}, and only {VERSION} is known", self.version));
        }
        let dtype = typestr::parse(op, &self.typestr)?;
        if dtype != spec.dtype {
            return bad("typestr", format!("{:?} is {dtype}, not {}", self.typestr, spec.dtype));
        } else if spec.is_writable && !self.writable {
            return bad("writable", "the memory is read-only: borrow it with `from_usm`".into());
        }
        let origin = (data, self.offset as i128);
        let footprint = Footprint::new(spec, origin, &self.shape, self.strides.as_deref())?;

        let not_usm =
            |context| Error::malformed(op, "data", format!("{data:#x} is not USM of {context:?}"));
        let queue = match capsule::resolve(data, &self.syclobj)? {
            Ok(queue) => queue,
            Err(context) if footprint.is_empty() => {
                Queue::in_context(&context, &context.devices()[0])?
            }
            Err(context) => return Err(not_usm(context)),
        };
        let location = queue.context().locate(data, &footprint.span);
        let (start, bytes, kind) = match (location.allocation(), &location) {
            (Some(block @ Block { start, bytes, kind, .. }), _) => {
                footprint.check_within(&block.pointers())?;
                (start, bytes, kind)
            }
            // There is no element, so host access can do no harm.
            _ if footprint.is_empty() => (UsmPointer::DANGLING, 0, UsmKind::Shared),
            // It may be coarse-grained SVM, which the host cannot access.
            (None, Location::Unverifiable(at)) => {
                (at.with_pointer(footprint.span.start), footprint.span.len(), UsmKind::Device)
            }
            (None, _) => return Err(not_usm(queue.context().clone())),
        };
        if let Some(reason) = location.access_error(queue.device()) {
            return bad("syclobj", reason);
        }
        if let Location::Registered(block) = location
            && block.queue != queue
        {
            block.queue.wait()?;
        }
        Ok((footprint, Region { queue, start, bytes, kind, is_borrowed: true }))
    }
}
