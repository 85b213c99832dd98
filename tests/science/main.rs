//! Statistics, signals, linear algebra, random numbers and the dynamic types, on the device that `USM_DEVICE` names,
//! or else on every device found.
#![cfg(feature = "npz")]

mod answers;
mod distributions;
mod dynamic;
mod fourier;
mod habits;
mod host;
mod linalg;
mod signals;
mod statistics;
#[path = "../support/mod.rs"]
mod support;
