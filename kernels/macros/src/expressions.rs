//! Expressions, apart from calls and control flow.

use crate::body::{Binding, Body, Tree};
use crate::calls::associated;
use proc_macro2::Span;
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprBinary, Ident, Lit, Member, UnOp};

/// The name in the operator table of a binary operator, and whether it is a compound assignment.
fn operator(op: &BinOp) -> Option<(Ident, bool)> {
    let token = op.to_token_stream().to_string();
    let find = |token: &str| {
        #[rustfmt::skip]
        let operators = [
            ("+", "Add"), ("-", "Sub"), ("*", "Mul"), ("/", "Div"), ("%", "Rem"), ("&", "BitAnd"),
            ("|", "BitOr"), ("^", "BitXor"), ("<<", "Shl"), (">>", "Shr"), ("==", "Equal"),
            ("!=", "NotEqual"), ("<", "Less"), ("<=", "LessEqual"), (">", "Greater"),
            (">=", "GreaterEqual"),
        ];
        let found = operators.into_iter().find(|(own, _)| *own == token);
        found.map(|(_, name)| Ident::new(name, Span::call_site()))
    };
    find(&token)
        .map(|operator| (operator, false))
        .or_else(|| Some((find(token.strip_suffix('=')?)?, true)))
}

impl Body {
    /// Whether the host can compute an expression: it has no variable, and calls no free function.
    fn is_closed(&self, expr: &Expr) -> bool {
        let closed = |expr| self.is_closed(expr);
        match expr {
            Expr::Lit(_) | Expr::Const(_) => true,
            Expr::Path(_) => self.variable(expr).is_none(),
            Expr::Paren(inner) => closed(&inner.expr),
            Expr::Group(inner) => closed(&inner.expr),
            Expr::Unary(unary) => closed(&unary.expr),
            Expr::Cast(cast) => closed(&cast.expr),
            Expr::Field(field) => closed(&field.base),
            Expr::Binary(binary) => closed(&binary.left) && closed(&binary.right),
            Expr::Index(index) => closed(&index.expr) && closed(&index.index),
            Expr::Call(call) => associated(&call.func).is_some() && call.args.iter().all(closed),
            Expr::MethodCall(call) => closed(&call.receiver) && call.args.iter().all(closed),
            _ => false,
        }
    }

    /// Whether an expression is evaluated on the host. Binary operators and indexing are left to
    /// the device, where they cannot panic.
    fn is_constant(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Lit(literal) => matches!(literal.lit, Lit::Int(_) | Lit::Float(_) | Lit::Byte(_)),
            Expr::Paren(inner) => self.is_constant(&inner.expr),
            Expr::Group(inner) => self.is_constant(&inner.expr),
            Expr::Unary(unary) => self.is_constant(&unary.expr),
            Expr::Cast(cast) => self.is_constant(&cast.expr),
            Expr::Binary(_) | Expr::Index(_) => false,
            _ => self.is_closed(expr),
        }
    }

    /// Whether an expression visibly depends on a work-item's id. It serves only to report
    /// divergent barriers early: the IR's uniformity analysis finds the rest.
    pub fn is_varying(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Paren(inner) => self.is_varying(&inner.expr),
            Expr::Unary(unary) => self.is_varying(&unary.expr),
            Expr::Cast(cast) => self.is_varying(&cast.expr),
            Expr::Index(index) => self.is_varying(&index.index),
            Expr::Binary(binary) => self.is_varying(&binary.left) || self.is_varying(&binary.right),
            Expr::Range(range) => {
                range.start.iter().chain(&range.end).any(|end| self.is_varying(end))
            }
            Expr::MethodCall(call) => call.method == "global_id" || call.method == "local_id",
            _ => self.variable(expr).is_some_and(|variable| variable.is_varying),
        }
    }

    pub fn list<'e>(&mut self, exprs: impl IntoIterator<Item = &'e mut Expr>) -> Tree {
        let trees = exprs.into_iter().map(|expr| self.expr(expr));
        quote!(&[#(#trees),*])
    }

    pub fn expr(&mut self, expr: &mut Expr) -> Tree {
        if let Some(Binding { number, alias, .. }) = self.variable(expr) {
            if let Some(alias) = alias {
                *expr = Expr::Verbatim(
                    format_ident!("{alias}", span = expr.span()).into_token_stream(),
                );
            }
            return quote!(__usm::Expr::Binding(#number));
        } else if self.is_constant(expr) {
            let mut value = expr.clone();
            while let Expr::Paren(inner) = value {
                value = *inner.expr;
            }
            expr.clone_from(&value);
            let slot = self.capture_type(expr);
            return self.constant(&slot, value);
        }
        let (variant, fields) = match expr {
            Expr::Paren(inner) => return self.expr(&mut inner.expr),
            Expr::Group(inner) => return self.expr(&mut inner.expr),
            Expr::Block(block) if block.label.is_none() => return self.block(&mut block.block),
            Expr::Binary(binary) => return self.binary(binary),
            Expr::Call(_) | Expr::MethodCall(_) => return self.call(expr),
            Expr::Infer(_) => return quote!(__usm::Expr::Ignore),
            Expr::Lit(syn::ExprLit { lit: Lit::Bool(value), .. }) => ("Bool", quote!(#value)),
            Expr::Tuple(tuple) => ("Tuple", self.list(&mut tuple.elems)),
            Expr::Array(array) => ("Array", self.list(&mut array.elems)),
            Expr::Repeat(repeat) => {
                let (value, ty) = (self.expr(&mut repeat.expr), self.type_of(expr));
                ("Repeat", quote!(&#value, #ty))
            }
            Expr::Cast(cast) => {
                let (value, ty) = (self.expr(&mut cast.expr), self.type_of(expr));
                ("Cast", quote!(&#value, #ty))
            }
            Expr::Assign(assign) => {
                let (target, value) = (self.expr(&mut assign.left), self.expr(&mut assign.right));
                ("Assign", quote!(&#target, &#value))
            }
            Expr::Reference(reference) => {
                let place = self.expr(&mut reference.expr);
                ("Borrow", quote!(&#place))
            }
            Expr::Unary(unary) => match (unary.op, self.expr(&mut unary.expr)) {
                (UnOp::Deref(_), value) => ("Deref", quote!(&#value)),
                (UnOp::Not(_), value) => ("Operator", quote!(__usm::Op::Not, &[#value])),
                (_, value) => ("Operator", quote!(__usm::Op::Neg, &[#value])),
            },
            Expr::Index(index) => {
                let text = index.expr.to_token_stream().to_string().replace(' ', "");
                let (base, index) = (self.expr(&mut index.expr), self.expr(&mut index.index));
                ("Index", quote!(&#base, &#index, #text))
            }
            Expr::Field(field) => {
                let number = match &field.member {
                    Member::Unnamed(position) => position.index as usize,
                    Member::Named(name) if name == "re" || name == "im" => {
                        usize::from(name == "im")
                    }
                    name => return self.reject(name, "kernels have no structs: use a tuple"),
                };
                let base = self.expr(&mut field.base);
                ("Field", quote!(&#base, #number))
            }
            _ => return self.control(expr).unwrap_or_else(|| self.reject_unsupported(expr)),
        };
        let variant = Ident::new(variant, Span::call_site());
        quote!(__usm::Expr::#variant(#fields))
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> Tree {
        let (left, right) = (self.expr(&mut binary.left), self.expr(&mut binary.right));
        match (operator(&binary.op), binary.op) {
            (Some((op, false)), _) => {
                quote!(__usm::Expr::Operator(__usm::Op::#op, &[#left, #right]))
            }
            (Some((op, true)), _) => quote!(__usm::Expr::Update(__usm::Op::#op, &#left, &#right)),
            (None, BinOp::And(_)) => and(&left, &right),
            (None, _) => or(&left, &right),
        }
    }

    /// Says what to write in place of an expression that is outside the language.
    fn reject_unsupported(&mut self, expr: &Expr) -> Tree {
        let (what, advice) = match expr {
            Expr::Macro(call) => return self.reject_macro(&call.mac),
            Expr::Closure(_) => ("closures", "write a `#[device_fn]`"),
            Expr::Struct(_) => ("structs", "use a tuple, or `Complex::new`"),
            Expr::Lit(_) => ("text", "use numbers, such as `b'a'`"),
            Expr::Let(_) => ("`if let` or `while let`", "use `match` or a comparison"),
            Expr::Range(_) => ("ranges outside `for` and `match`", "index single elements"),
            Expr::Block(_) => ("labelled blocks", "use `loop` with `break`"),
            Expr::Try(_) => ("`?`", "use `if` and `return`"),
            Expr::Unsafe(_) | Expr::RawAddr(_) => ("unsafe code", "see `launch_unchecked`"),
            _ => ("such expression", "see the list in the `kernel` module's documentation"),
        };
        self.reject(expr, format!("kernels have no {what}: {advice}"))
    }
}

pub fn and(left: &Tree, right: &Tree) -> Tree {
    quote!(__usm::Expr::If(&#left, &#right, &__usm::Expr::Bool(false)))
}

pub fn or(left: &Tree, right: &Tree) -> Tree {
    quote!(__usm::Expr::If(&#left, &__usm::Expr::Bool(true), &#right))
}
