//! Every schedule of the templates, run against plain loops. The numbers are small integers, so
//! that a sum is exact in any order.

use super::*;
use usm_kernels::ops::{Op, Reducer};
use usm_kernels::templates::{
    Access, Arg, Body, Geometry, Role, RowSchedule, Schedule, Spec, Stride, Term, build,
};
use usm_kernels::{DType, Profile, Style};

/// What memory holds where no kernel has written.
const UNTOUCHED: f32 = -1e9;

/// The device's own profile, and those of other devices whose kernels it can run.
fn on_every_profile(test: impl Fn(&Rig, &Profile)) {
    on_every_device(|rig| {
        let own = &rig.info.profile;
        let other = match own.style {
            Style::Cpu => Profile { style: Style::Gpu, ..own.clone() },
            Style::Gpu => Profile { subgroup: None, ..own.clone() },
            Style::Lockstep => Profile::cuda(4),
        };
        test(rig, own);
        if other != *own {
            test(rig, &other);
        }
    });
}

fn numbers(count: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| rng.i32(-99..100) as f32).collect()
}

/// A launch over `f32`, with each access's role and strides.
struct Launch {
    spec: Spec,
    geometry: Geometry,
}

impl Launch {
    fn new(
        mut body: Body,
        schedule: Schedule,
        accesses: &[(Role, &[usize])],
        mut geometry: Geometry,
    ) -> Self {
        for &(role, strides) in accesses {
            let class = |&stride| [Stride::Zero, Stride::One].get(stride).copied();
            body.accesses.push(Access {
                dtype: if role == Role::Iota { DType::I32 } else { DType::F32 },
                role,
                strides: strides
                    .iter()
                    .map(|stride| class(stride).unwrap_or(Stride::Any))
                    .collect(),
                same_strides_as: None,
                staged: false,
                vectorized: false,
            });
            geometry.strides.push(strides.iter().map(|&stride| stride as isize).collect());
            geometry.origins.push(0);
        }
        let group_size = Some(geometry.group_size);
        Self {
            spec: Spec { body, schedule, group_size, vector: None, wide_indices: false },
            geometry,
        }
    }

    /// Vectorises an axis by 4. Each access whose vectors are aligned takes vector loads and
    /// stores.
    fn vectorize(&mut self, axis: usize) {
        self.spec.vector = Some((axis, 4));
        for (access, strides) in self.spec.body.accesses.iter_mut().zip(&self.geometry.strides) {
            let fits = |(at, &stride)| if at == axis { stride == 1 } else { stride % 4 == 0 };
            access.vectorized = access.role != Role::Iota && strides.iter().enumerate().all(fits);
        }
    }

    /// `memory` is what each access starts with. Each must end as `expected`, and nothing past its
    /// end may change.
    fn check(&self, rig: &Rig, profile: &Profile, memory: &[&[f32]], expected: &[&[f32]]) {
        let Self { spec, geometry } = self;
        let padded = |values: &[f32]| [values, &[UNTOUCHED; 64]].concat();
        let blocks: Vec<_> = memory.iter().map(|values| rig.upload(&padded(values))).collect();
        let (kernel, args) = build(spec, profile);
        let value = |&arg| match arg {
            Arg::Address(access) => blocks[access].address(),
            _ => geometry.value(spec, arg).unwrap(),
        };
        let (program, args) = (rig.build(&kernel), args.iter().map(value).collect::<Vec<_>>());
        // SAFETY: the geometry stays within the blocks, which wait before they are freed.
        unsafe { rig.stream.launch(&*program, &args, geometry.groups, geometry.group_size) }
            .unwrap();
        for (access, (block, expected)) in blocks.iter().zip(expected).enumerate() {
            let pairs = block.read::<f32>().into_iter().zip(padded(expected));
            let wrong = pairs.enumerate().find(|(_, (got, expected))| got != expected);
            let (schedule, vector, style) = (spec.schedule, spec.vector, profile.style);
            assert_eq!(
                wrong, None,
                "access {access} of {schedule:?} {vector:?} {style:?} {geometry:?}"
            );
        }
    }
}

fn body(outer: usize, row: usize, terms: Vec<Term>, stores: &[(usize, usize)]) -> Body {
    let terms = terms.into_iter().map(|term| (term, DType::F32)).collect();
    Body { outer, row, terms, stores: stores.into(), ..Body::default() }
}

fn op(op: Op, operands: &[usize]) -> Term {
    Term::Op(op, operands.into())
}

fn difference(axes: usize) -> Body {
    body(axes, 0, vec![Term::Load(0), Term::Load(1), op(Op::Sub, &[0, 1])], &[(2, 2)])
}

#[test]
fn a_vectorized_map_reaches_its_tail() {
    on_every_profile(|rig, profile| {
        for len in [3, 1024, 1539] {
            let groups = usize::div_ceil(len / 4, 2 * 64).max(1);
            let geometry =
                Geometry { extents: vec![len], groups, group_size: 64, ..Geometry::default() };
            let accesses = [(Role::Read, &[1][..]), (Role::Read, &[2]), (Role::Write, &[1])];
            let mut launch =
                Launch::new(difference(1), Schedule::Flat { unroll: 2 }, &accesses, geometry);
            launch.vectorize(0);
            let (x, y) = (numbers(len), numbers(2 * len));
            let z: Vec<f32> = (0..len).map(|i| x[i] - y[2 * i]).collect();
            launch.check(rig, profile, &[&x, &y, &vec![UNTOUCHED; len]], &[&x, &y, &z]);
        }
    });
}

#[test]
fn every_map_subtracts_a_transposed_operand() {
    const SHAPE: [usize; 3] = [3, 37, 68];
    let [depth, height, width] = SHAPE;
    let (len, plane) = (depth * height * width, height * width);
    let (x, y) = (numbers(len), numbers(plane));
    let z: Vec<f32> = (0..len).map(|i| x[i] - y[i % width * height + i % plane / width]).collect();
    let (straight, transposed) = ([plane, width, 1], [0, 1, height]);
    let accesses =
        [(Role::Read, &straight[..]), (Role::Read, &transposed), (Role::Write, &straight)];
    on_every_profile(|rig, profile| {
        let tile_group = if profile.style == Style::Gpu { 128 } else { 32 };
        for (schedule, groups, group_size, wide_indices) in [
            (Schedule::Flat { unroll: 2 }, (len / 4).div_ceil(2 * 32), 32, false),
            (Schedule::Flat { unroll: 1 }, (len / 4).div_ceil(32), 32, true),
            (Schedule::InnerBlocks, depth * height * width.div_ceil(32), 32, false),
            (Schedule::TiledMap { edge: 32 }, depth * 2 * 3, tile_group, false),
        ] {
            let extents = SHAPE.into();
            let geometry =
                Geometry { extents, block_len: 32, groups, group_size, ..Geometry::default() };
            let mut launch = Launch::new(difference(3), schedule, &accesses, geometry);
            launch.spec.wide_indices = wide_indices;
            match schedule {
                Schedule::Flat { .. } => launch.vectorize(2),
                Schedule::TiledMap { .. } => launch.spec.body.accesses[1].staged = true,
                _ => launch.spec.group_size = None,
            }
            launch.check(rig, profile, &[&x, &y, &vec![UNTOUCHED; len]], &[&x, &y, &z]);
        }
    });
}

#[test]
fn an_unrolled_reduction_sums_a_short_axis() {
    let (len, x) = (100, numbers(300));
    let sums: Vec<f32> = x.chunks(3).map(|three| three.iter().sum()).collect();
    on_every_profile(|rig, profile| {
        let terms = vec![Term::Load(0), Term::UnrolledReduce(Reducer::Sum, [0][..].into(), 0b10)];
        let body = Body { unrolled: vec![3], ..body(1, 0, terms, &[(1, 1)]) };
        let geometry =
            Geometry { extents: vec![len, 3], groups: 2, group_size: 64, ..Geometry::default() };
        let accesses = [(Role::Read, &[3, 1][..]), (Role::Write, &[1, 0])];
        let launch = Launch::new(body, Schedule::Flat { unroll: 1 }, &accesses, geometry);
        launch.check(rig, profile, &[&x, &vec![UNTOUCHED; len]], &[&x, &sums]);
    });
}

/// How one reduction is laid out and launched.
#[derive(Clone, Copy)]
struct Plan {
    kind: RowSchedule,
    /// The number of rows, and of elements in each.
    shape: (usize, usize),
    chunks: usize,
    group_size: usize,
    threads_per_row: usize,
    is_vectorized: bool,
}

impl Plan {
    fn is_column(self) -> bool {
        matches!(
            self.kind,
            RowSchedule::ThreadPerInterleavedChunk
                | RowSchedule::ThreadPerRow
                | RowSchedule::StridedCooperative
                | RowSchedule::StridedInRegisters
        )
    }

    /// The strides of the rows, the chunks and the elements. Rows are padded to whole vectors.
    fn strides(self) -> [usize; 3] {
        let (count, len) = self.shape;
        if self.is_column() { [1, 0, count] } else { [len.next_multiple_of(4), 0, 1] }
    }

    /// The elements in the unit that a chunk's length counts: a block, a vector or one element.
    fn unit(self) -> usize {
        match self.kind {
            RowSchedule::LockstepBlocks => self.group_size,
            _ if self.is_vectorized && !self.is_column() => 4,
            _ => 1,
        }
    }

    fn chunk_len(self) -> usize {
        self.shape.1.div_ceil(self.unit()).div_ceil(self.chunks)
    }

    fn chunk_of(self, element: usize) -> usize {
        match self.kind {
            RowSchedule::ThreadPerInterleavedChunk => element % self.chunks,
            RowSchedule::ContiguousCooperative
                if element >= self.shape.1 / self.unit() * self.unit() =>
            {
                0
            }
            _ => element / self.unit() / self.chunk_len(),
        }
    }

    fn launch(self, body: Body, accesses: &[(Role, &[usize])]) -> Launch {
        let Self { kind, shape: (count, len), chunks, group_size, threads_per_row, is_vectorized } =
            self;
        let groups = match kind {
            RowSchedule::ContiguousCooperative
            | RowSchedule::ContiguousInRegisters
            | RowSchedule::StridedCooperative
            | RowSchedule::StridedInRegisters => {
                (count * chunks * threads_per_row).div_ceil(group_size)
            }
            RowSchedule::ThreadPerInterleavedChunk | RowSchedule::ThreadPerContiguousChunk => {
                (count / if is_vectorized { 4 } else { 1 } * chunks).div_ceil(group_size)
            }
            RowSchedule::ThreadPerRow | RowSchedule::ThreadPerShortRow => {
                count.div_ceil(group_size) * chunks
            }
            RowSchedule::LockstepBlocks | RowSchedule::LockstepInRegisters => count * chunks,
            RowSchedule::LookBack => unreachable!("the planner's tests cover it"),
        };
        let (extents, block_len, chunk_len) =
            (vec![count, chunks, len], group_size, self.chunk_len());
        let geometry = Geometry {
            extents,
            block_len,
            chunk_len,
            threads_per_row,
            groups,
            group_size,
            ..Geometry::default()
        };
        let mut launch = Launch::new(body, Schedule::Rows { kind, unroll: 2 }, accesses, geometry);
        if is_vectorized {
            launch.vectorize(if self.is_column() { 0 } else { 2 });
        }
        launch
    }
}

fn plans(profile: &Profile) -> Vec<Plan> {
    let plan = |kind, shape, chunks, (group_size, threads_per_row), is_vectorized| Plan {
        kind,
        shape,
        chunks,
        group_size,
        threads_per_row,
        is_vectorized,
    };
    let mut plans = vec![
        plan(RowSchedule::ContiguousCooperative, (3, 5003), 1, (128, 128), true),
        plan(RowSchedule::ContiguousCooperative, (3, 5003), 3, (128, 128), true),
        plan(RowSchedule::ContiguousCooperative, (5, 77), 1, (1, 1), false),
        plan(RowSchedule::ContiguousInRegisters, (5, 400), 1, (64, 64), true),
        plan(RowSchedule::ThreadPerInterleavedChunk, (72, 41), 1, (32, 1), true),
        plan(RowSchedule::ThreadPerInterleavedChunk, (70, 41), 3, (32, 1), false),
        plan(RowSchedule::ThreadPerRow, (70, 41), 1, (32, 1), false),
        plan(RowSchedule::ThreadPerRow, (70, 41), 3, (32, 1), false),
    ];
    if profile.style == Style::Gpu {
        let size = profile.max_group.min(512);
        plans.extend([1, 4, 32, 64, size].map(|threads_per_row| {
            plan(RowSchedule::ContiguousCooperative, (11, 999), 1, (size, threads_per_row), false)
        }));
        plans.push(plan(RowSchedule::ContiguousInRegisters, (11, 29), 1, (64, 16), false));
        plans.extend([1, 8, 64].map(|threads_per_row| {
            plan(RowSchedule::StridedCooperative, (70, 99), 1, (size, threads_per_row), false)
        }));
        plans.push(plan(RowSchedule::StridedInRegisters, (11, 29), 1, (64, 16), false));
    }
    if profile.style == Style::Lockstep {
        plans.extend(
            [1, 3]
                .map(|chunks| plan(RowSchedule::LockstepBlocks, (3, 999), chunks, (64, 1), false)),
        );
        plans.push(plan(RowSchedule::LockstepInRegisters, (3, 77), 1, (77, 1), false));
    }
    plans
}

#[test]
fn every_reduction_finds_the_sum_and_first_maximum_of_each_chunk() {
    on_every_profile(|rig, profile| {
        for plan in plans(profile) {
            let (Plan { shape: (count, len), chunks, .. }, strides) = (plan, plan.strides());
            let x = numbers(count * len.next_multiple_of(4));
            let (mut sums, mut firsts) = (Vec::new(), Vec::new());
            for (chunk, row) in (0..chunks * count).map(|at| (at / count, at % count)) {
                let value = |&element: &usize| x[row * strides[0] + element * strides[2]];
                let elements = (0..len).filter(|&element| plan.chunk_of(element) == chunk);
                sums.push(elements.clone().map(|element| value(&element)).sum());
                firsts.push(elements.min_by_key(|element| -value(element) as i32).unwrap() as f32);
            }
            let terms = vec![
                Term::Load(0),
                Term::Reduce(Reducer::Sum, [0][..].into()),
                Term::Load(3),
                Term::Reduce(Reducer::ArgMax, [0, 2][..].into()),
                op(Op::Cast, &[3]),
            ];
            let mut body = body(2, 1, terms, &[(1, 1), (2, 4)]);
            (body.terms[2].1, body.terms[3].1) = (DType::I32, DType::I32);
            let result = (Role::Write, &[1, count, 0][..]);
            let accesses = [(Role::Read, &strides[..]), result, result, (Role::Iota, &[0, 0, 1])];
            let blank = vec![UNTOUCHED; sums.len()];
            let launch = plan.launch(body, &accesses);
            launch.check(rig, profile, &[&x, &blank, &blank], &[&x, &sums, &firsts]);
        }
    });
}

#[test]
fn every_reduction_can_update_a_row_in_place_by_its_maximum() {
    on_every_profile(|rig, profile| {
        for plan in plans(profile).into_iter().filter(|plan| plan.chunks == 1) {
            let ((count, len), strides) = (plan.shape, plan.strides());
            let x = numbers(count * len.next_multiple_of(4));
            let mut shifted = x.clone();
            for row in 0..count {
                let indices = (0..len).map(|element| row * strides[0] + element * strides[2]);
                let greatest = indices.clone().map(|at| x[at]).fold(f32::MIN, f32::max);
                indices.for_each(|at| shifted[at] -= greatest);
            }
            let greatest = Term::Reduce(Reducer::Max, [0][..].into());
            let body = body(2, 1, vec![Term::Load(0), greatest, op(Op::Sub, &[0, 1])], &[(0, 2)]);
            plan.launch(body, &[(Role::Write, &strides)]).check(rig, profile, &[&x], &[&shifted]);
        }
    });
}
