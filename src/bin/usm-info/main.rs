//! Lists the devices that `usm-ndarray` can use, and says why others are missing.

mod json;
mod survey;
mod text;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use survey::Survey;

const HELP: &str = "\
Lists the devices that usm-ndarray can use, and says why others are missing.

Usage: usm-info [OPTIONS]

Options:
      --check    Run a small kernel on each device, and check its result
      --json     Print JSON instead of text
  -h, --help     Print this help
  -V, --version  Print the version

The default device is the one that USM_DEVICE names, else a GPU that has f64, else native.
USM_DEVICE holds a filter such as cuda, opencl:cpu:0 or gpu,native.

The exit status is 1 if there is no default device or a check fails, and 2 for a bad option.
";

fn main() -> ExitCode {
    let (mut wants_check, mut wants_json) = (false, false);
    for argument in std::env::args_os().skip(1) {
        match &*argument.to_string_lossy() {
            "--check" => wants_check = true,
            "--json" => wants_json = true,
            "-h" | "--help" => return finish(HELP, true),
            "-V" | "--version" => {
                return finish(concat!("usm-info ", env!("CARGO_PKG_VERSION"), "\n"), true);
            }
            other => {
                eprintln!("usm-info: unknown option {other:?}; --help lists the options");
                return ExitCode::from(2);
            }
        }
    }
    let survey = Survey::take(wants_check);
    let report = if wants_json { json::report(&survey) } else { text::report(&survey) };
    finish(&report, survey.is_ok())
}

/// Prints the report. A reader that leaves early, such as `head`, is no failure.
fn finish(report: &str, is_ok: bool) -> ExitCode {
    match std::io::stdout().write_all(report.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            eprintln!("usm-info: cannot write the report: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::from(u8::from(!is_ok)),
    }
}
