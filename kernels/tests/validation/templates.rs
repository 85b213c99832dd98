//! Specs that reach every schedule, with packs, folds, wide indices and every reduction,
//! scans, gathers and scatters, and the templates that do not fuse.

use crate::Case;
use usm_kernels::ops::{Op, Reducer};
use usm_kernels::templates::Stride::{Any, One, Zero};
use usm_kernels::templates::{
    Access, Body, Role, Rows, ScanKind, Schedule, Spec, Stride, Term, build,
};
use usm_kernels::templates::{Matmul, Radix, Sort, SortStep};
use usm_kernels::{DType, Profile, Style};

const GROUP_SIZE: usize = 256;

/// A body under construction.
struct Draft(Body);

impl Draft {
    fn new(outer: usize, row: usize, folds: &[usize]) -> Self {
        Self(Body { outer, row, folds: folds.into(), ..Body::default() })
    }

    fn access(&mut self, dtype: DType, role: Role, strides: &[Stride]) -> usize {
        let strides = strides.into();
        self.0.accesses.push(Access { dtype, role, strides, staged: false, packed: false });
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

    /// Packs of up to 16 bytes lie along `pack`, and whatever is contiguous there moves as one.
    fn spec(mut self, schedule: Schedule, group_size: Option<usize>, pack: Option<usize>) -> Spec {
        let accesses = &mut self.0.accesses;
        let widest = accesses.iter().map(|access| access.dtype.size()).max().unwrap();
        let pack = pack.map(|axis| (axis, 16 / widest));
        for access in accesses.iter_mut().filter(|access| access.role != Role::Count) {
            access.packed = pack.is_some_and(|(axis, _)| access.strides[axis] == One);
        }
        Spec { body: self.0, schedule, group_size, pack, wide: false }
    }
}

/// Chooses among a scalar and two operands, of which the second has strides of its own.
fn map(dtype: DType, strides: &[Stride], second: &[Stride]) -> Draft {
    let mut draft = Draft::new(strides.len(), 0, &[]);
    let (x, y) = (draft.load(dtype, Role::Read, strides), draft.load(dtype, Role::Read, second));
    let (scalar, same) =
        (draft.term(Term::Scalar(0), dtype), draft.op(Op::Equal, &[x, y], DType::Bool));
    let chosen = draft.op(Op::IfElse, &[same, scalar, y], dtype);
    draft.store(chosen, strides);
    draft
}

fn maps(dtype: DType, profile: &Profile) -> Vec<Spec> {
    let (cube, fixed) = ([Any, Any, One], Some(GROUP_SIZE));
    let mut turned = map(dtype, &cube, &[Any, One, Any]);
    turned.0.accesses[1].staged = true;
    vec![
        map(dtype, &[One], &[One]).spec(Schedule::Flat { unroll: 2 }, fixed, Some(0)),
        map(dtype, &cube, &[Zero, Any, Any]).spec(Schedule::Flat { unroll: 1 }, None, Some(2)),
        map(dtype, &cube, &[Any, Zero, One]).spec(Schedule::Strips { depth: 2 }, fixed, Some(2)),
        map(dtype, &cube, &[Any, Zero, One]).spec(Schedule::Lines, None, None),
        turned.spec(
            Schedule::Tiles { edge: 32 },
            fixed.filter(|_| profile.style == Style::Gpu),
            None,
        ),
    ]
}

/// Every reduction that takes the type, of one operand. `over` makes the term for each. A lockstep
/// group gets only those that it has a form of.
fn reduce_all(
    draft: &mut Draft,
    dtype: DType,
    (strides, results): (&[Stride], &[Stride]),
    is_for_group: bool,
    over: impl Fn(Reducer, &[usize]) -> Term,
) -> (usize, usize) {
    let loaded = draft.load(dtype, Role::Read, strides);
    let dtype = dtype.accumulator();
    let value = draft.op(Op::Cast, &[loaded], dtype);
    let index = draft.load(DType::I64, Role::Count, strides);
    let mut totals = Vec::new();
    let suits = |r: &&Reducer| r.takes(dtype) && (!is_for_group || r.max_group(dtype, true) > 0);
    for &reducer in Reducer::ALL.iter().filter(suits) {
        totals.push(if reducer.arity() == 1 {
            draft.term(over(reducer, &[value]), dtype)
        } else {
            draft.term(over(reducer, &[value, index]), DType::I64)
        });
    }
    totals.iter().for_each(|&total| draft.store(total, results));
    (value, totals[0])
}

fn folds(dtype: DType) -> Spec {
    let mut draft = Draft::new(1, 0, &[3, 2]);
    let over = |reducer, operands: &[usize]| Term::Fold(reducer, operands.into(), 0b110);
    reduce_all(&mut draft, dtype, (&[Any, Any, One], &[One, Zero, Zero]), false, over);
    draft.spec(Schedule::Flat { unroll: 1 }, None, None)
}

/// The axes are the rows, the pieces and those of a row. A second walk stores whether each element
/// equals the first result.
fn reduction(dtype: DType, rows: Rows, row_axes: usize, is_packed: bool) -> Spec {
    let is_column = Schedule::Rows { rows, unroll: 2 }.name() == "columns";
    let (mut strides, mut results) = (vec![Any; 2 + row_axes], vec![Zero; 2 + row_axes]);
    let fastest = if is_column { 0 } else { 1 + row_axes };
    (strides[1], strides[fastest], results[0], results[1]) = (Zero, One, One, Any);

    let mut draft = Draft::new(2, row_axes, &[]);
    let over = |reducer, operands: &[usize]| Term::Reduce(reducer, operands.into());
    let is_for_group = matches!(rows, Rows::Blocks | Rows::ResidentBlock);
    let (value, total) = reduce_all(&mut draft, dtype, (&strides, &results), is_for_group, over);
    let same = draft.op(Op::Equal, &[value, total], DType::Bool);
    draft.store(same, &strides);
    if rows == Rows::Relay {
        draft.access(DType::U64, Role::Board, &vec![Zero; strides.len()]);
    }
    let is_team = !is_for_group && !matches!(rows, Rows::Items | Rows::LinedItems);
    let schedule = Schedule::Rows { rows, unroll: 2 };
    draft.spec(schedule, is_team.then_some(GROUP_SIZE), is_packed.then_some(fastest))
}

/// Every reduction of an operand that lies along the row, through a tile.
fn tiled_reduction(dtype: DType, profile: &Profile) -> Spec {
    let mut draft = Draft::new(2, 1, &[]);
    let over = |reducer, operands: &[usize]| Term::Reduce(reducer, operands.into());
    reduce_all(&mut draft, dtype, (&[Any, Zero, One], &[One, Any, Zero]), false, over);
    draft.0.accesses[0].staged = true;
    let group_size = (profile.style == Style::Gpu).then_some(GROUP_SIZE);
    draft.spec(Schedule::TiledRows { edge: 16 }, group_size, None)
}

/// The ways to walk rows that a device can run, and whether each takes packs.
fn walkers(profile: &Profile) -> Vec<(Rows, bool)> {
    let anywhere = [(Rows::Teams, true), (Rows::ResidentTeams, true), (Rows::Items, true)];
    let lockstep = [(Rows::Blocks, false), (Rows::ResidentBlock, false)];
    let lockstep = lockstep.into_iter().filter(|_| profile.style == Style::Lockstep);
    let columns = (profile.style == Style::Gpu).then_some((Rows::ResidentColumns, false));
    let relay = profile.subgroup.map(|_| (Rows::Relay, false));
    let rest = [(Rows::LinedItems, false)].into_iter().chain(lockstep).chain(columns).chain(relay);
    anywhere.into_iter().chain(rest).collect()
}

/// Reads and writes at computed distances, from the body of a scan or of a map.
fn indexed(draft: &mut Draft, dtype: DType, distance: usize, strides: &[Stride]) {
    let (anywhere, is_wanted) =
        (vec![Zero; strides.len()], draft.load(DType::Bool, Role::Read, strides));
    let source = draft.access(dtype, Role::Gather, &anywhere);
    let value = draft.term(Term::Gather(source, [distance][..].into()), dtype);
    let write = draft.term(Term::Scatter([distance, value, is_wanted].into()), dtype);
    let target = draft.access(dtype, Role::Scatter, &anywhere);
    draft.0.stores.push((target, write));
}

fn gather_and_scatter(dtype: DType, schedule: Schedule, pack: Option<usize>) -> Spec {
    let mut draft = Draft::new(2, 0, &[]);
    let distance = draft.load(DType::I64, Role::Read, &[Any, One]);
    indexed(&mut draft, dtype, distance, &[Any, One]);
    draft.spec(schedule, None, pack)
}

/// The axes are the rows, the pieces and the row. Each scan that the walker has starts from a
/// carry, and an exclusive one gives the distances of a gather and a scatter.
fn scan(dtype: DType, rows: Rows, is_packed: bool) -> Spec {
    let (strides, fastest) =
        if rows == Rows::LinedItems { ([One, Zero, Any], 0) } else { ([Any, Zero, One], 2) };
    let mut draft = Draft::new(2, 1, &[]);
    let (loaded, wide) = (draft.load(dtype, Role::Read, &strides), dtype.accumulator());
    let value = draft.op(Op::Cast, &[loaded], wide);
    let key = draft.load(DType::I64, Role::Read, &strides);
    let sum = if wide.is_inexact() { Reducer::ScaledSum } else { Reducer::Sum };
    let reducers = [sum, Reducer::Product, Reducer::LogAddExp, Reducer::SumOfLast];
    for reducer in reducers.into_iter().take(if rows == Rows::Blocks { 1 } else { 4 }) {
        let mut operands = [key, value][2 - reducer.arity()..].to_vec();
        if reducer.keyed().map_or(reducer, |(_, values)| values).takes(wide) {
            let types: Vec<_> = operands.iter().map(|&at| draft.0.terms[at].1).collect();
            for _ in 0..if reducer.is_monotonic(wide) { 3 } else { 1 } {
                let state = reducer.state_types(&types).into_iter();
                let loads = state.map(|dtype| draft.load(dtype, Role::Read, &[Any, One, Zero]));
                let state = Term::State(loads.collect());
                operands.push(draft.term(state, wide));
            }
            let running = Term::Scan(reducer, operands.into(), ScanKind::Inclusive);
            let running = draft.term(running, wide);
            draft.store(running, &strides);
        }
    }
    let before = Term::Scan(Reducer::Sum, [key][..].into(), ScanKind::Exclusive);
    let before = draft.term(before, DType::I64);
    indexed(&mut draft, dtype, before, &strides);
    if rows == Rows::Relay {
        draft.access(DType::U64, Role::Board, &[Zero; 3]);
    }
    let group_size = matches!(rows, Rows::Teams | Rows::Relay).then_some(GROUP_SIZE);
    draft.spec(Schedule::Rows { rows, unroll: 2 }, group_size, is_packed.then_some(fastest))
}

/// The ways to scan rows that a device can run, and whether each takes packs.
fn scanners(profile: &Profile) -> impl Iterator<Item = (Rows, bool)> {
    let teams =
        profile.subgroup.into_iter().flat_map(|_| [(Rows::Teams, true), (Rows::Relay, true)]);
    let blocks = (profile.style == Style::Lockstep).then_some((Rows::Blocks, false));
    [(Rows::Runs, true), (Rows::LinedItems, false)].into_iter().chain(teams).chain(blocks)
}

/// The kernels that sort and multiply.
fn routines(dtype: DType, profile: &Profile) -> Vec<Case> {
    let mut kernels = Vec::new();
    for has_indices in [false, true].into_iter().filter(|_| !dtype.is_complex()) {
        let steps = [SortStep::Merge, SortStep::SortTile, SortStep::Split, SortStep::MergeTile];
        for step in steps.into_iter().take(if profile.style == Style::Gpu { 4 } else { 1 }) {
            let sort = Sort { dtype, has_indices, step, group_size: GROUP_SIZE };
            kernels.push((format!("{sort:?}"), sort.build(profile)));
        }
        let passes = [false, true].map(|moves| Radix { dtype, has_indices, moves });
        let passes = passes.into_iter().filter(|pass| pass.suits(profile));
        kernels.extend(passes.map(|pass| (format!("{pass:?}"), pass.build(profile))));
    }
    if dtype != DType::Bool {
        let product = Matmul::new(dtype, 100, profile);
        kernels.push((format!("{product:?}"), product.build(profile)));
    }
    let case = |(label, kernel)| Case { label, kernel, has_f64_operand: dtype.needs_f64() };
    kernels.into_iter().map(case).collect()
}

pub fn cases(profile: &Profile) -> Vec<Case> {
    let mut specs = Vec::new();
    for dtype in DType::ALL {
        specs.push(reduction(dtype, Rows::Teams, 1, false));
        specs.extend(maps(dtype, profile));
        specs.push(folds(dtype));
        specs.push(gather_and_scatter(dtype, Schedule::Flat { unroll: 2 }, Some(1)));
        specs.push(gather_and_scatter(dtype, Schedule::Lines, None));
        specs.extend(scanners(profile).map(|(rows, is_packed)| scan(dtype, rows, is_packed)));
        for (rows, is_packed) in walkers(profile) {
            specs.push(reduction(dtype, rows, 1, is_packed));
        }
    }
    let deep = walkers(profile).into_iter().map(|(rows, _)| reduction(DType::F32, rows, 2, false));
    let scans = scanners(profile).map(|(rows, _)| scan(DType::F32, rows, false));
    specs.extend([DType::U8, DType::F32].map(|dtype| tiled_reduction(dtype, profile)));
    for spec in deep.chain(scans).chain(maps(DType::F32, profile)) {
        specs.extend([Spec { wide: true, ..spec.clone() }, spec]);
    }
    let routines = DType::ALL.into_iter().flat_map(|dtype| routines(dtype, profile));
    specs.iter().map(|spec| case(spec, profile)).chain(routines).collect()
}

fn case(spec: &Spec, profile: &Profile) -> Case {
    let Spec { body, schedule, pack, wide, .. } = spec;
    let label = format!("{schedule:?} on {}, pack {pack:?}, wide {wide}", body.accesses[0].dtype);
    let (kernel, args) = build(spec, profile);
    assert_eq!(args.len(), kernel.params.len(), "{label}");
    Case { label, kernel, has_f64_operand: body.terms.iter().any(|(_, dtype)| dtype.needs_f64()) }
}
