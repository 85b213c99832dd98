//! A kernel's entry point: its arguments, its range, and the report of a failed bounds check.

use super::args::Arg;
use super::bounds::{Bound, CheckSite};
use super::data::Data;
use super::error::Stop;
use super::ids::{Ids, MAX_AXES};
use super::pointer::Pointer;
use super::syntax::{Function, Input, Type};
use super::tracer::{Status, Tracer, View};
use super::uniformity::has_divergent_barrier;
use crate::ir::{Buffer, Builder, Kernel, Ty, Val};
use crate::ops::Elem;
use crate::{Profile, Style};
use smallvec::SmallVec;

/// What a kernel is compiled for, apart from its instance and the device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    /// The rank of each array, in order.
    pub ranks: SmallVec<[u8; 16]>,
    /// Whether the last axis of every array has a stride of 1.
    pub is_dense: bool,
    /// Whether indices are checked, and accesses that may race are atomic.
    pub is_checked: bool,
}

/// A kernel in IR, and what is needed to launch it.
pub struct Lowered {
    /// The code, for any size of group.
    pub kernel: Kernel,
    /// One for each of its parameters.
    pub args: Vec<Arg>,
    /// The bounds checks that may fail.
    pub sites: Vec<CheckSite>,
    /// The number of axes that the range must have.
    pub axes: usize,
    /// Whether the code depends on the groups, which must then divide the range.
    pub uses_groups: bool,
    /// Whether each work-group must have size 1 on all axes but the last, which CPUs vectorise
    /// best.
    pub has_row_groups: bool,
}

/// What the first pass learns about a kernel, and the second needs from its start.
struct Usage {
    axes: usize,
    uses_groups: bool,
    /// For each parameter, whether it is an array that is always indexed by all the global ids. No
    /// two work-items then share an element, so its accesses need not be atomic.
    is_partitioned: Vec<bool>,
}

/// Translates a kernel to IR, in two passes. The error says what in it cannot be compiled.
pub fn lower(
    function: &'static Function,
    variant: &Variant,
    profile: &Profile,
) -> Result<Lowered, String> {
    let is_partitioned = vec![false; function.inputs.len()];
    let guess = Usage { axes: MAX_AXES, uses_groups: true, is_partitioned };
    let (_, usage) = trace(function, variant, profile, &guess)?;
    let (lowered, _) = trace(function, variant, profile, &usage)?;
    if has_divergent_barrier(&lowered.kernel) {
        return Err("a barrier or a `local()` is under a condition that may differ between the \
            work-items of a group, or comes after a jump that is: make the condition depend only \
            on group ids, sizes, scalar arguments and arrays that the kernel does not write"
            .into());
    }
    Ok(lowered)
}

/// Adds the kernel's parameters, and remembers what each is.
struct Params<'b> {
    b: &'b Builder,
    args: Vec<Arg>,
}

impl<'b> Params<'b> {
    fn scalar(&mut self, arg: Arg, ty: Ty) -> Val<'b> {
        self.args.push(arg);
        self.b.scalar_param(ty)
    }

    fn buffer(&mut self, arg: Arg, ty: Ty, writable: bool) -> Buffer<'b> {
        self.args.push(arg);
        self.b.buffer_param(ty, writable)
    }
}

fn trace(
    function: &'static Function,
    variant: &Variant,
    profile: &Profile,
    usage: &Usage,
) -> Result<(Lowered, Usage), String> {
    let name = function.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let b = Builder::new(&name, None, profile.half_conversions);
    let (mut tracer, mut params) = (Tracer::new(&b), Params { b: &b, args: Vec::new() });
    let has_row_groups = !usage.uses_groups && profile.style != Style::Gpu;
    let size = |arg| params.scalar(arg, Ty::U64);
    tracer.ids = Ids::new(&b, usage.axes, has_row_groups, &mut tracer.ranges, size);
    let inputs = inputs(&mut tracer, &mut params, function, variant, usage);

    let (axes, mut outcome) = (tracer.ids.axes.clone(), Ok(Data::UNIT));
    let body = || {
        let zero = |ty| b.var(b.literal(ty, 0));
        tracer.status =
            variant.is_checked.then(|| Status { site: zero(Ty::U32), index: zero(Ty::U64) });
        outcome = tracer.call(function, inputs);
        if let Some(status) = tracer.status.filter(|_| !tracer.sites.is_empty()) {
            report(status, params.buffer(Arg::Status, Ty::U32, true));
        }
    };
    let last = axes[axes.len() - 1];
    if usage.uses_groups {
        b.when(b.literal(Ty::Bool, true), body);
    } else if has_row_groups {
        let left = last.global_size - last.group_id * last.local_size;
        b.lanes(left.min(last.local_size).bitcast(Ty::I64), body);
    } else {
        let inside = axes.iter().map(|axis| axis.global_id.lt(axis.global_size));
        b.when(inside.reduce(|a, b| a & b).expect("a range has an axis"), body);
    }
    if let Err(Stop::Rejected(why)) = outcome {
        return Err(why);
    }

    let Tracer { ids, views, sites, .. } = tracer;
    let (axes, uses_groups, args) = (ids.used.max(1), ids.uses_groups, params.args);
    let is_partitioned = views.into_iter().map(|view| {
        let indexed_by = view.and_then(|view| view.indexed_by).unwrap_or_default();
        (0..axes).all(|axis| indexed_by.contains(&Some(axis)))
    });
    let found = Usage { axes, uses_groups, is_partitioned: is_partitioned.collect() };
    let (axes, uses_groups) = (usage.axes, usage.uses_groups);
    Ok((Lowered { kernel: b.finish(), args, sites, axes, uses_groups, has_row_groups }, found))
}

/// Adds the IR's parameters for the function's, and returns the values to call it with.
fn inputs<'b>(
    tracer: &mut Tracer<'b>,
    params: &mut Params<'b>,
    function: &Function,
    variant: &Variant,
    usage: &Usage,
) -> Vec<Data<'b>> {
    let (b, mut ranks) = (params.b, variant.ranks.iter().map(|&rank| usize::from(rank)));
    let mut known = |params: &mut Params<'b>, arg, ty| {
        let value = params.scalar(arg, ty);
        tracer.ranges.set_bound(value, Bound::Arg(arg));
        value
    };
    let (data, views) = (function.inputs.iter().enumerate())
        .map(|(param, input)| match *input {
            Input::Item => (Data::Item, None),
            Input::Value(ref ty) => {
                let mut args = (0..).map(|part| Arg::Scalar(param, part));
                let data = Data::build(ty, &mut |dtype| {
                    let args = args.by_ref().take(dtype.parts());
                    let parts: Vec<_> = args.map(|x| known(params, x, dtype.storage())).collect();
                    Elem::from_stored(dtype, &parts)
                });
                (data, None)
            }
            Input::View { dtype, writable, .. } => {
                let rank = ranks.next().expect("there is a rank for each array");
                let may_race = variant.is_checked && writable && !usage.is_partitioned[param];
                let buffer = |ty, _| params.buffer(Arg::Address(param), ty, writable);
                let first = Pointer::new(b, &Type::Scalar(dtype), may_race, buffer);
                let shape = (0..rank).map(|axis| known(params, Arg::Length(param, axis), Ty::U64));
                let shape = shape.collect();
                let strides = (0..rank).map(|axis| match variant.is_dense && axis + 1 == rank {
                    true => b.literal(Ty::I64, 1),
                    false => params.scalar(Arg::Stride(param, axis), Ty::I64),
                });
                let view = View { first, shape, strides: strides.collect(), indexed_by: None };
                (Data::View(param), Some(view))
            }
        })
        .unzip();
    tracer.views = views;
    data
}

/// The first failing work-item to claim the status buffer, by compare-and-swap, fills it in.
fn report<'b>(status: Status<'b>, words: Buffer<'b>) {
    let (site, index) = (status.site.get(), status.index.get());
    let b = site.builder();
    let word = |number: i32| b.literal(Ty::I32, number);
    b.when(site.ne(0), || {
        b.when(words.compare_exchange(word(0), site.like(0), site).eq(0), || {
            words.atomic_store(word(1), index.convert(Ty::U32));
            words.atomic_store(word(2), (index >> 32).convert(Ty::U32));
        });
    });
}
