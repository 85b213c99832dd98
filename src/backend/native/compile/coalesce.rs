//! Load and store coalescing: merges accesses at consecutive indices into one interleaved access.
//!
//! When each lane reads `a[i]`, `a[i + 1]` and `a[i + 2]` with `i` strided across lanes, one
//! transposing pass is much faster than three strided loads. Unlike the IR's vector accesses, a
//! merged statement may have any number of elements up to [`MAX_COLUMNS`], at any alignment.

use foldhash::HashMap;
use smallvec::SmallVec;
use usm_kernels::ir::{Binary, Block, Kernel, Memory, Rvalue, Stmt, Ty, Value};
use usm_simd::MAX_COLUMNS;

/// A sum of more terms than this is treated as opaque.
const MAX_TERMS: usize = 8;

/// Pairs of a value's number and its coefficient, sorted.
type Terms = SmallVec<[(u32, i64); 4]>;

/// An `i64` as a linear combination of values plus a constant, all wrapping.
#[derive(Clone)]
struct Linear(Terms, i64);

pub fn coalesce(kernel: &mut Kernel) {
    Coalescer { types: &kernel.values, linears: HashMap::default() }.block(&mut kernel.body);
}

struct Coalescer<'k> {
    types: &'k [Ty],
    linears: HashMap<Value, Linear>,
}

impl Coalescer<'_> {
    fn linear(&self, value: Value) -> Linear {
        self.linears.get(&value).cloned().unwrap_or_else(|| Linear([(value.0, 1)][..].into(), 0))
    }

    fn define(&self, rvalue: &Rvalue) -> Option<Linear> {
        match *rvalue {
            Rvalue::Const(bits) => Some(Linear(Terms::new(), bits as i64)),
            Rvalue::Binary(Binary::Add, a, b) => {
                let (Linear(mut terms, x), Linear(more, y)) = (self.linear(a), self.linear(b));
                terms.extend(more);
                terms.sort_unstable();
                (terms.len() <= MAX_TERMS).then(|| Linear(terms, x.wrapping_add(y)))
            }
            Rvalue::Binary(Binary::Mul, a, b) => {
                let (Linear(mut terms, x), Linear(variable_terms, y)) =
                    (self.linear(a), self.linear(b));
                terms.iter_mut().for_each(|term| term.1 = term.1.wrapping_mul(y));
                variable_terms.is_empty().then(|| Linear(terms, x.wrapping_mul(y)))
            }
            _ => None,
        }
    }

    /// A load is hoisted into the first of its run, past only arithmetic and other loads. A store
    /// is sunk into the last of its run, past only arithmetic.
    fn block(&mut self, block: &mut Block) {
        // For the index just past each load, that load's position in the block.
        let mut loads: HashMap<(Memory, Terms, i64), usize> = HashMap::default();
        // The same for the last memory access, if it is a store.
        let mut store: Option<((Memory, Terms, i64), usize)> = None;
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner));
            let ends = |memory: Memory, index: Value, len: usize| {
                let Linear(terms, at) = self.linear(index);
                ((memory, terms.clone(), at), (memory, terms, at.wrapping_add(len as i64)))
            };
            match &mut stmt {
                Stmt::Let(value, rvalue) => {
                    let is_index = self.types[value.0 as usize] == Ty::I64;
                    let linear = is_index.then(|| self.define(rvalue)).flatten();
                    self.linears.extend(linear.map(|linear| (*value, linear)));
                }
                Stmt::Load { memory, index, into } => {
                    let (start, end) = ends(*memory, *index, into.len());
                    store = None;
                    if let Some(at) = loads.remove(&start)
                        && let Stmt::Load { into: earlier, .. } = &mut block[at]
                        && earlier.len() + into.len() <= MAX_COLUMNS
                    {
                        earlier.append(into);
                        loads.insert(end, at);
                        continue;
                    }
                    loads.insert(end, block.len());
                }
                Stmt::Store { memory, index, values } => {
                    let (start, end) = ends(*memory, *index, values.len());
                    loads.clear();
                    if let Some((_, at)) = store.take().filter(|(next, _)| *next == start)
                        && let Stmt::Store { index: first, values: earlier, .. } = &block[at]
                        && earlier.len() + values.len() <= MAX_COLUMNS
                    {
                        *index = *first;
                        values.insert_from_slice(0, earlier);
                        block.remove(at);
                    }
                    store = Some((end, block.len()));
                }
                _ => (loads, store) = Default::default(),
            }
            block.push(stmt);
        }
    }
}
