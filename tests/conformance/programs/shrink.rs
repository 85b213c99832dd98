//! Makes a program smaller for as long as it still fails.

use super::program::{Action, Fill, Input, Layout, Op, Program, Step, Verb};
use super::reference::{self, Value};
use std::collections::BTreeSet;
use std::time::{Duration, Instant};
use usm_ndarray::UsmKind;
use usm_ndarray::ndarray::SliceInfoElem;

/// Each try may cost a driver's compiler some seconds.
const PATIENCE: Duration = Duration::from_secs(120);

const PLAIN: Layout = Layout::RowMajor(UsmKind::Device);

/// `fails` is given programs that may be invalid.
pub fn shrink(mut program: Program, fails: &dyn Fn(&Program) -> bool) -> Program {
    let start = Instant::now();
    loop {
        let simpler = [fewer_actions, shorter_axes, fewer_steps, plainer_inputs].into_iter();
        let found = simpler
            .flat_map(|simpler| simpler(&program))
            .map(Program::pruned)
            .take_while(|_| start.elapsed() < PATIENCE)
            .find(|new| *new != program && fails(new));
        match found {
            Some(new) => program = new,
            None => return program,
        }
    }
}

fn edited(program: &Program, edit: impl FnOnce(&mut Program)) -> Program {
    let mut new = program.clone();
    edit(&mut new);
    new
}

/// Evaluates just one earlier step, or drops an action or one of its results.
fn fewer_actions(program: &Program) -> Vec<Program> {
    let alone = |at| vec![Action { verb: Verb::Eval, operands: vec![at] }];
    let mut all: Vec<_> =
        (0..program.steps.len()).map(|at| edited(program, |new| new.actions = alone(at))).collect();
    for (at, action) in program.actions.iter().enumerate() {
        all.push(edited(program, |new| _ = new.actions.remove(at)));
        if action.verb == Verb::Eval && action.operands.len() > 1 {
            let without = |i| edited(program, |new| _ = new.actions[at].operands.remove(i));
            all.extend((0..action.operands.len()).map(without));
        }
    }
    all
}

/// Puts one of a step's operands in its place, or a new input.
fn fewer_steps(program: &Program) -> Vec<Program> {
    let (mut all, mut values) = (Vec::new(), Vec::<Option<Value>>::new());
    for (at, step) in program.steps.iter().enumerate() {
        for &operand in &step.operands {
            let bypass = |old: &mut usize| *old = if *old == at { operand } else { *old };
            all.push(edited(program, |new| new.references().for_each(bypass)));
        }
        let operands: Option<Vec<_>> =
            step.operands.iter().map(|&at| values[at].as_ref()).collect();
        values.push(operands.and_then(|operands| reference::apply(&step.op, &operands)));
        if let Some(value) = values[at].as_ref().filter(|_| !matches!(step.op, Op::Input(_))) {
            let (dtype, shape) = (value.dtype, value.shape().to_vec());
            let op = Op::Input(Input {
                dtype,
                shape,
                layout: PLAIN,
                fill: Fill::Small,
                seed: at as u16,
            });
            all.push(edited(program, |new| new.steps[at] = Step { op, operands: Vec::new() }));
        }
    }
    all.reverse();
    all
}

fn shorter_axes(program: &Program) -> Vec<Program> {
    let mut all = Vec::new();
    for old in program.lengths().into_iter().rev().filter(|&old| old > 1) {
        let nearer = (1..=old.ilog2().min(6)).map(|halvings| old - (old >> halvings));
        let news = BTreeSet::from_iter([1, 2, old.isqrt()].into_iter().chain(nearer));
        all.extend(news.into_iter().map(|new| program.resized(old, new)));
    }
    all
}

/// Gives an input the simplest layout or values, or makes a slice take all of an axis.
fn plainer_inputs(program: &Program) -> Vec<Program> {
    let mut all = Vec::new();
    for (at, step) in program.steps.iter().enumerate() {
        let mut offer = |op| all.push(edited(program, |new| new.steps[at].op = op));
        match &step.op {
            Op::Input(input) => {
                offer(Op::Input(Input { layout: PLAIN, ..input.clone() }));
                offer(Op::Input(Input { fill: Fill::Small, ..input.clone() }));
            }
            Op::Slice(cuts) => {
                for axis in (0..cuts.len()).filter(|&axis| cuts[axis].is_slice()) {
                    let mut cuts = cuts.clone();
                    cuts[axis] = SliceInfoElem::from(..);
                    offer(Op::Slice(cuts));
                }
            }
            _ => {}
        }
    }
    all
}
