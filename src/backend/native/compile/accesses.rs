//! Writes the instructions for loads and stores.

use super::draft::width;
use super::lower::Lowering;
use super::values::Form;
use crate::backend::native::loops;
use crate::backend::native::program::{Columns, Inst, Place, Reg, Room, Scalar, Usage};
use foldhash::HashMap;
use usm_kernels::ir::{Kernel, Memory, Stmt, Ty, Value, visit};

/// The costs of reading or writing a lane of up to four bytes, in the second-level cache: next to
/// its neighbour's element, and anywhere.
const LINE_COST: u32 = 2;
const SCATTER_COST: u32 = 12;

/// Where the lanes of a load or a store go, from its first element.
#[derive(Clone, Copy)]
enum Spacing {
    Same,
    Step(Scalar),
    Index(Reg),
}

pub fn usages(kernel: &Kernel) -> HashMap<Memory, Usage> {
    let (mut usages, mut reads_back) = (HashMap::default(), false);
    visit(&kernel.body, &mut |stmt| {
        reads_back |= matches!(stmt, Stmt::Atomic { .. });
        let (Stmt::Load { memory, .. } | Stmt::Store { memory, .. }) = *stmt else { return };
        let usage = match (memory, stmt) {
            (Memory::Local(_), _) => Usage::Local,
            (_, Stmt::Store { .. }) if kernel.writes_once || !usages.contains_key(&memory) => {
                Usage::Output
            }
            (_, Stmt::Store { .. }) => Usage::Global,
            _ => {
                reads_back |= !kernel.is_constant(memory);
                Usage::Global
            }
        };
        usages.insert(memory, usage);
    });
    let outputs = usages.values_mut().filter(|usage| reads_back && **usage == Usage::Output);
    outputs.for_each(|usage| *usage = Usage::Global);
    usages
}

impl Lowering<'_> {
    /// An `i32` or `i64` as an `i64`.
    pub fn widened(&mut self, value: Value) -> Form {
        let (ty, form) = (self.kernel.ty(value), self.form(value));
        if ty == Ty::I64 {
            return form;
        }
        let convert = loops::convert(self.isa, ty, Ty::I64);
        match form {
            Form::Uniform(scalar) => Form::Uniform(self.draft.apply(convert, &[scalar])),
            _ => {
                let map = self.map(convert, &[value], Ty::I64);
                Form::Varying(self.run(map))
            }
        }
    }

    /// The first place of each element of a pack, and how the lanes go on from there.
    fn places(&mut self, memory: Memory, index: Value, count: usize) -> (Vec<Place>, Spacing) {
        let (first, spacing) = match self.widened(index) {
            Form::Uniform(index) => (index, Spacing::Same),
            Form::Affine(base, step) => (base, Spacing::Step(step)),
            form => (self.draft.constant(0), Spacing::Index(self.register(form, Ty::I64))),
        };
        let usage = self.usages[&memory];
        let (width, memory) = (width(self.kernel.element(memory)), self.draft.address(memory));
        let place = |offset| {
            let (one, offset) = (self.draft.constant(1), self.draft.constant(offset));
            Place { memory, index: self.draft.mul_add(first, one, offset), width, usage }
        };
        ((0..count as u64).map(place).collect(), spacing)
    }

    /// The first place and the step of elements that are better moved as columns of a matrix.
    fn as_columns(
        &mut self,
        memory: Memory,
        index: Value,
        count: usize,
    ) -> Option<(Place, Scalar)> {
        let (Form::Affine(_, step), Ty::I64, 2..) =
            (self.form(index), self.kernel.ty(index), count)
        else {
            return None;
        };
        let overlaps =
            self.draft.bits(step).is_some_and(|step| (step as i64).unsigned_abs() < count as u64);
        (!overlaps).then(|| (self.places(memory, index, 1).0[0], step))
    }

    pub fn load(&mut self, memory: Memory, index: Value, into: &[Value]) {
        if let Some((place, step)) = self.as_columns(memory, index, into.len()) {
            let to: Vec<_> =
                into.iter().map(|_| self.draft.register(Room::Group(place.width))).collect();
            for (value, &to) in into.iter().zip(&to) {
                self.values[value.0 as usize] = Some(Form::Varying(to));
            }
            let (is_stable, number) = (self.kernel.is_constant(memory), self.draft.loads);
            self.draft.loads += 1;
            let load = Inst::LoadColumns { to: Columns::new(&to), place, step, is_stable, number };
            return self.draft.push(load, line_cost(place) * into.len() as u32);
        }
        let (places, spacing) = self.places(memory, index, into.len());
        for (place, value) in places.into_iter().zip(into) {
            let form = match spacing {
                Spacing::Same => {
                    let to = self.draft.scalar();
                    self.draft.push(Inst::LoadScalar { to, place }, 0);
                    Form::Uniform(to)
                }
                Spacing::Step(step) => {
                    let to = self.draft.register(Room::Group(place.width));
                    let is_stable = self.kernel.is_constant(memory);
                    let number = self.draft.loads;
                    self.draft.loads += 1;
                    self.draft
                        .push(Inst::Load { to, place, step, is_stable, number }, line_cost(place));
                    Form::Varying(to)
                }
                Spacing::Index(index) => {
                    let to = self.draft.register(Room::Group(place.width));
                    self.draft.push(Inst::Gather { to, place, index }, SCATTER_COST);
                    Form::Varying(to)
                }
            };
            self.values[value.0 as usize] = Some(form);
        }
    }

    pub fn store(&mut self, memory: Memory, index: Value, values: &[Value]) {
        if let Some((place, step)) = self.as_columns(memory, index, values.len()) {
            let from: Vec<_> = values.iter().map(|&value| self.lanes(value)).collect();
            let store = Inst::StoreColumns { place, step, from: Columns::new(&from) };
            return self.draft.push(store, line_cost(place) * values.len() as u32);
        }
        let (places, spacing) = self.places(memory, index, values.len());
        for (place, &value) in places.into_iter().zip(values) {
            let (inst, cost) = match (spacing, self.form(value)) {
                (Spacing::Same, Form::Uniform(from)) => (Inst::StoreScalar { place, from }, 0),
                (Spacing::Same, _) => {
                    let (step, from) = (self.draft.constant(0), self.lanes(value));
                    (Inst::Store { place, step, from }, SCATTER_COST)
                }
                (Spacing::Step(step), Form::Pending(pending)) => {
                    let cost = pending.cost + line_cost(place);
                    (Inst::MapStore { map: pending.map, place, step }, cost)
                }
                (Spacing::Step(step), _) => {
                    (Inst::Store { place, step, from: self.lanes(value) }, line_cost(place))
                }
                (Spacing::Index(index), _) => {
                    (Inst::Scatter { place, index, from: self.lanes(value) }, SCATTER_COST)
                }
            };
            self.draft.push(inst, cost);
        }
    }
}

fn line_cost(place: Place) -> u32 {
    LINE_COST << place.width.0.saturating_sub(2)
}
