//! The optional libraries of one GPU, each loaded when it is first needed, and the jobs that each
//! takes.

use super::blas::{Blas, Cublas};
use super::context::Context;
use super::driver::CUstream;
use super::fft::{self, Plans};
use super::nvrtc::toolkit;
use super::solver::{self, Cusolver, Solver};
use crate::backend::library::{Job, Method};
use crate::backend::{DeviceAddress, Outcome};
use std::sync::{Arc, OnceLock};

pub(super) struct Libraries {
    /// The newest major version of CUDA that suits the GPU and its driver.
    newest: i32,
    cublas: Arc<Cublas>,
    cufft: OnceLock<Result<fft::Api, String>>,
    cusolver: OnceLock<Result<Cusolver, String>>,
}

impl Libraries {
    pub fn new(driver_major: i32, architecture: i32) -> Self {
        let (newest, cublas) = (
            toolkit::newest_for(driver_major, architecture),
            Cublas::new(driver_major, architecture).into(),
        );
        Self { newest, cublas, cufft: OnceLock::new(), cusolver: OnceLock::new() }
    }

    fn cufft(&self) -> Result<&fft::Api, &String> {
        self.cufft.get_or_init(|| fft::load(self.newest)).as_ref()
    }

    /// It needs cuBLAS, which the loader finds only if that is loaded already.
    fn cusolver(&self) -> Result<&Cusolver, &String> {
        self.cublas.library()?;
        self.cusolver.get_or_init(|| Cusolver::load(self.newest)).as_ref()
    }

    /// Each that is missing, with what that costs and what to install.
    pub fn missing(&self) -> Vec<(&'static str, String)> {
        let all = [
            ("cuBLAS", "`dot` is", self.cublas.library().err()),
            ("cuFFT", "long Fourier transforms are", self.cufft().err()),
            ("cuSOLVER", "large factorisations are", self.cusolver().err()),
        ];
        all.into_iter()
            .filter_map(|(name, what, why)| {
                Some((name, format!("{what} slower without it, and {}", why?)))
            })
            .collect()
    }

    pub fn offers(&self, job: &Job<usize>) -> bool {
        match job {
            Job::Product(product) => self.cublas.offers(product),
            Job::Fourier(transform, _) => fft::suits(transform) && self.cufft().is_ok(),
            Job::Dense((problem, _)) if solver::suits(problem) => match problem.method {
                Method::Substitute { .. } => self.cublas.library().is_ok(),
                _ => self.cusolver().is_ok(),
            },
            _ => false,
        }
    }
}

/// A stream's handles and plans.
pub(super) struct Handles {
    libraries: Arc<Libraries>,
    blas: Blas,
    plans: Plans,
    solver: Solver,
}

impl Handles {
    pub fn new(libraries: Arc<Libraries>) -> Self {
        Self {
            blas: Blas::new(libraries.cublas.clone()),
            plans: Plans::default(),
            solver: Solver::default(),
            libraries,
        }
    }

    /// The bytes of the workspace for a job that is offered. Given that, it also queues the job.
    ///
    /// # Safety
    /// The stream is the same live one of the context in every call, and the addresses are valid as
    /// the job describes until it is done.
    pub unsafe fn run(
        &self,
        place: (Context, CUstream),
        job: &Job,
        workspace: Option<DeviceAddress>,
    ) -> Outcome<usize> {
        let (libraries, offered) = (&self.libraries, "the job was offered");
        // SAFETY: the caller's promise.
        unsafe {
            match job {
                Job::Fourier(transform, [source, result]) => self.plans.run(
                    *libraries.cufft().expect(offered),
                    place,
                    transform,
                    workspace.map(|it| [*source, *result, it]),
                ),
                Job::Dense(posed) => match posed.0.method {
                    Method::Substitute { is_upper, is_unit } => workspace
                        .map_or(Ok(()), |_| self.blas.substitute(place, posed, [is_upper, is_unit]))
                        .map(|()| 0),
                    _ => libraries.cusolver().expect(offered).run(
                        &self.solver,
                        place,
                        posed,
                        workspace,
                    ),
                },
                Job::Product(product) => workspace
                    .map_or(Ok(()), |_| self.blas.multiply(place.0, place.1, product))
                    .map(|()| 0),
                _ => unreachable!("{offered}"),
            }
        }
    }

    /// Makes the handles, whose work must be complete, available to another stream.
    pub fn recycle(&self) {
        self.blas.recycle();
        self.libraries.cusolver.get().into_iter().flatten().for_each(|it| it.recycle(&self.solver));
    }
}
