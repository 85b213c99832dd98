//! A plan in words.

use super::draft::Purpose;
use super::evaluate::root;
use super::fuse::Step;
use super::graph::Graph;
use super::linear::Line;
use super::outline::Outline;
use super::schedule::Launch;
use crate::error::Result;
use std::fmt::Write;
use usm_kernels::templates::{Role, Term};

/// The steps that evaluating a graph would take. It compiles and runs nothing.
pub(crate) fn explain(graph: &Graph) -> Result<String> {
    let root = root(graph, &[])?;
    let line = Line::new("explain", &[&root], None)?;
    let outline = Outline::new(&line)?.expect("new arrays overlap nothing");
    let temporary =
        |(slot, bytes): (usize, &Option<usize>)| bytes.filter(|_| slot != line.outputs[0]);
    let temporaries: usize = outline.buffers.iter().enumerate().filter_map(temporary).sum();
    let mut text = format!(
        "{} on {}, with {temporaries} bytes of temporaries",
        counted(outline.steps.len(), "step"),
        line.queue.device().filter_string(),
    );
    for (number, step) in (1..).zip(&outline.steps) {
        let words = match step {
            Step::Kernel(launch) => describe(launch),
            Step::Call(at, _) => {
                format!("{} giving {:?}", line.nodes[*at].name, line.nodes[*at].shape)
            }
        };
        _ = write!(text, "\n{number}. {words}");
    }
    Ok(text)
}

fn counted(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

fn describe(Launch { spec, geometry, draft }: &Launch) -> String {
    let names = draft.terms.iter().filter_map(|(term, _)| match term {
        Term::Op(op, _) => Some(op.name()),
        Term::Custom(f, _) => Some(f.0.name()),
        Term::Reduce(reducer, _) | Term::Fold(reducer, ..) => Some(reducer.name()),
        Term::Scan(..) => Some("scan"),
        Term::Gather(..) => Some("gather"),
        _ => None,
    });
    let names = names.collect::<Vec<_>>().join(", ");
    let points = match draft.points(Purpose::Row) {
        1 => counted(draft.points(Purpose::Outer), "element"),
        len => format!("{} of {len}", counted(draft.points(Purpose::Outer), "row")),
    };
    let reads = draft
        .operands
        .iter()
        .filter(|operand| matches!(operand.role, Role::Read | Role::Gather))
        .count();
    format!(
        "{} kernel ({}) over {points}: reads {}, writes {}, in {} of {}",
        spec.schedule.name(),
        if names.is_empty() { "copy" } else { &names },
        counted(reads, "array"),
        draft.stores.len(),
        counted(geometry.groups, "group"),
        geometry.group_size,
    )
}
