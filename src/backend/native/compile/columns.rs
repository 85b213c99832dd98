//! Joins loads, and stores, whose indices differ by one. If lanes lie far apart in memory, such
//! neighbours move much faster together than one by one.
//!
//! A joined statement may have any number of elements up to [`MAX_COLUMNS`], at any alignment.

use crate::backend::native::loops::MAX_COLUMNS;
use foldhash::HashMap;
use smallvec::SmallVec;
use usm_kernels::ir::{Binary, Block, Kernel, Memory, Rvalue, Stmt, Ty, Value};

/// A sum of more terms than this is not looked into.
const MAX_TERMS: usize = 8;

/// Multiples of values, in the order of their names.
type Terms = SmallVec<[(u32, i64); 4]>;

/// An `i64` as some terms and a constant, all wrapping.
#[derive(Clone)]
struct Linear(Terms, i64);

pub fn join(kernel: &mut Kernel) {
    Joiner { types: &kernel.values, forms: HashMap::default() }.block(&mut kernel.body);
}

struct Joiner<'k> {
    types: &'k [Ty],
    forms: HashMap<Value, Linear>,
}

impl Joiner<'_> {
    fn form(&self, value: Value) -> Linear {
        self.forms.get(&value).cloned().unwrap_or_else(|| Linear([(value.0, 1)][..].into(), 0))
    }

    fn define(&self, rvalue: &Rvalue) -> Option<Linear> {
        match *rvalue {
            Rvalue::Const(bits) => Some(Linear(Terms::new(), bits as i64)),
            Rvalue::Binary(Binary::Add, a, b) => {
                let (Linear(mut terms, x), Linear(more, y)) = (self.form(a), self.form(b));
                terms.extend(more);
                terms.sort_unstable();
                (terms.len() <= MAX_TERMS).then(|| Linear(terms, x.wrapping_add(y)))
            }
            Rvalue::Binary(Binary::Mul, a, b) => {
                let (Linear(mut terms, x), Linear(none, y)) = (self.form(a), self.form(b));
                terms.iter_mut().for_each(|term| term.1 = term.1.wrapping_mul(y));
                none.is_empty().then(|| Linear(terms, x.wrapping_mul(y)))
            }
            _ => None,
        }
    }

    /// Loads join the first of them and stores the last, over nothing but arithmetic and, for
    /// loads, other loads.
    fn block(&mut self, block: &mut Block) {
        // The position of the load that each index would continue.
        let mut loads: HashMap<(Memory, Terms, i64), usize> = HashMap::default();
        // Likewise for the latest statement, if it is a store.
        let mut store: Option<((Memory, Terms, i64), usize)> = None;
        for mut stmt in std::mem::take(block) {
            stmt.blocks_mut().into_iter().for_each(|inner| self.block(inner));
            let ends = |memory: Memory, index: Value, len: usize| {
                let Linear(terms, at) = self.form(index);
                ((memory, terms.clone(), at), (memory, terms, at.wrapping_add(len as i64)))
            };
            match &mut stmt {
                Stmt::Let(value, rvalue) => {
                    let is_index = self.types[value.0 as usize] == Ty::I64;
                    let form = is_index.then(|| self.define(rvalue)).flatten();
                    self.forms.extend(form.map(|form| (*value, form)));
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
