//! Blocks, statements, variables and slots.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, Ident, Item, Lifetime, Local, Pat, PatIdent, Stmt};

/// An expression of type `usm_kernels::lang::syntax::Expr`, or of a type within it.
pub type Tree = TokenStream;

pub fn unit() -> Tree {
    quote!(__usm::Expr::Tuple(&[]))
}

pub struct Binding {
    name: Ident,
    /// A unique name for it in the code that rustc checks, if it shadows another. Macro hygiene can
    /// make two variables of one name that only rustc tells apart. With the alias, resolving a name
    /// to the wrong one is a compile error and not a wrong kernel.
    pub alias: Option<Ident>,
    pub number: usize,
    /// Whether it is known to vary between work-items.
    pub is_varying: bool,
}

/// The state of one function's translation. Its methods return the tree for some syntax, and
/// rewrite that syntax in place to pass through slots.
#[derive(Default)]
pub struct Body {
    scope: Vec<Binding>,
    pub bindings: usize,
    pub slots: Vec<Ident>,
    /// An expression for each leaf, in terms of the slots.
    pub leaves: Vec<TokenStream>,
    pub errors: Vec<Error>,
    /// The label of each enclosing loop.
    pub loops: Vec<Option<Lifetime>>,
    pub is_in_condition: bool,
    /// Whether an enclosing condition is known to vary between work-items.
    pub is_divergent: bool,
}

/// Whether a name is written like that of a type or a constant.
pub fn is_capitalised(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}

impl Body {
    pub fn reject(&mut self, at: impl ToTokens, message: impl std::fmt::Display) -> Tree {
        self.errors.push(Error::new_spanned(at, message));
        unit()
    }

    /// A new slot, whose errors rustc reports at `span`.
    pub fn slot(&mut self, span: Span) -> Ident {
        let hygienic = Span::mixed_site().located_at(span);
        self.slots.push(format_ident!("slot{}", self.slots.len(), span = hygienic));
        self.slots[self.slots.len() - 1].clone()
    }

    /// Passes an expression through a new slot.
    pub fn capture_type(&mut self, expr: &mut Expr) -> Ident {
        let slot = self.slot(expr.span());
        *expr = Expr::Verbatim(quote_spanned!(slot.span()=> #slot.is(#expr)));
        slot
    }

    pub fn leaf(&mut self, leaf: TokenStream) -> usize {
        self.leaves.push(leaf);
        self.leaves.len() - 1
    }

    /// The leaf for the type of an expression.
    pub fn type_of(&mut self, expr: &mut Expr) -> usize {
        let slot = self.capture_type(expr);
        self.leaf(quote_spanned!(slot.span()=> #slot.ty()))
    }

    /// A value that the host computes, of the type of a slot.
    pub fn constant(&mut self, slot: &Ident, value: impl ToTokens) -> Tree {
        let leaf = self.leaf(quote_spanned!(value.span()=> #slot.constant(#value)));
        quote!(__usm::Expr::Constant(#leaf))
    }

    /// The variable that an expression names.
    pub fn variable(&self, expr: &Expr) -> Option<&Binding> {
        let Expr::Path(path) = expr else { return None };
        let name = path.path.get_ident().filter(|_| path.qself.is_none())?;
        self.scope.iter().rev().find(|binding| binding.name == *name)
    }

    /// Brings a variable into scope, under its alias.
    pub fn declare(&mut self, named: &mut PatIdent) -> Tree {
        let (name, number) = (named.ident.clone(), self.temporary());
        let shadows = self.scope.iter().any(|other| other.name == name);
        let alias = shadows.then(|| format_ident!("{}_shadow{}", name, number, span = name.span()));
        named.ident = alias.clone().unwrap_or(name.clone());
        self.scope.push(Binding { name, alias, number, is_varying: false });
        let is_mut = named.mutability.is_some();
        quote!(__usm::Pattern::Bind(#number, #is_mut))
    }

    /// A variable with no name.
    pub fn temporary(&mut self) -> usize {
        self.bindings += 1;
        self.bindings - 1
    }

    /// Translates something in a scope of its own.
    pub fn scoped<R>(&mut self, translate: impl FnOnce(&mut Self) -> R) -> R {
        let outer = self.scope.len();
        let result = translate(self);
        self.scope.truncate(outer);
        result
    }

    /// Declares the variables of a pattern that always matches.
    pub fn pattern(&mut self, pattern: &mut Pat) -> Tree {
        let parts = match pattern {
            Pat::Wild(_) => return quote!(__usm::Pattern::Ignore),
            Pat::Type(typed) => return self.pattern(&mut typed.pat),
            Pat::Paren(inner) => return self.pattern(&mut inner.pat),
            Pat::Ident(named) if named.by_ref.is_none() && named.subpat.is_none() => {
                return self.declare(named);
            }
            Pat::Tuple(tuple) => &mut tuple.elems,
            Pat::Slice(array) => &mut array.elems,
            _ => {
                let advice = "use a name, `_`, or a tuple or an array of those";
                self.reject(pattern, format!("kernels do not have this pattern: {advice}"));
                return quote!(__usm::Pattern::Ignore);
            }
        };
        let parts = parts.iter_mut().map(|part| self.pattern(part));
        quote!(__usm::Pattern::Parts(&[#(#parts),*]))
    }

    fn local(&mut self, local: &mut Local) -> Tree {
        let init = match &mut local.init {
            Some(init) if init.diverge.is_none() => &mut *init.expr,
            init => {
                let message = match init {
                    Some(_) => "kernels have no `let else`: use `if` or `match`",
                    None => "a variable in a kernel needs a first value: write `let mut x = 0;`",
                };
                self.pattern(&mut local.pat);
                return self.reject(local, message);
            }
        };
        let varying = match (&local.pat, &*init) {
            (Pat::Tuple(names), Expr::Tuple(values))
                if names.elems.iter().all(|name| matches!(name, Pat::Ident(_))) =>
            {
                values.elems.iter().map(|value| self.is_varying(value)).collect()
            }
            (Pat::Ident(_), value) => vec![self.is_varying(value)],
            _ => Vec::new(),
        };
        let (value, first) = (self.expr(init), self.scope.len());
        let pattern = self.pattern(&mut local.pat);
        for (binding, is_varying) in self.scope[first..].iter_mut().zip(varying) {
            binding.is_varying = is_varying;
        }
        quote!(__usm::Expr::Let(#pattern, &#value))
    }

    pub fn block(&mut self, block: &mut Block) -> Tree {
        let has_value = matches!(block.stmts.last(), Some(Stmt::Expr(_, None)));
        let trees: Vec<Tree> =
            self.scoped(|this| block.stmts.iter_mut().map(|stmt| this.stmt(stmt)).collect());
        let end = (!has_value).then(unit);
        quote!(__usm::Expr::Block(&[#(#trees,)* #end]))
    }

    fn stmt(&mut self, stmt: &mut Stmt) -> Tree {
        match stmt {
            Stmt::Local(local) => self.local(local),
            Stmt::Expr(expr, _) => self.expr(expr),
            Stmt::Macro(call) => self.reject_macro(&call.mac),
            Stmt::Item(item @ (Item::Const(_) | Item::Use(_))) => {
                self.reject(item, "move this to the outermost block of the function")
            }
            Stmt::Item(item) => self.reject(item, "move this item out of the function"),
        }
    }

    pub fn reject_macro(&mut self, call: &syn::Macro) -> Tree {
        let advice = "call a `#[device_fn]`, or write what you want to see to an array";
        self.reject(call, format!("kernels cannot use macros: {advice}"))
    }

    /// Rejects `#[cfg]`, because the tree would keep code that the attribute removes for rustc.
    pub fn reject_cfg(&mut self, tokens: TokenStream) {
        let mut follows_hash = false;
        for token in tokens {
            if let TokenTree::Group(group) = &token {
                let first = group.stream().into_iter().next();
                if follows_hash && first.is_some_and(|word| word.to_string().starts_with("cfg")) {
                    self.reject(group, "kernels have no `#[cfg]`: use `if` on a `const`");
                }
                self.reject_cfg(group.stream());
            }
            follows_hash = matches!(&token, TokenTree::Punct(sign) if sign.as_char() == '#');
        }
    }
}
