//! Branches, loops and jumps. A `match` becomes a chain of `if`.

use crate::body::{Body, Tree, is_capitalised, unit};
use crate::expressions::{and, or};
use quote::{ToTokens, quote};
use syn::{Arm, Block, Expr, ExprMatch, Ident, Label, Lifetime, Pat, RangeLimits};

/// The value that a `match` tests.
struct Scrutinee {
    value: Tree,
    slot: Ident,
}

impl Body {
    /// The tree of a control-flow expression, or `None` for any other.
    pub fn control(&mut self, expr: &mut Expr) -> Option<Tree> {
        let is_jump = matches!(expr, Expr::Break(_) | Expr::Continue(_) | Expr::Return(_));
        if is_jump && self.is_in_condition {
            let message = "the condition of a `while` cannot jump in a kernel: use `loop`";
            return Some(self.reject(expr, message));
        }
        let header = match &*expr {
            Expr::If(branch) => Some(&branch.cond),
            Expr::While(repeat) => Some(&repeat.cond),
            Expr::ForLoop(repeat) => Some(&repeat.expr),
            Expr::Match(choice) => Some(&choice.expr),
            _ => None,
        };
        let outer = self.is_divergent;
        self.is_divergent |= header.is_some_and(|header| self.is_varying(header));
        let tree = self.construct(expr);
        self.is_divergent = outer;
        tree
    }

    fn construct(&mut self, expr: &mut Expr) -> Option<Tree> {
        Some(match expr {
            Expr::If(branch) => {
                let (cond, then) =
                    (self.expr(&mut branch.cond), self.block(&mut branch.then_branch));
                let otherwise = self.optional(branch.else_branch.as_mut().map(|(_, arm)| arm));
                quote!(__usm::Expr::If(&#cond, &#then, &#otherwise))
            }
            Expr::Match(choice) => self.choice(choice),
            Expr::While(repeat) => {
                let outer = std::mem::replace(&mut self.is_in_condition, true);
                let cond = self.expr(&mut repeat.cond);
                self.is_in_condition = outer;
                let body = self.loop_body(&repeat.label, &mut repeat.body);
                quote!(__usm::Expr::While(&#cond, &#body))
            }
            Expr::Loop(repeat) => {
                let body = self.loop_body(&repeat.label, &mut repeat.body);
                quote!(__usm::Expr::Loop(&#body))
            }
            Expr::ForLoop(repeat) => {
                let range = self.range(&mut repeat.expr);
                let (pattern, body) = self.scoped(|this| {
                    (this.pattern(&mut repeat.pat), this.loop_body(&repeat.label, &mut repeat.body))
                });
                range.map_or_else(unit, |range| quote!(__usm::Expr::For(#pattern, &#range, &#body)))
            }
            Expr::Break(jump) => {
                let (outward, value) =
                    (self.outward(&jump.label), self.optional(jump.expr.as_mut()));
                quote!(__usm::Expr::Break(#outward, &#value))
            }
            Expr::Continue(jump) => {
                let outward = self.outward(&jump.label);
                quote!(__usm::Expr::Continue(#outward))
            }
            Expr::Return(jump) => {
                let value = self.optional(jump.expr.as_mut());
                quote!(__usm::Expr::Return(&#value))
            }
            _ => return None,
        })
    }

    fn optional(&mut self, expr: Option<&mut Box<Expr>>) -> Tree {
        expr.map_or_else(unit, |expr| self.expr(expr))
    }

    fn loop_body(&mut self, label: &Option<Label>, body: &mut Block) -> Tree {
        self.loops.push(label.as_ref().map(|label| label.name.clone()));
        let body = self.block(body);
        self.loops.pop();
        body
    }

    /// How many loops lie between a jump and its target. rustc reports a missing target.
    fn outward(&self, label: &Option<Lifetime>) -> usize {
        self.loops.iter().rev().position(|own| label.is_none() || own == label).unwrap_or(0)
    }

    fn range(&mut self, whole: &mut Expr) -> Option<Tree> {
        let (text, mut expr) = (whole.to_token_stream(), whole);
        let (mut steps_down, mut step, mut is_reversed) = (false, None, false);
        loop {
            expr = match expr {
                Expr::Paren(inner) => &mut inner.expr,
                Expr::Group(inner) => &mut inner.expr,
                Expr::MethodCall(call) => {
                    if call.method == "rev" {
                        *if step.is_some() { &mut steps_down } else { &mut is_reversed } ^= true;
                    } else if call.method == "step_by" && step.is_none() {
                        step = Some(self.expr(call.args.first_mut()?));
                    } else {
                        break;
                    }
                    &mut call.receiver
                }
                Expr::Range(range) => {
                    let (Some(start), Some(end)) = (&mut range.start, &mut range.end) else {
                        break;
                    };
                    let (start, end) = (self.expr(start), self.expr(end));
                    let is_inclusive = matches!(range.limits, RangeLimits::Closed(_));
                    let step = step.map_or(quote!(None), |step| quote!(Some(#step)));
                    return Some(quote!(__usm::Range {
                        start: #start,
                        end: #end,
                        is_inclusive: #is_inclusive,
                        steps_down: #steps_down,
                        step: ::core::option::Option::#step,
                        is_reversed: #is_reversed,
                    }));
                }
                _ => break,
            };
        }
        let advice = "write `a..b` or `a..=b`, with `.rev()` or `.step_by(n)` if you need them";
        self.reject(text, format!("a `for` in a kernel loops over a range: {advice}"));
        None
    }

    fn choice(&mut self, choice: &mut ExprMatch) -> Tree {
        let (number, value) = (self.temporary(), self.expr(&mut choice.expr));
        let slot = self.capture_type(&mut choice.expr);
        let scrutinee = Scrutinee { value: quote!(__usm::Expr::Binding(#number)), slot };
        let arms: Vec<_> = choice
            .arms
            .iter_mut()
            .map(|arm| self.scoped(|this| this.arm(arm, &scrutinee)))
            .collect();
        // rustc has checked that the last arm takes all that is left.
        let chain = arms.into_iter().rev().fold(None, |rest, [bind, cond, body]| {
            let choice = match rest {
                Some(rest) => quote!(__usm::Expr::If(&#cond, &#body, &#rest)),
                None => body,
            };
            Some(quote!(__usm::Expr::Block(&[#bind, #choice])))
        });
        let bind = quote!(__usm::Expr::Let(__usm::Pattern::Bind(#number, false), &#value));
        quote!(__usm::Expr::Block(&[#bind, #chain]))
    }

    /// The trees of an arm's binding, condition and body.
    fn arm(&mut self, arm: &mut Arm, scrutinee: &Scrutinee) -> [Tree; 3] {
        let (bind, mut cond) = match &mut arm.pat {
            Pat::Ident(named) if !is_capitalised(&named.ident) => {
                // A lower-case constant would be mistaken for a binding. As `name @ _`, rustc
                // rejects it.
                let (_, pattern) =
                    named.subpat.get_or_insert((Default::default(), syn::parse_quote!(_)));
                arm.attrs.push(syn::parse_quote!(#[allow(clippy::redundant_pattern)]));
                let (cond, value) = (self.test(pattern, scrutinee), &scrutinee.value);
                let name = self.declare(named);
                (quote!(__usm::Expr::Let(#name, &#value)), cond)
            }
            pattern => (unit(), self.test(pattern, scrutinee)),
        };
        if let Some((_, guard)) = &mut arm.guard {
            cond = and(&cond, &self.expr(guard));
        }
        [bind, cond, self.expr(&mut arm.body)]
    }

    /// The condition under which a pattern matches.
    fn test(&mut self, pattern: &Pat, scrutinee: &Scrutinee) -> Tree {
        let always = quote!(__usm::Expr::Bool(true));
        let mut compare = |op: Tree, with: &dyn ToTokens| {
            let (value, with) = (&scrutinee.value, self.constant(&scrutinee.slot, with));
            quote!(__usm::Expr::Operator(__usm::Op::#op, &[#value, #with]))
        };
        match pattern {
            Pat::Wild(_) => always,
            Pat::Lit(_) | Pat::Path(_) => compare(quote!(Equal), pattern),
            Pat::Ident(named) if is_capitalised(&named.ident) => compare(quote!(Equal), pattern),
            Pat::Range(range) => {
                let is_inclusive = matches!(range.limits, RangeLimits::Closed(_));
                let below = if is_inclusive { quote!(LessEqual) } else { quote!(Less) };
                let ends = [(quote!(GreaterEqual), &range.start), (below, &range.end)];
                let tests =
                    ends.into_iter().filter_map(|(op, end)| Some(compare(op, end.as_ref()?)));
                tests.reduce(|a, b| and(&a, &b)).unwrap_or(always)
            }
            Pat::Paren(inner) => self.test(&inner.pat, scrutinee),
            Pat::Or(any) => {
                let tests = any.cases.iter().map(|case| self.test(case, scrutinee));
                tests.reduce(|a, b| or(&a, &b)).unwrap_or(always)
            }
            _ => {
                let advice = "use literals, constants, ranges, `|`, `_` or a name, or use `if`";
                self.reject(pattern, format!("a `match` in a kernel takes one number: {advice}"))
            }
        }
    }
}
