//! Builds a kernel again, with other code for some of its values.

use super::builder::Builder;
use super::kernel::{Block, Kernel, Rvalue, Stmt, Value, Values};
use super::types::Ty;
use super::val::Val;

/// Given a definition and its operands, the value that takes its place, if one does.
type Replace = for<'b> fn(Rvalue, &[Val<'b>]) -> Option<Val<'b>>;

/// The kernel with each value that `replace` has code for computed by that.
pub fn rewrite(kernel: &Kernel, replace: Replace) -> Kernel {
    let b = Builder::new(&kernel.name, kernel.group_size, false);
    *b.kernel_mut() = Kernel { values: Vec::new(), body: Block::new(), ..kernel.clone() };
    let mut rewriter =
        Rewriter { b: &b, old: kernel, replace, values: vec![Value(0); kernel.values.len()] };
    kernel.body.iter().for_each(|stmt| rewriter.stmt(stmt));
    b.finish()
}

struct Rewriter<'a> {
    b: &'a Builder,
    old: &'a Kernel,
    replace: Replace,
    /// The new value for each old one.
    values: Vec<Value>,
}

impl Rewriter<'_> {
    fn get(&self, old: &Value) -> Value {
        self.values[old.0 as usize]
    }

    fn fresh(&mut self, old: &Value) -> Value {
        self.values[old.0 as usize] = self.b.fresh(self.old.ty(*old));
        self.get(old)
    }

    fn block(&mut self, block: &Block) -> Block {
        self.b.open();
        block.iter().for_each(|stmt| self.stmt(stmt));
        self.b.close()
    }

    fn define(&self, ty: Ty, mut rvalue: Rvalue) -> Value {
        use Rvalue::*;
        let operands: &mut [&mut Value] = match &mut rvalue {
            Const(_) | Param(_) | Builtin(_) | Get(_) => &mut [],
            Unary(_, a)
            | Convert(a)
            | Bitcast(a)
            | FromHalf(a)
            | ToHalf(a)
            | ShuffleXor(a, _)
            | Ballot(a) => &mut [a],
            GroupReduce(_, a) | GroupScan(a) | GroupLast(a) => &mut [a],
            Binary(_, a, b) | Compare(_, a, b) => &mut [a, b],
            Fma(a, b, c) | Select(a, b, c) | GroupFind(a, b, c) => &mut [a, b, c],
        };
        operands.iter_mut().for_each(|operand| **operand = self.get(operand));
        let operands: Vec<_> = rvalue.operands().iter().map(|&value| self.b.val(value)).collect();
        (self.replace)(rvalue, &operands).unwrap_or_else(|| self.b.define(ty, rvalue)).value()
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let all =
            |this: &Self, values: &Values| values.iter().map(|value| this.get(value)).collect();
        let new = match stmt {
            Stmt::Let(value, rvalue) => {
                return self.values[value.0 as usize] = self.define(self.old.ty(*value), *rvalue);
            }
            Stmt::Declare(var, value) => Stmt::Declare(*var, self.get(value)),
            Stmt::Set(var, value) => Stmt::Set(*var, self.get(value)),
            Stmt::Load { memory, index, into } => Stmt::Load {
                memory: *memory,
                index: self.get(index),
                into: into.iter().map(|it| self.fresh(it)).collect(),
            },
            Stmt::Store { memory, index, values } => {
                Stmt::Store { memory: *memory, index: self.get(index), values: all(self, values) }
            }
            Stmt::Atomic { op, memory, index, values, old } => {
                let (index, values) = (self.get(index), all(self, values));
                Stmt::Atomic {
                    op: *op,
                    memory: *memory,
                    index,
                    values,
                    old: old.map(|it| self.fresh(&it)),
                }
            }
            Stmt::If { cond, then, otherwise } => Stmt::If {
                cond: self.get(cond),
                then: self.block(then),
                otherwise: self.block(otherwise),
            },
            Stmt::While { test, cond, body, is_bounded } => Stmt::While {
                test: self.block(test),
                cond: self.get(cond),
                body: self.block(body),
                is_bounded: *is_bounded,
            },
            Stmt::Lanes { count, body } => {
                Stmt::Lanes { count: self.get(count), body: self.block(body) }
            }
            Stmt::Barrier => Stmt::Barrier,
        };
        self.b.push(new);
    }
}
