//! Calls of device functions, built-in methods and conversions.

use crate::body::{Body, Tree, is_capitalised};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, Ident, PathArguments};

/// The methods that `usm_kernels::lang` knows, by what they are called on.
const FLOAT: &str = "abs sqrt cbrt hypot exp exp2 exp_m1 ln log log2 log10 ln_1p powf powi recip \
    sin cos tan sin_cos asin acos atan atan2 sinh cosh tanh asinh acosh atanh floor ceil trunc \
    round round_ties_even fract signum copysign mul_add min max clamp is_nan is_infinite \
    is_finite is_sign_negative is_sign_positive to_bits";
const INTEGER: &str = "pow abs_diff div_ceil div_euclid rem_euclid wrapping_add wrapping_sub \
    wrapping_mul wrapping_neg saturating_add saturating_sub rotate_left rotate_right count_ones \
    leading_zeros trailing_zeros";
const COMPLEX: &str = "conj norm norm_sqr arg";
const ARRAY: &str = "len is_empty ndim shape dim nrows ncols atomic_load atomic_store atomic_add \
    atomic_sub atomic_min atomic_max atomic_and atomic_or atomic_xor atomic_swap \
    atomic_compare_exchange";
const ITEM: &str = "global_id local_id group_id global_size local_size group_count barrier";

const CONVERSIONS: &str = "from into from_f32 from_f64 to_f32 to_f64 to_i8 to_i16 to_i32 to_i64 \
    to_isize to_u8 to_u16 to_u32 to_u64 to_usize";
const PRIMITIVES: &str = "bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f16 bf16 f32 f64";

fn is_in(list: &str, name: &Ident) -> bool {
    list.split_whitespace().any(|word| name == word)
}

/// The type, unless it is in angle brackets, and the name of a path such as `f32::sqrt`.
pub fn associated(callee: &Expr) -> Option<(Option<&Ident>, &Ident)> {
    let Expr::Path(callee) = callee else { return None };
    let mut names = callee.path.segments.iter().rev().map(|segment| &segment.ident);
    let (name, ty) = (names.next()?, names.next());
    let is_type = ty.is_some_and(|ty| is_capitalised(ty) || is_in(PRIMITIVES, ty));
    (is_type || callee.qself.is_some()).then_some((ty, name))
}

/// The name and the operands of a method, however it is called.
fn as_method(expr: &mut Expr) -> Option<(Ident, Vec<&mut Expr>)> {
    match expr {
        Expr::MethodCall(call) => {
            let operands = [&mut *call.receiver].into_iter().chain(&mut call.args);
            Some((call.method.clone(), operands.collect()))
        }
        Expr::Call(call) => {
            Some((associated(&call.func)?.1.clone(), call.args.iter_mut().collect()))
        }
        _ => None,
    }
}

/// The operand of a conversion, which may be unwrapped as in `T::from(x).unwrap()`.
fn converted(expr: &mut Expr) -> Option<&mut Expr> {
    let (name, operands) = as_method(expr)?;
    let [operand] = <[_; 1]>::try_from(operands).ok()?;
    if name == "unwrap" { converted(operand) } else { is_in(CONVERSIONS, &name).then_some(operand) }
}

impl Body {
    pub fn call(&mut self, expr: &mut Expr) -> Tree {
        if let Some(operand) = converted(expr) {
            let (value, ty) = (self.expr(operand), self.type_of(expr));
            return quote!(__usm::Expr::Cast(&#value, #ty));
        }
        let is_complex = matches!(&*expr, Expr::Call(call) if associated(&call.func).is_some_and(
            |(ty, name)| name == "new" && ty.is_some_and(|ty| ty.to_string().starts_with("Complex"))
        ));
        let Some((name, mut operands)) = as_method(expr) else {
            let Expr::Call(call) = expr else { unreachable!("a method call is a method") };
            let (tree, typed) = self.device_call(call);
            *expr = typed;
            return tree;
        };
        if name == "from_bits" && operands.len() == 1 {
            let (bits, ty) = (self.expr(operands.remove(0)), self.type_of(expr));
            return quote!(__usm::Expr::FromBits(&#bits, #ty));
        }
        let is_known = [FLOAT, INTEGER, COMPLEX, ARRAY, ITEM].iter().any(|list| is_in(list, &name));
        if !(is_known || is_complex) {
            let advice = match &*name.to_string() {
                "iter" | "iter_mut" | "into_iter" | "sum" | "map" | "fold" | "for_each" => {
                    "loop over indices, as in `for i in 0..x.len()`"
                }
                "get" | "get_mut" => "compare the index with the length, then use `x[i]`",
                "len_of" => "use `x.shape()[axis]`",
                _ => "use one that the `kernel` module lists, or write a `#[device_fn]`",
            };
            return self.reject(&name, format!("kernels have no method `{name}`: {advice}"));
        } else if name == "barrier" && self.is_divergent {
            let message = "every work-item of a group must reach a barrier, but this one is under \
                a condition on the work-item's id: move it out of the condition";
            return self.reject(expr, message);
        }
        let (name, operands) = (name.to_string(), self.list(operands));
        quote!(__usm::Expr::Method(#name, #operands))
    }

    /// The tree, and the call as rustc is to see it.
    fn device_call(&mut self, call: &mut ExprCall) -> (Tree, Expr) {
        let is_function = |path: &syn::Path| !is_capitalised(&path.segments.last().unwrap().ident);
        let mut path = match &*call.func {
            Expr::Path(to) if is_function(&to.path) && self.variable(&call.func).is_none() => {
                to.path.clone()
            }
            other => {
                let message = "kernels can call only a `#[device_fn]`, by its name; for a struct, \
                    an enum or an index, use a tuple or an array";
                return (self.reject(other, message), call.clone().into());
            }
        };
        let slot = self.slot(path.span());
        let leaf = self.leaf(quote_spanned!(slot.span()=> #slot.callee()));
        let last = path.segments.last_mut().expect("a path has a segment");
        let generics = std::mem::replace(&mut last.arguments, PathArguments::None);
        let (trees, args) = (self.list(&mut call.args), &call.args);
        let arity = args.len();
        // A device function is also a type, which the inner `use` imports over the stand-in. For
        // any other function the stand-in stays visible, and gives the error message.
        let callee = quote_spanned!(slot.span()=> {
            #[allow(dead_code)]
            type __Callee = __usm::HostFunction<#arity>;
            {
                #[allow(unused_imports)]
                use #path as __Callee;
                __Callee::__call #generics
            }
        });
        let typed = quote_spanned!(slot.span()=> #slot.call((#callee)(#args)));
        (quote!(__usm::Expr::Call(#leaf, #trees)), Expr::Verbatim(typed))
    }
}
