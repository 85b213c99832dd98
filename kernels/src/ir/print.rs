//! Prints the IR as text.

use super::{Block, Kernel, Rvalue, Stmt, Value};
use std::fmt;

fn list(values: &[Value]) -> String {
    values.iter().map(|v| format!("v{}", v.0)).collect::<Vec<_>>().join(", ")
}

fn name(rvalue: &Rvalue) -> String {
    match rvalue {
        Rvalue::Const(bits) => format!("{bits:#x}"),
        Rvalue::Unary(op, _) => format!("{op:?}"),
        Rvalue::Binary(op, ..) => format!("{op:?}"),
        Rvalue::Compare(op, ..) => format!("{op:?}"),
        Rvalue::ShuffleXor(_, mask) => format!("ShuffleXor[{mask}]"),
        Rvalue::GroupReduce(op, _) => format!("Group{op:?}"),
        Rvalue::Get(var) => format!("x{}", var.0),
        Rvalue::Param(_) | Rvalue::Builtin(_) => format!("{rvalue:?}"),
        _ => format!("{rvalue:?}").split('(').take(1).collect(),
    }
}

impl Kernel {
    fn print(&self, f: &mut fmt::Formatter<'_>, block: &Block, depth: usize) -> fmt::Result {
        for stmt in block {
            let (reads, defines) = (list(&stmt.operands()), list(stmt.results()));
            let line = match stmt {
                Stmt::Let(value, rvalue) => {
                    format!("{defines}: {} = {} {reads}", self.ty(*value), name(rvalue))
                }
                Stmt::Declare(var, _) => format!("var x{} = {reads}", var.0),
                Stmt::Set(var, _) => format!("x{} = {reads}", var.0),
                Stmt::Load { memory, .. } => format!("{defines} = {memory:?}[{reads}]"),
                Stmt::Store { memory, index, values } => {
                    format!("{memory:?}[v{}] = {}", index.0, list(values))
                }
                Stmt::Atomic { op, memory, index, values, old } => {
                    let result = if old.is_some() { format!("{defines} = ") } else { defines };
                    format!("{result}Atomic{op:?} {memory:?}[v{}] {}", index.0, list(values))
                }
                Stmt::If { .. } => format!("if {reads}"),
                Stmt::While { .. } => format!("while {reads}, from"),
                Stmt::Lanes { .. } => format!("in the first {reads} lanes"),
                Stmt::Barrier => "barrier".into(),
            };
            let indent = "    ".repeat(depth);
            writeln!(f, "{indent}{}", line.trim_end())?;
            for (i, inner) in stmt.blocks().into_iter().enumerate() {
                if i == 1 && !inner.is_empty() {
                    let word = if matches!(stmt, Stmt::If { .. }) { "else" } else { "do" };
                    writeln!(f, "{indent}{word}")?;
                }
                self.print(f, inner, depth + 1)?;
            }
        }
        Ok(())
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "kernel {}, group size {:?}", self.name, self.group_size)?;
        for (i, param) in self.params.iter().enumerate() {
            writeln!(f, "    Param({i}): {param:?}")?;
        }
        for (i, (ty, len)) in self.locals.iter().enumerate() {
            writeln!(f, "    Local({i}): [{ty}; {len}]")?;
        }
        for (i, (ty, len)) in self.privates.iter().enumerate() {
            writeln!(f, "    Private({i}): [{ty}; {len}]")?;
        }
        self.print(f, &self.body, 1)
    }
}
