//! Range analysis for bounds-check elimination: a symbolic upper bound for each unsigned value.
//!
//! This is interval analysis with the lower end fixed at zero. A check is dropped at compile time
//! if the index is always in range. Otherwise its [`Bound`], an expression in the launch's
//! arguments, lets the host prove before a launch that the check cannot fail, and so not wait for
//! the result.

use super::args::Arg;
use crate::ir::{Binary, Builder, Compare, Rvalue, Ty, Unary, Val, Value};
use foldhash::HashMap;

/// How many definitions and comparisons are followed from an index.
const MAX_DEPTH: usize = 6;

/// An inclusive upper bound.
#[derive(Clone, Debug, PartialEq)]
pub enum Bound {
    /// This number.
    Constant(u64),
    /// The value of an argument.
    Arg(Arg),
    /// `Add`, `Sub`, `Mul`, `Div` or `Min` of two bounds, saturating.
    Of(Binary, Box<(Bound, Bound)>),
}

impl Bound {
    /// Its value in a launch with these arguments.
    pub fn evaluate(&self, arg: &impl Fn(Arg) -> u64) -> u64 {
        match self {
            Self::Constant(n) => *n,
            Self::Arg(which) => arg(*which),
            Self::Of(op, both) => compute(*op, both.0.evaluate(arg), both.1.evaluate(arg)),
        }
    }

    fn combine(self, op: Binary, other: Self) -> Self {
        match (op, self, other) {
            (_, Self::Constant(a), Self::Constant(b)) => Self::Constant(compute(op, a, b)),
            (Binary::Min, Self::Constant(u64::MAX), own) => own,
            (_, a, b) => Self::Of(op, Box::new((a, b))),
        }
    }

    /// The bound of a value that is strictly less.
    pub(super) fn minus_one(self) -> Self {
        self.combine(Binary::Sub, Self::Constant(1))
    }
}

/// Saturating arithmetic. It is monotonic in every operand that is not a constant, so it takes
/// upper bounds to an upper bound.
fn compute(op: Binary, a: u64, b: u64) -> u64 {
    match op {
        Binary::Add => a.saturating_add(b),
        Binary::Sub => a.saturating_sub(b),
        Binary::Mul => a.saturating_mul(b),
        Binary::Div => a / b.max(1),
        _ => a.min(b),
    }
}

/// `low < high` if it is strict, else `low <= high`.
#[derive(PartialEq)]
struct Inequality {
    low: Value,
    high: Value,
    is_strict: bool,
}

/// What is known about the values in scope.
pub struct RangeAnalysis<'b> {
    b: &'b Builder,
    /// The bounds of ids and arguments, which hold everywhere.
    given: HashMap<Value, Bound>,
    /// The inequalities that the dominating conditions imply.
    assumed: Vec<Inequality>,
}

fn is_unsigned(ty: Ty) -> bool {
    ty.is_int() && !ty.is_signed()
}

impl<'b> RangeAnalysis<'b> {
    pub fn new(b: &'b Builder) -> Self {
        Self { b, given: HashMap::default(), assumed: Vec::new() }
    }

    pub fn set_bound(&mut self, value: Val<'b>, bound: Bound) {
        self.given.insert(value.value(), bound);
    }

    pub fn mark(&self) -> usize {
        self.assumed.len()
    }

    /// Drops what has been assumed since a mark.
    pub fn forget(&mut self, mark: usize) {
        self.assumed.truncate(mark);
    }

    /// Records that `cond` has the value `holds`, until [`Self::forget`].
    pub fn assume(&mut self, cond: Val<'b>, holds: bool) {
        let b = self.b;
        match (b.definition(cond.value()), holds) {
            (Some(Rvalue::Unary(Unary::Not, x)), _) => self.assume(b.val(x), !holds),
            (Some(Rvalue::Binary(Binary::And, x, y)), true)
            | (Some(Rvalue::Binary(Binary::Or, x, y)), false) => {
                self.assume(b.val(x), holds);
                self.assume(b.val(y), holds);
            }
            (Some(Rvalue::Compare(op @ (Compare::Lt | Compare::Le), x, y)), _)
                if is_unsigned(b.val(x).ty()) =>
            {
                let (low, high) = if holds { (x, y) } else { (y, x) };
                self.assumed.push(Inequality {
                    low,
                    high,
                    is_strict: (op == Compare::Lt) == holds,
                });
            }
            _ => {}
        }
    }

    /// Whether `a < b` in every launch.
    pub fn is_less(&self, a: Val<'b>, b: Val<'b>) -> bool {
        self.assumed.contains(&Inequality { low: a.value(), high: b.value(), is_strict: true })
            || b.constant().is_some_and(|len| self.bound(a).evaluate(&|_| u64::MAX) < len)
    }

    pub fn bound(&self, value: Val<'b>) -> Bound {
        self.bound_within(value.value(), MAX_DEPTH)
    }

    fn bound_within(&self, value: Value, depth: usize) -> Bound {
        let val = self.b.val(value);
        let greatest = if val.ty().is_signed() { u64::MAX } else { val.ty().range().1 as u64 };
        if let Some(n) = val.constant() {
            return Bound::Constant(n);
        }
        let own = self.given.get(&value).cloned();
        let Some(depth) = depth.checked_sub(1) else {
            return own.unwrap_or(Bound::Constant(greatest));
        };
        let inequalities = self.assumed.iter().filter(|fact| fact.low == value).map(|fact| {
            let high = self.bound_within(fact.high, depth);
            if fact.is_strict { high.minus_one() } else { high }
        });
        (own.or_else(|| self.bound_from_definition(value, depth)).into_iter().chain(inequalities))
            .fold(Bound::Constant(greatest), |a, b| a.combine(Binary::Min, b))
    }

    /// The bound that follows from how an unsigned value was computed. Wrapping only lowers it.
    fn bound_from_definition(&self, value: Value, depth: usize) -> Option<Bound> {
        let (of, val) = (|value| self.bound_within(value, depth), |value| self.b.val(value));
        Some(match self.b.definition(value)? {
            Rvalue::Convert(a) if is_unsigned(val(a).ty()) || val(a).ty() == Ty::Bool => of(a),
            Rvalue::Binary(op, a, b) => match (op, val(b).constant()) {
                (Binary::Add | Binary::Mul | Binary::Min, _) => of(a).combine(op, of(b)),
                (Binary::And, _) => of(a).combine(Binary::Min, of(b)),
                (Binary::Rem, Some(n)) => Bound::Constant(n).minus_one(),
                (Binary::Div, Some(n)) => of(a).combine(op, Bound::Constant(n)),
                (Binary::Shr, Some(n)) => of(a).combine(Binary::Div, Bound::Constant(1 << n)),
                _ => return None,
            },
            _ => return None,
        })
    }
}

/// The array, or the axis of one, that a bounds check is for.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Indexed {
    /// An axis of the array that is this parameter of the kernel.
    View { param: usize, axis: usize },
    /// A local or private array, by its text in the source.
    Array { text: String, len: usize },
}

/// A bounds check that could not be eliminated at compile time.
#[derive(Clone, Debug)]
pub struct CheckSite {
    /// What is indexed.
    pub indexed: Indexed,
    /// The upper bound of the index.
    pub bound: Bound,
}
