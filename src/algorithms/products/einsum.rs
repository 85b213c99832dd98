//! Einstein summation, as a sequence of contractions of two operands. Their order is the cheapest,
//! by dynamic programming over subsets, or for many operands is chosen greedily.

use super::matmul;
use crate::algorithms::reductions::{Reduction, reduce};
use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::layout::{AxisMap, MAX_RANK, Reindex, Shape, shape};
use ndarray::Axis;

const OP: &str = "einsum";
/// The most operands whose subsets are all searched.
const MAX_SEARCHED: usize = 9;

/// An index: a letter's code, or below [`MAX_RANK`] a position from the end of an ellipsis.
type Label = u8;
/// A set of labels, with a bit for each.
type Labels = u128;

fn set_of(labels: &[Label]) -> Labels {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

/// The labels of one operand or of the result. `spare` gives the axes that an ellipsis stands for,
/// from the number of letters.
fn parse(text: &str, spare: impl FnOnce(usize) -> usize) -> Result<Vec<Label>> {
    let (before, after) = text.split_once("...").unwrap_or((text, ""));
    if let Some(other) = before.chars().chain(after.chars()).find(|c| !c.is_ascii_alphabetic()) {
        return Err(Error::invalid(OP, format!("{other:?} in {text:?} is not a letter")));
    }
    let spare = if text.contains("...") { spare(before.len() + after.len()) } else { 0 };
    Ok(before.bytes().chain((0..spare as Label).rev()).chain(after.bytes()).collect())
}

/// An operand whose axes have distinct labels.
#[derive(Clone)]
struct Tensor {
    graph: Graph,
    labels: Vec<Label>,
}

/// The length of each label.
struct Lengths([usize; 128]);

impl Lengths {
    fn of(&self, labels: &[Label]) -> Shape {
        labels.iter().map(|&label| self.0[usize::from(label)]).collect()
    }

    fn size(&self, set: Labels) -> f64 {
        (0..128).filter(|label| set >> label & 1 == 1).map(|label| self.0[label] as f64).product()
    }
}

impl Tensor {
    /// Takes the diagonal of a repeated label, and drops an axis of length 1.
    fn new(graph: &Graph, all: &[Label], lengths: &Lengths) -> Result<Self> {
        let (own, mut labels, mut pairs) = (graph.shape()?, Vec::new(), Vec::new());
        for (axis, label) in all.iter().enumerate().filter(|&(axis, _)| own[axis] != 1) {
            if !labels.contains(label) {
                labels.push(*label);
            }
            pairs.extend(labels.iter().position(|it| it == label).map(|at| (at, axis)));
        }
        let view = Reindex { shape: lengths.of(&labels), map: AxisMap::pairing(own.len(), pairs) };
        Ok(Self { graph: graph.view(|_| Ok(view)), labels })
    }

    fn among(&self, set: Labels) -> Vec<Label> {
        self.labels.iter().copied().filter(|label| set >> label & 1 == 1).collect()
    }

    /// With an axis for each of some labels, which include its own. The others have length 1.
    fn arranged(&self, labels: &[Label], lengths: &Lengths) -> Graph {
        let pairs = labels
            .iter()
            .enumerate()
            .filter_map(|(at, label)| Some((at, self.labels.iter().position(|it| it == label)?)));
        let len = |label: &Label| {
            if self.labels.contains(label) { lengths.0[usize::from(*label)] } else { 1 }
        };
        let view = Reindex {
            shape: labels.iter().map(len).collect(),
            map: AxisMap::pairing(self.labels.len(), pairs),
        };
        self.graph.view(|_| shape::check(OP, &view.shape, 1).map(|()| view))
    }

    /// Summed over the labels that are not needed.
    fn keeping(self, needed: Labels) -> Self {
        let axes: Vec<_> = (0..self.labels.len())
            .filter(|&at| needed >> self.labels[at] & 1 == 0)
            .map(Axis)
            .collect();
        let sum = |over: Reduction<'_>| Ok(over.total(over.widen(&self.graph))?.cast(over.dtype));
        let graph = if axes.is_empty() {
            self.graph.clone()
        } else {
            reduce(OP, &self.graph, Some(&axes), false, sum)
        };
        Self { labels: self.among(needed), graph }
    }

    /// The product, summed over the labels that are not needed. It is a stack of matrix products if
    /// both operands have labels of their own, and otherwise fuses.
    fn contract(self, other: Self, needed: Labels, lengths: &Lengths) -> Result<Self> {
        let shared = set_of(&self.labels) & set_of(&other.labels);
        let (left, right) = (self.keeping(needed | shared), other.keeping(needed | shared));
        let (stack, summed) = (left.among(shared & needed), left.among(shared & !needed));
        let (rows, columns) = (left.among(!shared), right.among(!shared));
        let labels = [&stack[..], &rows, &columns].concat();
        if summed.is_empty() || rows.is_empty() || columns.is_empty() {
            let (all, dtype) = ([&labels[..], &summed].concat(), left.graph.dtype()?);
            let [left, right] =
                [left, right].map(|it| it.arranged(&all, lengths).cast(dtype.accumulator()));
            let sums = Self { graph: left * right, labels: all }.keeping(needed);
            return Ok(Self { graph: sums.graph.cast(dtype), ..sums });
        }
        let matrices = |tensor: &Self, sides: [&[Label]; 2]| {
            let mut sizes = lengths.of(&stack);
            sizes.extend(sides.map(|side| shape::count(&lengths.of(side))));
            tensor.arranged(&[&stack, sides[0], sides[1]].concat(), lengths).reshape(OP, &sizes)
        };
        let product =
            matmul(OP, &matrices(&left, [&rows, &summed]), &matrices(&right, [&summed, &columns]))?;
        Ok(Self { graph: product.reshape(OP, &lengths.of(&labels)), labels })
    }
}

/// The pair to contract first, given each operand's labels and those of the result. A contraction
/// costs the size of all its labels.
fn first_pair(sets: &[Labels], result: Labels, lengths: &Lengths) -> [usize; 2] {
    let count = sets.len();
    let union = |is_member: &dyn Fn(usize) -> bool| {
        (0..count).filter(|&at| is_member(at)).fold(0, |all, at| all | sets[at])
    };
    if count > MAX_SEARCHED {
        let growth = |&[a, b]: &[usize; 2]| {
            let kept = (sets[a] | sets[b]) & (result | union(&|at| at != a && at != b));
            (
                sets[a] & sets[b] == 0,
                lengths.size(kept) - lengths.size(sets[a]) - lengths.size(sets[b]),
            )
        };
        let pairs = (0..count)
            .flat_map(|a| (a + 1..count).map(move |b| [a, b]))
            .map(|pair| (growth(&pair), pair));
        return pairs
            .reduce(|best, next| if next.0 < best.0 { next } else { best })
            .expect("there are two")
            .1;
    }
    let kept = |subset: usize| {
        union(&|at| subset >> at & 1 == 1) & (result | union(&|at| subset >> at & 1 == 0))
    };
    let kept: Vec<_> = (0..1 << count).map(kept).collect();
    // For each subset of the operands, the least cost of contracting it, and the first step of that.
    let mut best = vec![(0.0, None::<[usize; 2]>); 1 << count];
    for subset in (1..1usize << count).filter(|subset| !subset.is_power_of_two()) {
        let splits = (1..subset).filter(|part| part & subset == *part && *part < subset ^ part);
        let costs = splits.map(|part| {
            let (a, b) = (part, subset ^ part);
            let first = best[a].1.or(best[b].1).unwrap_or([a, b].map(|only| only.ilog2() as usize));
            (best[a].0 + best[b].0 + lengths.size(kept[a] | kept[b]), Some(first))
        });
        best[subset] = costs.min_by(|a, b| a.0.total_cmp(&b.0)).expect("it has two members");
    }
    best[(1 << count) - 1].1.expect("there are two")
}

pub(crate) fn einsum(subscripts: &str, operands: &[Graph]) -> Result<Graph> {
    let invalid = |reason: String| Error::invalid(OP, format!("in {subscripts:?}, {reason}"));
    let text = subscripts.replace(' ', "");
    let (inputs, output) =
        text.split_once("->").map_or((&*text, None), |(inputs, output)| (inputs, Some(output)));
    if inputs.split(',').count() != operands.len() {
        return Err(invalid(format!(
            "there are {} terms for {} operands",
            inputs.split(',').count(),
            operands.len()
        )));
    }
    let (mut lengths, mut terms) = (Lengths([1; 128]), Vec::new());
    for (text, operand) in inputs.split(',').zip(operands) {
        let own = operand.shape()?;
        let labels = parse(text, |letters| own.len().saturating_sub(letters))?;
        if labels.len() != own.len() {
            return Err(invalid(format!("{text:?} does not suit shape {own:?}")));
        }
        for (&label, &len) in labels.iter().zip(own) {
            let known = &mut lengths.0[usize::from(label)];
            let first = labels.iter().position(|&it| it == label).map_or(len, |at| own[at]);
            if first != len || len != 1 && *known != 1 && *known != len {
                return Err(invalid(format!(
                    "{text:?} has shape {own:?}, where {len} meets {}",
                    if first == len { *known } else { first }
                )));
            }
            *known = if len == 1 { *known } else { len };
        }
        terms.push(labels);
    }
    let all = terms.concat();
    let spare = all
        .iter()
        .map(|&label| usize::from(label) + 1)
        .filter(|&count| count <= MAX_RANK)
        .max()
        .unwrap_or(0);
    let once = (b'A'..=b'z').filter(|letter| all.iter().filter(|&it| it == letter).count() == 1);
    let result = match output {
        Some(text) => parse(text, |_| spare)?,
        None => (0..spare as Label).rev().chain(once).collect(),
    };
    let wanted = set_of(&result);
    if wanted.count_ones() as usize != result.len() || wanted & !set_of(&all) != 0 {
        return Err(invalid("the result has a letter twice, or one that no operand has".into()));
    } else if spare > 0 && wanted & 1 == 0 {
        return Err(invalid("the result lacks the operands' ellipsis".into()));
    }

    let tensors =
        operands.iter().zip(&terms).map(|(operand, labels)| Tensor::new(operand, labels, &lengths));
    let mut tensors = tensors.collect::<Result<Vec<_>>>()?;
    while tensors.len() > 1 {
        let sets: Vec<_> = tensors.iter().map(|tensor| set_of(&tensor.labels)).collect();
        let [a, b] = first_pair(&sets, wanted, &lengths);
        let (right, left) = (tensors.remove(a.max(b)), tensors.remove(a.min(b)));
        let needed = tensors.iter().fold(wanted, |all, tensor| all | set_of(&tensor.labels));
        tensors.insert(a.min(b), left.contract(right, needed, &lengths)?);
    }
    Ok(tensors.remove(0).keeping(wanted).arranged(&result, &lengths))
}
