//! Specs that reach every schedule, with vectors, unrolled axes, 64-bit indices, every reducer,
//! scans, gathers and scatters, and the templates that do not fuse.

use crate::Case;
use usm_kernels::ops::fixed_point::{ENCODE, EXPONENT, WORDS};
use usm_kernels::ops::{Op, Reducer};
use usm_kernels::templates::Stride::{Any, One, Zero};
use usm_kernels::templates::{
    Access, Body, Combiner, Role, RowSchedule, ScanKind, Schedule, Spec, Stride, Term, build,
};
use usm_kernels::templates::{
    Dense, DenseKernel, FourierSchedule, HashTable, Matmul, MergeSort, MergeSortStep, RadixSort,
};
use usm_kernels::{DType, Profile, Style};

const GROUP_SIZE: usize = 256;

/// A body under construction.
struct BodyBuilder(Body);

impl BodyBuilder {
    fn new(outer: usize, row: usize, unrolled: &[usize]) -> Self {
        Self(Body { outer, row, unrolled: unrolled.into(), ..Body::default() })
    }

    fn access(&mut self, dtype: DType, role: Role, strides: &[Stride]) -> usize {
        let strides = strides.into();
        self.0.accesses.push(Access {
            dtype,
            role,
            strides,
            same_strides_as: None,
            staged: false,
            vectorized: false,
        });
        self.0.accesses.len() - 1
    }

    fn term(&mut self, term: Term, dtype: DType) -> usize {
        self.0.terms.push((term, dtype));
        self.0.terms.len() - 1
    }

    fn load(&mut self, dtype: DType, role: Role, strides: &[Stride]) -> usize {
        let access = self.access(dtype, role, strides);
        self.term(Term::Load(access), dtype)
    }

    fn op(&mut self, op: Op, operands: &[usize], result: DType) -> usize {
        self.term(Term::Op(op, operands.into()), result)
    }

    fn store(&mut self, term: usize, strides: &[Stride]) {
        let access = self.access(self.0.terms[term].1, Role::Write, strides);
        self.0.stores.push((access, term));
    }

    /// Finishes the spec. If `vector` names an axis, each access that is contiguous along it takes
    /// vectors of up to 16 bytes.
    fn spec(
        mut self,
        schedule: Schedule,
        group_size: Option<usize>,
        vector: Option<usize>,
    ) -> Spec {
        let accesses = &mut self.0.accesses;
        let widest = accesses.iter().map(|access| access.dtype.size()).max().unwrap();
        let vector = vector.map(|axis| (axis, 16 / widest));
        for access in accesses.iter_mut().filter(|access| access.role != Role::Iota) {
            access.vectorized = vector.is_some_and(|(axis, _)| access.strides[axis] == One);
        }
        Spec { body: self.0, schedule, group_size, vector, wide_indices: false }
    }
}

/// Chooses among a scalar and two operands, of which the second has strides of its own.
fn map(dtype: DType, strides: &[Stride], second: &[Stride]) -> BodyBuilder {
    let mut builder = BodyBuilder::new(strides.len(), 0, &[]);
    let (x, y) =
        (builder.load(dtype, Role::Read, strides), builder.load(dtype, Role::Read, second));
    let (scalar, same) =
        (builder.term(Term::Scalar(0), dtype), builder.op(Op::Equal, &[x, y], DType::Bool));
    let chosen = builder.op(Op::IfElse, &[same, scalar, y], dtype);
    builder.store(chosen, strides);
    builder
}

fn maps(dtype: DType, profile: &Profile) -> Vec<Spec> {
    let (cube, fixed) = ([Any, Any, One], Some(GROUP_SIZE));
    let mut transposed = map(dtype, &cube, &[Any, One, Any]);
    transposed.0.accesses[1].staged = true;
    vec![
        map(dtype, &[One], &[One]).spec(Schedule::Flat { unroll: 2 }, fixed, Some(0)),
        map(dtype, &cube, &[Zero, Any, Any]).spec(Schedule::Flat { unroll: 1 }, None, Some(2)),
        map(dtype, &cube, &[Any, Zero, One]).spec(
            Schedule::ColumnStrips { depth: 2 },
            fixed,
            Some(2),
        ),
        map(dtype, &cube, &[Any, Zero, One]).spec(Schedule::InnerBlocks, None, None),
        map(dtype, &cube, &[Any, Zero, One]).spec(Schedule::InnerRows, None, None),
        transposed.spec(
            Schedule::TiledMap { edge: 32 },
            fixed.filter(|_| profile.style == Style::Gpu),
            None,
        ),
    ]
}

/// Adds every reduction that takes the type, of one operand, and returns the terms of the operand
/// and of the first result. `over` makes each term. A lockstep work-group gets only the reducers
/// that it has an instruction for.
fn reduce_all(
    builder: &mut BodyBuilder,
    dtype: DType,
    (strides, results): (&[Stride], &[Stride]),
    is_for_group: bool,
    over: impl Fn(Reducer, &[usize]) -> Term,
) -> (usize, usize) {
    let loaded = builder.load(dtype, Role::Read, strides);
    let dtype = dtype.accumulator();
    let value = builder.op(Op::Cast, &[loaded], dtype);
    let index = builder.load(DType::I64, Role::Iota, strides);
    let mut reductions = Vec::new();
    let suits = |r: &&Reducer| r.takes(dtype) && (!is_for_group || r.max_group(dtype, true) > 0);
    for &reducer in Reducer::ALL.iter().filter(suits) {
        reductions.push(if reducer.arity() == 1 {
            builder.term(over(reducer, &[value]), dtype)
        } else {
            builder.term(over(reducer, &[value, index]), DType::I64)
        });
    }
    reductions.iter().for_each(|&result| builder.store(result, results));
    (value, reductions[0])
}

fn unrolled_reductions(dtype: DType) -> Spec {
    let mut builder = BodyBuilder::new(1, 0, &[3, 2]);
    let over = |reducer, operands: &[usize]| Term::UnrolledReduce(reducer, operands.into(), 0b110);
    reduce_all(&mut builder, dtype, (&[Any, Any, One], &[One, Zero, Zero]), false, over);
    builder.spec(Schedule::Flat { unroll: 1 }, None, None)
}

/// A two-pass kernel whose axes are the rows, the chunks and the row axes. The second pass stores
/// whether each element equals the first result.
fn reduction(dtype: DType, kind: RowSchedule, row_axes: usize, is_vectorized: bool) -> Spec {
    let is_column = Schedule::Rows { kind, unroll: 2 }.name() == "columns";
    let (mut strides, mut results) = (vec![Any; 2 + row_axes], vec![Zero; 2 + row_axes]);
    let fastest = if is_column { 0 } else { 1 + row_axes };
    (strides[1], strides[fastest], results[0], results[1]) = (Zero, One, One, Any);

    let mut builder = BodyBuilder::new(2, row_axes, &[]);
    let over = |reducer, operands: &[usize]| Term::Reduce(reducer, operands.into());
    let is_for_group =
        matches!(kind, RowSchedule::LockstepBlocks | RowSchedule::LockstepInRegisters);
    let (value, result) = reduce_all(&mut builder, dtype, (&strides, &results), is_for_group, over);
    let same = builder.op(Op::Equal, &[value, result], DType::Bool);
    builder.store(same, &strides);
    if kind == RowSchedule::LookBack {
        builder.access(DType::U64, Role::TileStatus, &vec![Zero; strides.len()]);
    }
    let is_cooperative = !is_for_group
        && !matches!(kind, RowSchedule::ThreadPerInterleavedChunk | RowSchedule::ThreadPerRow);
    let schedule = Schedule::Rows { kind, unroll: 2 };
    builder.spec(schedule, is_cooperative.then_some(GROUP_SIZE), is_vectorized.then_some(fastest))
}

/// Every reduction of an operand that is contiguous along the row, and is transposed through a
/// tile.
fn tiled_reduction(dtype: DType, profile: &Profile) -> Spec {
    let mut builder = BodyBuilder::new(2, 1, &[]);
    let over = |reducer, operands: &[usize]| Term::Reduce(reducer, operands.into());
    reduce_all(&mut builder, dtype, (&[Any, Zero, One], &[One, Any, Zero]), false, over);
    builder.0.accesses[0].staged = true;
    let group_size = (profile.style == Style::Gpu).then_some(GROUP_SIZE);
    builder.spec(Schedule::TiledRows { edge: 16 }, group_size, None)
}

/// The row schedules for reductions that a device can run, and whether each takes vectors.
fn reduction_schedules(profile: &Profile) -> Vec<(RowSchedule, bool)> {
    let anywhere = [
        (RowSchedule::ContiguousCooperative, true),
        (RowSchedule::ContiguousInRegisters, true),
        (RowSchedule::ThreadPerInterleavedChunk, true),
    ];
    let lockstep =
        [(RowSchedule::LockstepBlocks, false), (RowSchedule::LockstepInRegisters, false)];
    let lockstep = lockstep.into_iter().filter(|_| profile.style == Style::Lockstep);
    let columns = (profile.style == Style::Gpu).then_some((RowSchedule::StridedInRegisters, false));
    let look_back = profile.subgroup.map(|_| (RowSchedule::LookBack, false));
    let rest = [(RowSchedule::ThreadPerRow, false)]
        .into_iter()
        .chain(lockstep)
        .chain(columns)
        .chain(look_back);
    anywhere.into_iter().chain(rest).collect()
}

/// Adds a gather and a scatter at a computed offset, to the body of a scan or of a map.
fn indexed(builder: &mut BodyBuilder, dtype: DType, offset: usize, strides: &[Stride]) {
    let (anywhere, is_wanted) =
        (vec![Zero; strides.len()], builder.load(DType::Bool, Role::Read, strides));
    let source = builder.access(dtype, Role::Gather, &anywhere);
    let value = builder.term(Term::Gather(source, [offset][..].into()), dtype);
    let write =
        builder.term(Term::Scatter(Combiner::Unique, [offset, value, is_wanted].into()), dtype);
    let target = builder.access(dtype, Role::Scatter, &anywhere);
    builder.0.stores.push((target, write));
}

fn gather_and_scatter(dtype: DType, schedule: Schedule, vector: Option<usize>) -> Spec {
    let mut builder = BodyBuilder::new(2, 0, &[]);
    let offset = builder.load(DType::I64, Role::Read, &[Any, One]);
    indexed(&mut builder, dtype, offset, &[Any, One]);
    builder.spec(schedule, None, vector)
}

/// Scatters that combine their values, as a device of this profile does them.
fn bins(profile: &Profile) -> Vec<Spec> {
    let local = Schedule::LocalBins { capacity: 1024, unroll: 2 };
    let on_gpu = [Combiner::AtomicMax, Combiner::AtomicSum(WORDS)]
        .map(|combiner| [(combiner, local), (combiner, Schedule::Flat { unroll: 2 })]);
    let on_cpu = [Combiner::Last, Combiner::Sum, Combiner::CompensatedSum]
        .map(|it| (it, Schedule::PrivateBins));
    let spec = |&(combiner, schedule): &(Combiner, Schedule)| {
        let mut builder = BodyBuilder::new(2, 0, &[]);
        let [offset, x, is_wanted] = [DType::I64, DType::F32, DType::Bool]
            .map(|dtype| builder.load(dtype, Role::Read, &[Any, One]));
        let exponent = builder.term(Term::Custom(EXPONENT, [x][..].into()), DType::U32);
        let (value, dtype) = match combiner {
            Combiner::AtomicMax => (exponent, DType::U32),
            Combiner::AtomicSum(_) => (
                builder.term(Term::Custom(ENCODE, [x, exponent][..].into()), DType::I64),
                DType::U32,
            ),
            _ => (x, DType::F32),
        };
        let write = builder.term(Term::Scatter(combiner, [offset, value, is_wanted].into()), dtype);
        let target = builder.access(dtype, Role::Scatter, &[Zero, Zero]);
        builder.0.stores.push((target, write));
        builder.spec(schedule, Some(GROUP_SIZE), None)
    };
    match profile.style {
        Style::Gpu => on_gpu.as_flattened().iter().map(spec).collect(),
        Style::Cpu => on_cpu.iter().map(spec).collect(),
        // No emitter takes the compensated addition of a lockstep device.
        Style::Lockstep => on_cpu[..2].iter().map(spec).collect(),
    }
}

/// A kernel whose axes are the rows, the chunks and the row. Each scan that the schedule supports
/// starts from a carry, and an exclusive one gives the offsets of a gather and a scatter.
fn scan(dtype: DType, kind: RowSchedule, is_vectorized: bool) -> Spec {
    let (strides, fastest) = if kind == RowSchedule::ThreadPerRow {
        ([One, Zero, Any], 0)
    } else {
        ([Any, Zero, One], 2)
    };
    let mut builder = BodyBuilder::new(2, 1, &[]);
    let (loaded, wide) = (builder.load(dtype, Role::Read, &strides), dtype.accumulator());
    let value = builder.op(Op::Cast, &[loaded], wide);
    let key = builder.load(DType::I64, Role::Read, &strides);
    let sum = if wide.is_inexact() { Reducer::ScaledSum } else { Reducer::Sum };
    let reducers = [sum, Reducer::Product, Reducer::LogAddExp, Reducer::SumOfLast];
    for reducer in
        reducers.into_iter().take(if kind == RowSchedule::LockstepBlocks { 1 } else { 4 })
    {
        let mut operands = [key, value][2 - reducer.arity()..].to_vec();
        if reducer.keyed().map_or(reducer, |(_, values)| values).takes(wide) {
            let types: Vec<_> = operands.iter().map(|&at| builder.0.terms[at].1).collect();
            for _ in 0..if reducer.is_monotonic(wide) { 3 } else { 1 } {
                let state = reducer.state_types(&types).into_iter();
                let loads = state.map(|dtype| builder.load(dtype, Role::Read, &[Any, One, Zero]));
                let state = Term::State(loads.collect());
                operands.push(builder.term(state, wide));
            }
            let running = Term::Scan(reducer, operands.into(), ScanKind::Inclusive);
            let running = builder.term(running, wide);
            builder.store(running, &strides);
        }
    }
    let before = Term::Scan(Reducer::Sum, [key][..].into(), ScanKind::Exclusive);
    let before = builder.term(before, DType::I64);
    indexed(&mut builder, dtype, before, &strides);
    if kind == RowSchedule::LookBack {
        builder.access(DType::U64, Role::TileStatus, &[Zero; 3]);
    }
    let group_size = matches!(kind, RowSchedule::ContiguousCooperative | RowSchedule::LookBack)
        .then_some(GROUP_SIZE);
    builder.spec(Schedule::Rows { kind, unroll: 2 }, group_size, is_vectorized.then_some(fastest))
}

/// The row schedules for scans that a device can run, and whether each takes vectors.
fn scan_schedules(profile: &Profile) -> impl Iterator<Item = (RowSchedule, bool)> {
    let cooperative = profile
        .subgroup
        .into_iter()
        .flat_map(|_| [(RowSchedule::ContiguousCooperative, true), (RowSchedule::LookBack, true)]);
    let blocks = (profile.style == Style::Lockstep).then_some((RowSchedule::LockstepBlocks, false));
    [(RowSchedule::ThreadPerContiguousChunk, true), (RowSchedule::ThreadPerRow, false)]
        .into_iter()
        .chain(cooperative)
        .chain(blocks)
}

/// A transform, a product and the inverse transform.
fn filter(dtype: DType, len: usize, is_strided: bool) -> Spec {
    let strides = if is_strided { [One, Zero, Any] } else { [Any, Zero, One] };
    let mut builder = BodyBuilder::new(2, 1, &[]);
    let [x, gain] = [strides, [Zero, Zero, One]].map(|it| builder.load(dtype, Role::Read, &it));
    let spectrum = builder.term(Term::Fourier { operand: [x], is_inverse: false }, dtype);
    let product = builder.op(Op::Mul, &[spectrum, gain], dtype);
    let result = builder.term(Term::Fourier { operand: [product], is_inverse: true }, dtype);
    builder.store(result, &strides);
    let schedule = FourierSchedule { len, points: 8, rows: 4, is_strided };
    builder.spec(Schedule::Fourier(schedule), Some(4 * schedule.lanes()), None)
}

/// The kernels that sort, multiply and factorise.
fn routines(dtype: DType, profile: &Profile) -> Vec<Case> {
    let mut kernels = Vec::new();
    for has_indices in [false, true].into_iter().filter(|_| !dtype.is_complex()) {
        let steps = [
            MergeSortStep::Merge,
            MergeSortStep::SortTile,
            MergeSortStep::Partition,
            MergeSortStep::MergeTile,
        ];
        for step in steps.into_iter().take(if profile.style == Style::Gpu { 4 } else { 1 }) {
            let sort = MergeSort { dtype, has_indices, step, group_size: GROUP_SIZE };
            kernels.push((format!("{sort:?}"), sort.build(profile)));
        }
        let passes = [false, true].map(|scatters| RadixSort { dtype, has_indices, scatters });
        let passes = passes.into_iter().filter(|pass| pass.suits(profile));
        kernels.extend(passes.map(|pass| (format!("{pass:?}"), pass.build(profile))));
    }
    for searches in [false, true].into_iter().filter(|_| !dtype.is_complex()) {
        let table = HashTable { dtype, searches, group_size: GROUP_SIZE };
        kernels.push((format!("{table:?}"), table.build(profile)));
    }
    if dtype != DType::Bool {
        let product = Matmul::new(dtype, 100, profile);
        kernels.push((format!("{product:?}"), product.build(profile)));
    }
    if dtype.is_inexact() && !dtype.is_half() {
        use DenseKernel::*;
        let shared = [Lu, Cholesky, Qr, Jacobi].map(|it| [(it, false), (it, true)]);
        let own = [Banded, Substitution { is_unit: false }].map(|it| (it, false));
        for &(kernel, is_cooperative) in shared.as_flattened().iter().chain(&own) {
            let dense = Dense { kernel, dtype, group_size: GROUP_SIZE, is_cooperative };
            kernels.push((format!("{dense:?}"), dense.build(profile)));
        }
    }
    let case = |(label, kernel)| Case { label, kernel, has_f64_operand: dtype.needs_f64() };
    kernels.into_iter().map(case).collect()
}

pub fn cases(profile: &Profile) -> Vec<Case> {
    let mut specs = bins(profile);
    for dtype in DType::ALL {
        specs.push(reduction(dtype, RowSchedule::ContiguousCooperative, 1, false));
        specs.extend(maps(dtype, profile));
        specs.push(unrolled_reductions(dtype));
        specs.push(gather_and_scatter(dtype, Schedule::Flat { unroll: 2 }, Some(1)));
        specs.push(gather_and_scatter(dtype, Schedule::InnerBlocks, None));
        specs.extend(
            scan_schedules(profile).map(|(kind, is_vectorized)| scan(dtype, kind, is_vectorized)),
        );
        for (kind, is_vectorized) in reduction_schedules(profile) {
            specs.push(reduction(dtype, kind, 1, is_vectorized));
        }
    }
    let deep = reduction_schedules(profile)
        .into_iter()
        .map(|(kind, _)| reduction(DType::F32, kind, 2, false));
    let scans = scan_schedules(profile).map(|(kind, _)| scan(DType::F32, kind, false));
    specs.extend([DType::U8, DType::F32].map(|dtype| tiled_reduction(dtype, profile)));
    for spec in deep.chain(scans).chain(maps(DType::F32, profile)) {
        specs.extend([Spec { wide_indices: true, ..spec.clone() }, spec]);
    }
    specs.extend([filter(DType::Complex32, 128, false), filter(DType::Complex64, 60, true)]);
    let routines = DType::ALL.into_iter().flat_map(|dtype| routines(dtype, profile));
    specs.iter().map(|spec| case(spec, profile)).chain(routines).collect()
}

fn case(spec: &Spec, profile: &Profile) -> Case {
    let Spec { body, schedule, vector, wide_indices, .. } = spec;
    let label = format!(
        "{schedule:?} on {}, vector {vector:?}, wide {wide_indices}",
        body.accesses[0].dtype
    );
    let (kernel, args) = build(spec, profile);
    assert_eq!(args.len(), kernel.params.len(), "{label}");
    Case { label, kernel, has_f64_operand: body.terms.iter().any(|(_, dtype)| dtype.needs_f64()) }
}
