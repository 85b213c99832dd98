//! Samplers that take a varying number of random words. The operands of each are the two words of
//! an element's Philox counter, the key, and the parameters, which are `f32` or `f64`.
//!
//! Each attempt puts its number into the top bits of the counter, so elements stay independent of
//! each other and of the work-item that computes them. Every loop ends whatever the parameters.

use super::custom::Internal;
use super::random::philox;
use super::special::stirling_remainder;
use super::{Custom, Elem};
use crate::DType;
use crate::ir::{Ty, Val};
use std::f64::consts::TAU;

/// An attempt succeeds more often than not, so that this many all fail once in 2^200 times.
const MAX_ATTEMPTS: usize = 200;
/// Below this mean, a count is found by inversion.
const MAX_INVERTED: f64 = 10.0;

macro_rules! samplers {
    ($($(#[$doc:meta])* $name:ident $text:literal $apply:ident;)*) => { $(
        $(#[$doc])*
        pub static $name: Custom = Custom({
            static CODE: Internal = Internal { name: $text, cost: 240, apply: $apply };
            &CODE
        });
    )* };
}

samplers! {
    /// The gamma distribution of scale 1, given its shape.
    GAMMA "gamma" gamma;
    /// The beta distribution, given both parameters.
    BETA "beta" beta;
    /// Poisson's distribution as an `i64`, given its mean.
    POISSON "poisson" poisson;
    /// The binomial distribution as an `i64`, given the `i64` trials and their probability.
    BINOMIAL "binomial" binomial;
}

/// One element's stream of random numbers of a float type.
#[derive(Clone, Copy)]
struct Stream<'b> {
    counter: [Val<'b>; 3],
    ty: Ty,
}

impl<'b> Stream<'b> {
    fn new(operands: &[Elem<'b>]) -> Self {
        Self {
            counter: std::array::from_fn(|at| operands[at].re),
            ty: operands[operands.len() - 1].re.ty(),
        }
    }

    /// An independent stream, by a number from 1 to 7.
    fn fork(self, number: i128) -> Self {
        let [low, high, key] = self.counter;
        Self { counter: [low, high ^ (number << 61), key], ..self }
    }

    /// Two fractions strictly between 0 and 1, for an attempt.
    fn fractions(self, attempt: Val<'b>) -> [Val<'b>; 2] {
        let ([low, high, key], digits) = (self.counter, if self.ty == Ty::F32 { 23 } else { 52 });
        philox(low, high ^ attempt << 53, key).map(|bits| {
            let top = (bits >> (64 - digits)).convert(if digits == 23 { Ty::I32 } else { Ty::I64 });
            (top.convert(self.ty) + 0.5) * 0.5f64.powi(digits)
        })
    }

    fn first(self) -> [Val<'b>; 2] {
        self.fractions(self.counter[0].like(0))
    }

    /// Rejection sampling. `attempt` gives a candidate from its number, and whether to accept it.
    fn until(
        self,
        fallback: Val<'b>,
        attempt: impl FnOnce(Val<'b>) -> (Val<'b>, Val<'b>),
    ) -> Val<'b> {
        let b = fallback.builder();
        let (result, number) = (b.var(fallback), b.var(self.counter[0].like(0)));
        b.repeat(
            || number.get().lt(MAX_ATTEMPTS),
            || {
                let (candidate, is_accepted) = attempt(number.get());
                result.set(is_accepted.select(candidate, fallback));
                number.set((number.get() + 1).unless(is_accepted, MAX_ATTEMPTS));
            },
        );
        result.get()
    }

    /// Marsaglia and Tsang's method. A shape below 1 is raised by 1, and the variate is then the
    /// first value times the exponential of the second.
    fn gamma(self, shape: Val<'b>) -> [Val<'b>; 2] {
        let d = shape.unless(shape.lt(1), shape + 1.0) - 1.0 / 3.0;
        let c = d.like(1) / (d.sqrt() * 3.0);
        let variate = self.until(d, |attempt| {
            let ([radius, angle], [level, _]) =
                (self.fractions(attempt), self.fork(1).fractions(attempt));
            let x = (radius.ln() * -2.0).sqrt() * (angle * TAU).cos();
            let t = c * x;
            // `x²/2 + d (1 - v + ln v)` for `v = (1 + t)³`, by its series where that would cancel.
            let direct = x * x * 0.5 + d * (t.ln_1p() * 3.0 - t * (t * (t + 3.0) + 3.0));
            let series = d * (t * t) * (t * t) * (t * (t * (t * (3.0 / 7.0) - 0.5) + 0.6) - 0.75);
            let bound = direct.unless(t.abs().lt(0.02), series);
            (d * (t + 1.0) * (t + 1.0) * (t + 1.0), t.gt(-1) & level.ln().lt(bound))
        });
        [variate, (self.fork(2).first()[0].ln() / shape).unless(shape.ge(1), 0)]
    }

    /// Sequential search from 0, given the probability of 0 and the ratio of each to the one before.
    fn invert(self, first: Val<'b>, ratio: impl Fn(Val<'b>) -> Val<'b>) -> Val<'b> {
        let b = first.builder();
        self.until(b.literal(Ty::I64, 0), |attempt| {
            let (left, mass, count) =
                (b.var(self.fractions(attempt)[0]), b.var(first), b.var(first.like(0)));
            b.repeat(
                || left.get().gt(mass.get()) & count.get().lt(100),
                || {
                    left.set(left.get() - mass.get());
                    count.set(count.get() + 1.0);
                    mass.set(mass.get() * ratio(count.get()));
                },
            );
            // Rounding can leave the probabilities short of the fraction.
            (count.get().convert(Ty::I64), count.get().lt(100))
        })
    }

    /// Hörmann's transformed rejection, with the hat `[a, b, c]` around `mean`. `accepts` takes the
    /// candidate, its distance from the mean, and the logarithm of a height under the hat.
    fn transformed(
        self,
        mean: Val<'b>,
        [a, b, c]: [Val<'b>; 3],
        accepts: impl FnOnce(Val<'b>, Val<'b>, Val<'b>) -> Val<'b>,
    ) -> Val<'b> {
        // The whole part stays an integer, so that every count is possible however large the mean.
        let (whole, part) = (mean.floor().convert(Ty::I64), mean - mean.floor());
        self.until(whole, |attempt| {
            let [u, v] = self.fractions(attempt);
            let (u, margin) = (u - 0.5, -(u - 0.5).abs() + 0.5);
            let offset = ((a * 2.0 / margin + b) * u + c + part).floor().max(-1e18).min(1e18);
            let count = whole + offset.convert(Ty::I64);
            (
                count,
                count.ge(0) & accepts(count, offset - part, (v / (a / (margin * margin) + b)).ln()),
            )
        })
    }
}

/// The logarithm of Poisson's probability of a count, which is `distance` from the mean. It is
/// Loader's saddle-point form, in which nothing large cancels.
fn ln_poisson<'b>(count: Val<'b>, distance: Val<'b>, mean: Val<'b>) -> Val<'b> {
    let (k, t) = (count.convert(mean.ty()), distance / mean);
    let series = distance * t * (t * (t * (t * -0.05 + 1.0 / 12.0) - 1.0 / 6.0) + 0.5);
    let deviance = (k * t.ln_1p() - distance).unless(t.abs().lt(0.01), series);
    let remainder = stirling_remainder(k.max(3))
        .unless(k.eq(2), 0.041_340_695_955_409_3)
        .unless(k.eq(1), 0.081_061_466_795_327_26);
    (-deviance - (k * TAU).ln() * 0.5 - remainder).unless(k.eq(0), -mean)
}

/// The result of `small` or of `large`, of which only one is computed.
fn either<'b>(
    mean: Val<'b>,
    small: impl FnOnce() -> Val<'b>,
    large: impl FnOnce() -> Val<'b>,
) -> Val<'b> {
    let b = mean.builder();
    let count = b.var(b.literal(Ty::I64, 0));
    b.branch(mean.ge(MAX_INVERTED) & mean.lt(5e18), || count.set(large()), || count.set(small()));
    count.get()
}

fn gamma<'b>(operands: &[Elem<'b>]) -> Elem<'b> {
    let [variate, exponent] = Stream::new(operands).gamma(operands[3].re);
    Elem::new(operands[3].dtype, variate * exponent.exp())
}

/// The share of one of two gamma variates, whose small factors stay logarithms.
fn beta<'b>(operands: &[Elem<'b>]) -> Elem<'b> {
    let stream = Stream::new(operands);
    let ([x, e], [y, f]) = (stream.gamma(operands[3].re), stream.fork(4).gamma(operands[4].re));
    let ratio = y / x * (f - e).unless(e.eq(f), 0).exp();
    Elem::new(operands[3].dtype, x.like(1) / (ratio + 1.0))
}

/// Inversion, or Hörmann's PTRS.
fn poisson<'b>(operands: &[Elem<'b>]) -> Elem<'b> {
    let (stream, mean) = (Stream::new(operands), operands[3].re);
    let large = || {
        let b = mean.sqrt() * 2.53 + 0.931;
        let scale = (b.like(1.1328) / (b - 3.4) + 1.1239).ln();
        stream.transformed(
            mean,
            [b * 0.02483 - 0.059, b, b.like(0.43)],
            |count, distance, height| (height + scale).le(ln_poisson(count, distance, mean)),
        )
    };
    Elem::new(
        DType::I64,
        either(mean, || stream.invert((-mean).exp(), |count| mean / count), large),
    )
}

/// Inversion, or Hörmann's BTRS, for the rarer outcome. The probability of a count is in proportion
/// to Poisson's of it times Poisson's of the other outcome's.
fn binomial<'b>(operands: &[Elem<'b>]) -> Elem<'b> {
    let (stream, trials, given) = (Stream::new(operands), operands[3].re, operands[4].re);
    let (n, p) = (trials.convert(given.ty()), given.min(-given + 1.0));
    let (mean, q) = (n * p, -p + 1.0);
    let small =
        || stream.invert((n * (-p).ln_1p()).exp(), |count| (n - count + 1.0) / count * (p / q));
    let large = || {
        let spread = (mean * q).sqrt();
        let b = spread * 2.53 + 1.15;
        let ln_mass = |count: Val<'b>, distance: Val<'b>| {
            ln_poisson(count, distance, mean) + ln_poisson(trials - count, -distance, n * q)
        };
        let above = (mean - mean.floor() + p).floor();
        let mode = ln_mass(
            mean.floor().convert(Ty::I64) + above.convert(Ty::I64),
            above - (mean - mean.floor()),
        );
        let scale = ((b.like(5.1) / b + 2.83) * spread).ln();
        stream.transformed(
            mean,
            [b * 0.0248 + p * 0.01 - 0.0873, b, b.like(0.5)],
            |count, distance, height| {
                count.le(trials) & (height + scale).le(ln_mass(count, distance) - mode)
            },
        )
    };
    let count = either(mean, small, large);
    Elem::new(DType::I64, count.unless(given.gt(0.5), trials - count))
}
