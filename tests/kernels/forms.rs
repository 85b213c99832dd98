//! A kernel in each language.

use crate::algorithms::{histogram, laplace, matmul, nbody, total};
use crate::launches::{atomics, ids};
use usm_ndarray::half::f16;
use usm_ndarray::kernel::{Form, Signature};
use usm_ndarray::{Result, prelude::*};

/// Some kernels in one form, with and without checks.
fn sources(form: Form) -> Result<Vec<String>> {
    fn both<K>(signature: Signature<K>, form: Form) -> [Result<String>; 2] {
        [signature.code(form), signature.unchecked_code(form)]
    }
    let queue = &Queue::from_filter("native")?;
    let all = [
        both(matmul::signature::<f16, 16>(queue), form),
        both(laplace::signature(queue), form),
        both(nbody::signature(queue), form),
        both(total::signature::<f32>(queue), form),
        both(total::signature::<u64>(queue), form),
        both(histogram::signature(queue), form),
        both(atomics::signature(queue), form),
        both(ids::signature(queue), form),
    ];
    all.into_iter().flatten().collect()
}

#[test]
fn every_form_can_be_printed_on_any_device() -> Result<()> {
    for (form, mark) in [
        (Form::Ir, "group size"),
        (Form::SpirV, "OpEntryPoint Kernel"),
        (Form::OpenClC, "kernel void usm_"),
        (Form::CudaC, "__global__ void usm_"),
    ] {
        for source in sources(form)? {
            assert!(source.contains(mark), "{source}");
            assert!(!source.contains("Float64") && !source.contains("double"), "{source}");
        }
    }
    Ok(())
}

#[cfg(feature = "cuda")]
#[allow(dead_code, reason = "there is no driver to suit")]
#[path = "../../src/backend/cuda/nvrtc.rs"]
mod nvrtc;

#[cfg(feature = "cuda")]
#[test]
fn nvrtc_compiles_the_cuda_form() -> Result<()> {
    match nvrtc::Nvrtc::load().and_then(|nvrtc| nvrtc.compiler(90)) {
        Ok(compiler) => sources(Form::CudaC)?.iter().for_each(|source| {
            compiler.compile(source).unwrap_or_else(|log| panic!("{log}\n{source}"));
        }),
        Err(why) => {
            assert!(!std::env::var("USM_TEST_REQUIRE").is_ok_and(|x| x.contains("nvrtc")), "{why}");
            crate::skip(format_args!("the checks with nvrtc: {why}"));
        }
    }
    Ok(())
}
