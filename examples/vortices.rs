//! Two shear layers roll up into vortices. A pseudo-spectral solver takes the vorticity of a periodic
//! incompressible flow through time, and draws it.
//!
//! Usage: vortices [SIDE] [PICTURE.png]
#[path = "common/picture.rs"]
mod picture;

use indicatif::ProgressIterator;
use std::{error::Error, f32::consts::TAU};
use usm_ndarray::{fftfreq, num_complex::Complex32, prelude::*, rfftfreq};

const PLANE: [Axis; 2] = [Axis(0), Axis(1)];
const DURATION: f32 = 1.2;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let side: usize = arguments.next().map_or(Ok(256), |text| text.parse())?;
    let path = arguments.next().unwrap_or("vortices.png".into());
    if side < 32 || !side.is_multiple_of(2) {
        return Err("the side must be even, and at least 32".into());
    }
    let (queue, cell, steps) = (Queue::new()?, 1.0 / side as f32, 4 * side);
    let (dt, viscosity) = (DURATION / steps as f32, 0.04 * cell);

    let kx = TAU * rfftfreq::<f32>(side, cell.into(), &queue);
    let ky = TAU * fftfreq::<f32>(side, cell.into(), &queue).insert_axis(Axis(1));
    let k2 = kx.pow2() + ky.pow2();
    // Orszag's two-thirds rule: products of these modes do not alias onto them.
    let is_kept = k2.sqrt().less(TAU * side as f32 / 3.0);
    let complex = |x: Expr<'static, f32, Ix2>| is_kept.if_else(x, 0.0).cast::<Complex32>();
    let derivative = |k| complex(k) * Complex32::I;
    let (d_dx, d_dy) = (derivative(kx.insert_axis(Axis(0))), derivative(ky)).eval()?;
    let laplacian = complex(-&k2).eval()?;
    let poisson = complex(k2.greater(0.0).if_else(k2.recip(), 0.0)).eval()?;

    let x = UsmArray::linspace(0.0, 1.0 - cell, side, &queue)?;
    let u = (30.0 * (0.25 - (x.slice(s![.., NewAxis]) - 0.5).abs())).tanh();
    let v = 0.05 * (TAU * x.slice(s![NewAxis, ..])).sin();
    let spectrum = |f: Expr<'_, f32, Ix2>| f.broadcast((side, side)).rfft(PLANE).eval();
    let mut omega = (&d_dx * spectrum(v)? - &d_dy * spectrum(u)?).eval()?;

    let velocity = |omega: &UsmArray2<Complex32>| {
        ((&d_dy * &poisson * omega).irfft(PLANE), -(&d_dx * &poisson * omega).irfft(PLANE)).eval()
    };
    let euler_step = |omega: &UsmArray2<Complex32>| {
        let ((u, v), w) = (velocity(omega)?, omega.irfft(PLANE));
        let advection = &d_dx * (u * &w).rfft(PLANE) + &d_dy * (v * w).rfft(PLANE);
        (omega + (&laplacian * omega * viscosity - advection) * dt).eval()
    };
    let energy = |omega: &_| velocity(omega).and_then(|(u, v)| (u.pow2() + v.pow2()).mean().item());

    // Shu and Osher's third-order Runge-Kutta method.
    let (before, mut enstrophy) = (energy(&omega)?, UsmArray0::<f32>::zeros((), &queue)?);
    for _ in (0..steps).progress() {
        let middle = (&omega * 0.75 + euler_step(&euler_step(&omega)?)? * 0.25).eval()?;
        enstrophy.update(|sum| sum + middle.irfft(PLANE).pow2().mean())?;
        omega = ((&omega + euler_step(&middle)? * 2.0) / 3.0).eval()?;
    }

    // Viscosity alone takes energy, at a rate that the mean square of the vorticity gives.
    let (lost, expected) = (before - energy(&omega)?, 2.0 * viscosity * dt * enstrophy.item()?);
    println!("the flow lost {lost:.5} of its mean square speed, and theory gives {expected:.5}");
    assert!((lost / expected - 1.0).abs() < 0.01);

    // Red turns one way, and blue the other.
    let spin = omega.irfft(PLANE).eval()?;
    let spin = &spin / spin.abs().max();
    picture::write(&path, 1.0 - stack(Axis(2), &[-&spin, spin.abs(), spin]))
}
