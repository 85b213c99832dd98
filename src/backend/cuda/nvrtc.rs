//! CUDA C to machine code. It needs neither a GPU nor a driver, and imports only `cudarc`, so that
//! the kernel compiler's tests can include it.

#[path = "bind.rs"]
pub mod bind;
#[path = "negation.rs"]
mod negation;

use rtc::{Code, nvrtcProgram};
use std::ffi::{CStr, CString, c_char};
use std::ptr::{null, null_mut};

bind::bind! {
    mod rtc = nvrtc with nvrtcResult;
    nvrtcCompileProgram(unit: nvrtcProgram, count: c_int, options: *const *const c_char) -> Code;
    nvrtcCreateProgram(
        unit: *mut nvrtcProgram, source: *const c_char, name: *const c_char, count: c_int,
        headers: *const *const c_char, names: *const *const c_char
    ) -> Code;
    nvrtcDestroyProgram(unit: *mut nvrtcProgram) -> Code;
    nvrtcGetCUBIN(unit: nvrtcProgram, into: *mut c_char) -> Code;
    nvrtcGetCUBINSize(unit: nvrtcProgram, size: *mut usize) -> Code;
    nvrtcGetErrorString(code: Code) -> *const c_char;
    nvrtcGetNumSupportedArchs(count: *mut c_int) -> Code;
    nvrtcGetPTX(unit: nvrtcProgram, into: *mut c_char) -> Code;
    nvrtcGetPTXSize(unit: nvrtcProgram, size: *mut usize) -> Code;
    nvrtcGetProgramLog(unit: nvrtcProgram, into: *mut c_char) -> Code;
    nvrtcGetProgramLogSize(unit: nvrtcProgram, size: *mut usize) -> Code;
    nvrtcGetSupportedArchs(into: *mut c_int) -> Code;
    nvrtcVersion(major: *mut c_int, minor: *mut c_int) -> Code;
}

const INSTALL: &str = "install the CUDA toolkit, or `pip install nvidia-cuda-nvrtc` \
    (`nvidia-cuda-nvrtc-cu12` for CUDA 12), and put the folder of libnvrtc on the library path";

/// The library, present and recent enough to have every function called here.
pub struct Nvrtc {
    /// Major and minor.
    pub version: (i32, i32),
    /// Such as 90 for `sm_90`.
    architectures: Vec<i32>,
}

impl Nvrtc {
    /// The error says what to install.
    pub fn load() -> Result<Self, String> {
        // SAFETY: this runs the initialisers of NVIDIA's library, which ask nothing of us.
        if !unsafe { rtc::is_culib_present() } {
            return Err(format!("NVRTC, which compiles its kernels, was not found: {INSTALL}"));
        }
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: every version has this function, and both pointers are to live integers.
        check(unsafe { rtc::nvrtcVersion(&mut major, &mut minor) })?;
        if major < 12 {
            return Err(format!(
                "the first libnvrtc on the library path is {major}.{minor}, which is older than \
                 12: take it off the path, {INSTALL}"
            ));
        }
        // SAFETY: `count` is a place for the answer.
        check(unsafe { rtc::nvrtcGetNumSupportedArchs(&mut count) })?;
        let mut architectures = vec![0; count as usize];
        // SAFETY: there is room for as many as it has just counted.
        check(unsafe { rtc::nvrtcGetSupportedArchs(architectures.as_mut_ptr()) })?;
        Ok(Self { version: (major, minor), architectures })
    }

    /// The compiler for a GPU. For one that NVRTC does not know, it makes the PTX of the newest
    /// architecture before it, and the driver does the rest.
    pub fn compiler(&self, architecture: i32) -> Result<Compiler, String> {
        let known = self.architectures.iter().copied().filter(|&known| known <= architecture).max();
        let known = known.ok_or_else(|| {
            let major = self.version.0;
            format!("NVRTC {major} no longer supports sm_{architecture}: install an older NVRTC")
        })?;
        let makes_cubin = known == architecture;
        let target = format!("-arch={}_{known}", if makes_cubin { "sm" } else { "compute" });
        let mut options = vec![CString::new(target).expect("it has no NUL")];
        // Every operation rounds once, to nearest, and keeps subnormal numbers.
        let exact = [c"--fmad=false", c"--prec-div=true", c"--prec-sqrt=true", c"--ftz=false"];
        options.extend(exact.map(CString::from));
        if self.version >= (12, 4) {
            // Leaves out the declarations of textures and of the device runtime, to save time.
            options.push(c"--minimal".into());
        }
        let loses_negations = makes_cubin && known >= negation::FIRST_ARCHITECTURE;
        Ok(Compiler { options, makes_cubin, loses_negations })
    }
}

/// NVRTC, set up for one architecture.
#[derive(Clone)]
pub struct Compiler {
    options: Vec<CString>,
    makes_cubin: bool,
    loses_negations: bool,
}

impl Compiler {
    /// An image that the driver can load, or the compiler's log.
    pub fn compile(&self, source: &str) -> Result<Vec<u8>, String> {
        match self.optimised(source)? {
            Some(image) => Ok(image),
            None => self.run(source, Some(c"--ptxas-options=-O0"))?.cubin(),
        }
    }

    /// Likewise, or `None` if the assembler cannot be trusted to optimise this code.
    pub fn optimised(&self, source: &str) -> Result<Option<Vec<u8>>, String> {
        let unit = self.run(source, None)?;
        if self.loses_negations && negation::may_be_lost(&String::from_utf8_lossy(&unit.ptx()?)) {
            return Ok(None);
        }
        if self.makes_cubin { unit.cubin() } else { unit.ptx() }.map(Some)
    }

    fn run(&self, source: &str, option: Option<&CStr>) -> Result<Unit, String> {
        let unit = Unit::new(source)?;
        let options = self.options.iter().map(CString::as_c_str).chain(option);
        let options: Vec<_> = options.map(CStr::as_ptr).collect();
        // SAFETY: the program is live, and the options are so many C strings.
        let compiled =
            unsafe { rtc::nvrtcCompileProgram(unit.0, options.len() as i32, options.as_ptr()) };
        let Err(why) = check(compiled) else { return Ok(unit) };
        // SAFETY: the functions give the size and the contents of one output.
        let log = unsafe { unit.output(rtc::nvrtcGetProgramLogSize, rtc::nvrtcGetProgramLog) }?;
        Err(format!("{why}\n{}", String::from_utf8_lossy(&log).trim_end_matches('\0')))
    }
}

/// One compilation.
struct Unit(nvrtcProgram);

impl Unit {
    fn new(source: &str) -> Result<Self, String> {
        let source = CString::new(source).map_err(|error| error.to_string())?;
        let (mut raw, name) = (null_mut(), c"kernel.cu".as_ptr());
        // SAFETY: both strings are C strings, which it copies, and there are no headers.
        check(unsafe {
            rtc::nvrtcCreateProgram(&mut raw, source.as_ptr(), name, 0, null(), null())
        })?;
        Ok(Self(raw))
    }

    fn cubin(&self) -> Result<Vec<u8>, String> {
        // SAFETY: the functions give the size and the contents of one output.
        unsafe { self.output(rtc::nvrtcGetCUBINSize, rtc::nvrtcGetCUBIN) }
    }

    fn ptx(&self) -> Result<Vec<u8>, String> {
        // SAFETY: the functions give the size and the contents of one output.
        unsafe { self.output(rtc::nvrtcGetPTXSize, rtc::nvrtcGetPTX) }
    }

    /// # Safety
    /// `get` writes no more bytes than `size` counts.
    unsafe fn output(
        &self,
        size: unsafe fn(nvrtcProgram, *mut usize) -> Code,
        get: unsafe fn(nvrtcProgram, *mut c_char) -> Code,
    ) -> Result<Vec<u8>, String> {
        let mut len = 0;
        // SAFETY: the program is live, and `len` is a place for the answer.
        check(unsafe { size(self.0, &mut len) })?;
        let mut bytes = vec![0u8; len];
        // SAFETY: the caller's promise.
        check(unsafe { get(self.0, bytes.as_mut_ptr().cast()) })?;
        Ok(bytes)
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: the program is live, and is not used again.
        unsafe { rtc::nvrtcDestroyProgram(&mut self.0) };
    }
}

fn check(code: Code) -> Result<(), String> {
    if code == rtc::nvrtcResult::NVRTC_SUCCESS as Code {
        return Ok(());
    }
    // SAFETY: it gives a static C string for any code.
    Err(unsafe { CStr::from_ptr(rtc::nvrtcGetErrorString(code)) }.to_string_lossy().into())
}
