//! Ten thousand runs of a stochastic SIR epidemic, in code that is generic over the float.

use usm_ndarray::{Float, Result, prelude::*};

const PEOPLE: i64 = 5000;

/// The share of the people that each run infects. The rates are for a step of one day.
fn attack_rates<T: Float>(contact: T, recovery: T, queue: &Queue) -> Result<UsmArray1<T>> {
    let (mut rng, runs) = (Rng::new(3), 10_000);
    let mut infected = UsmArray::from_elem(runs, 10i64, queue)?;
    let mut susceptible = (PEOPLE - &infected).eval()?;
    while infected.any().item()? {
        let pressure = infected.cast::<T>() * contact / literal(PEOPLE as f64);
        let cases = rng.binomial(&susceptible, -(-pressure).exp_m1(), runs, queue).eval()?;
        infected += (&cases - rng.binomial(&infected, recovery, runs, queue)).eval()?;
        susceptible -= cases;
    }
    (literal(1.0) - susceptible.cast::<T>() / literal(PEOPLE as f64)).eval()
}

fn main() -> Result<()> {
    let rates = attack_rates(0.5f32, 0.25, &Queue::new()?)?;
    println!(
        "5%, 50% and 95% of the runs infect at most {:.3}",
        rates.quantiles(&[0.05, 0.5, 0.95])
    );
    // With a reproduction number of 2, the final size solves z = 1 - exp(-2 z).
    assert!((rates.median().item()? - 0.797).abs() < 0.01);
    Ok(())
}
