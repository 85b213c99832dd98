//! Division of 64-bit integers. NVIDIA's driver confuses the results of its own, where a kernel has
//! several.

use crate::ir::{Ty, Val};

/// It takes off more than the errors of two conversions, a reciprocal and two products.
const UNDERESTIMATE: f64 = 1.0 - 1.0 / (1 << 19) as f64;

/// Long division, in which a reciprocal in `f32` gives about 18 bits at each step.
fn unsigned<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let (builder, b) = (a.builder(), b.max(1));
    let reciprocal = builder.literal(Ty::F32, UNDERESTIMATE) / b.convert(Ty::F32);
    let (quotient, rest) = (builder.var(a.like(0)), builder.var(a));
    builder.repeat(
        || rest.get().ge(b),
        || {
            let step = (rest.get().convert(Ty::F32) * reciprocal).convert(Ty::U64).max(1);
            quotient.set(quotient.get() + step);
            rest.set(rest.get() - step * b);
        },
    );
    quotient.get()
}

pub fn quotient<'b>(a: Val<'b>, b: Val<'b>) -> Val<'b> {
    if !a.ty().is_signed() {
        return unsigned(a, b);
    }
    let [x, y] = [a, b].map(|it| it.unless(it.lt(0), -it).bitcast(Ty::U64));
    let size = unsigned(x, y).bitcast(Ty::I64);
    size.unless((a ^ b).lt(0), -size)
}
