//! How a scan joins a prefix to what comes before it, so that rounding keeps it monotonic.

use super::{Elem, Reducer, State, exponent};
use crate::ir::Val;

impl Reducer {
    /// Combines a state with the aggregates that precede it in a scan, which come nearest first.
    ///
    /// A monotonic scan takes them one at a time. Its result is then the value of a fixed tree over
    /// the row with all later elements left out, and each rounding in that tree is monotonic.
    pub fn prepend<'b>(self, earlier: &[State<'b>], state: &[Elem<'b>]) -> State<'b> {
        if earlier.is_empty() {
            state.into()
        } else if self.is_monotonic(state[0].dtype) {
            earlier.iter().fold(state.into(), |state, before| self.combine(before, &state))
        } else {
            self.combine(&self.combine_all(earlier), state)
        }
    }

    /// Adds the carry to a prefix of a monotonic scan. `local` is the prefix within some range of
    /// the row, `total` is that range's aggregate, and `before` and `after` are the scan's values
    /// at its ends.
    ///
    /// `after` was rounded in another order than `before` combined with `total`. So the result is
    /// clamped: it is below, at or above `after` as `local` is to `total`. The scan then has no
    /// jump at the range's end.
    pub fn apply_carry<'b>(
        self,
        local: &[Elem<'b>],
        [before, total, after]: [&[Elem<'b>]; 3],
    ) -> State<'b> {
        let value = self.combine(before, local);
        let ends = |at: usize| [before[at], total[at], after[at]];
        if self.is_sum() {
            return (0..local.len()).map(|at| clamp_sum(value[at], local[at], ends(at))).collect();
        }
        let is_regular = |x: Elem<'b>| {
            let size = x.im.map_or(x.re.abs(), |im| x.re.abs() + im.abs());
            size.is_finite() & size.ne(0)
        };
        let pair = |state: &[Elem<'b>]| [state[0], state[1]];
        let is_at_exponent = local[1].re.eq(total[1].re);
        let (is_end, end) = match local[0].im.zip(total[0].im) {
            Some((im, total_im)) => {
                (is_at_exponent & local[0].re.eq(total[0].re) & im.eq(total_im), after[0])
            }
            None => {
                let is_equal = is_at_exponent & local[0].re.abs().eq(total[0].re.abs());
                let is_crossed = exponent::is_smaller(pair(&value), pair(after))
                    ^ exponent::is_smaller(pair(local), pair(total));
                (is_equal | is_crossed, after[0].map(|end| end.copysign(value[0].re)))
            }
        };
        let is_end = is_end & is_regular(after[0]);
        [end.or_else(is_end, value[0]), after[1].or_else(is_end, value[1])].into()
    }
}

/// [`Reducer::apply_carry`] for one element of a sum's state.
fn clamp_sum<'b>(value: Elem<'b>, local: Elem<'b>, ends: [Elem<'b>; 3]) -> Elem<'b> {
    let part = |pick: fn(Elem<'b>) -> Val<'b>| {
        let (value, local, [before, total, after]) = (pick(value), pick(local), ends.map(pick));
        // No comparison with NaN holds, so a range that is not finite is left alone.
        let is_finite = before.is_finite() & total.is_finite() & after.is_finite();
        let [total, after] = [total, after].map(|end| is_finite.select(end, f64::NAN));
        value.unless(local.eq(total) | (value.lt(after) ^ local.lt(total)), after)
    };
    let im = value.im.map(|_| part(|z| z.im.expect("all are complex")));
    Elem { re: part(|z| z.re), im, ..value }
}
