//! Describes a plan as text, for `Expr::explain`.

use super::evaluate::root;
use super::nest::AxisKind;
use super::order::TopologicalOrder;
use super::routine::Primitive;
use super::schedule::Launch;
use super::steps::{Step, Steps};
use crate::backend::library::Job;
use crate::error::{Error, Result};
use crate::graph::Graph;
use std::collections::BTreeSet;
use std::fmt::Write;
use usm_kernels::templates::{Role, Term};

/// The steps that evaluating a graph would take. It compiles and runs nothing.
pub(crate) fn explain(graph: &Graph) -> Result<String> {
    let root = root(graph, &[])?;
    let (queue, _) = root.space().ok_or_else(|| Error::no_queue("explain"))?;
    let order = TopologicalOrder::new(&[&root], None);
    let Steps { steps, slots } = Steps::new(&order, queue)?.expect("new arrays overlap nothing");
    let used: BTreeSet<_> = steps.iter().flat_map(Step::slots).collect();
    let temporaries = used.into_iter().filter(|&slot| slot != order.outputs[0]);
    let mut text = format!(
        "{} on {}, with {} bytes of temporaries",
        counted(steps.len(), "step"),
        queue.device().filter_string(),
        temporaries.filter_map(|slot| slots[slot]).sum::<usize>(),
    );
    for (number, step) in (1..).zip(&steps) {
        let words = match step {
            Step::Fused(launch) => describe(launch),
            Step::Primitive(Primitive::Launch { template, size, .. }) => {
                let groups = counted(size.groups, "group");
                format!("{} kernel, in {groups} of {}", template.name(), size.group_size)
            }
            Step::Primitive(Primitive::Library(job @ Job::OnHost(_))) => format!(
                "{} on the host, which waits for the device and copies both ways",
                job.name()
            ),
            Step::Primitive(Primitive::Library(job)) => format!("{} by a library", job.name()),
            Step::Primitive(Primitive::Upload(_)) => "upload of a table of addresses".into(),
            Step::Primitive(Primitive::Check(..)) => {
                "check of the data, which waits for the device".into()
            }
        };
        _ = write!(text, "\n{number}. {words}");
    }
    Ok(text)
}

fn counted(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

fn describe(Launch { spec, geometry, nest }: &Launch) -> String {
    let names = nest.terms.iter().filter_map(|(term, _)| match term {
        Term::Op(op, _) => Some(op.name()),
        Term::Custom(f, _) => Some(f.0.name()),
        Term::Reduce(reducer, _) | Term::UnrolledReduce(reducer, ..) => Some(reducer.name()),
        Term::Scan(..) => Some("scan"),
        Term::Fourier { .. } => Some("fft"),
        Term::Gather(..) => Some("gather"),
        _ => None,
    });
    let names = names.collect::<Vec<_>>().join(", ");
    let points = match nest.points(AxisKind::Row) {
        1 => counted(nest.points(AxisKind::Outer), "element"),
        len => format!("{} of {len}", counted(nest.points(AxisKind::Outer), "row")),
    };
    let reads = nest
        .operands
        .iter()
        .filter(|operand| matches!(operand.role, Role::Read | Role::Gather))
        .count();
    format!(
        "{} kernel ({}) over {points}: reads {}, writes {}, in {} of {}",
        spec.schedule.name(),
        if names.is_empty() { "copy" } else { &names },
        counted(reads, "array"),
        nest.stores.len(),
        counted(geometry.groups, "group"),
        geometry.group_size,
    )
}
