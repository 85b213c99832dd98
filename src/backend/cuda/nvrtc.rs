//! CUDA C to machine code. It needs neither a GPU nor a driver, and imports only `libloading`, so
//! that the kernel compiler's tests can include it.

#[path = "bind.rs"]
pub mod bind;
#[path = "negation.rs"]
mod negation;
#[path = "toolkit.rs"]
pub mod toolkit;

use std::ffi::{CStr, CString, c_char, c_int, c_uint, c_void};
use std::ptr::{null, null_mut};
use toolkit::Component;

/// `nvrtcResult`, in which 0 is success.
type Code = c_uint;
/// `nvrtcProgram`.
type Program = *mut c_void;

bind::functions! {
    struct Api;
    nvrtcCompileProgram(unit: Program, count: c_int, options: *const *const c_char) -> Code;
    nvrtcCreateProgram(
        unit: *mut Program, source: *const c_char, name: *const c_char, count: c_int,
        headers: *const *const c_char, names: *const *const c_char
    ) -> Code;
    nvrtcDestroyProgram(unit: *mut Program) -> Code;
    nvrtcGetCUBIN(unit: Program, into: *mut c_char) -> Code;
    nvrtcGetCUBINSize(unit: Program, size: *mut usize) -> Code;
    nvrtcGetErrorString(code: Code) -> *const c_char;
    nvrtcGetNumSupportedArchs(count: *mut c_int) -> Code;
    nvrtcGetPTX(unit: Program, into: *mut c_char) -> Code;
    nvrtcGetPTXSize(unit: Program, size: *mut usize) -> Code;
    nvrtcGetProgramLog(unit: Program, into: *mut c_char) -> Code;
    nvrtcGetProgramLogSize(unit: Program, size: *mut usize) -> Code;
    nvrtcGetSupportedArchs(into: *mut c_int) -> Code;
    nvrtcVersion(major: *mut c_int, minor: *mut c_int) -> Code;
}

const NVRTC: Component = Component {
    stem: "nvrtc",
    lag: 0,
    windows_suffix: "0_0.dll",
    dependency: "nvrtc-builtins",
    pip: "cuda-nvrtc",
    conda: "cuda-nvrtc",
};

/// One copy of the library.
pub struct Nvrtc {
    api: Api,
    /// Major and minor.
    version: (i32, i32),
    /// Such as 90 for `sm_90`.
    architectures: Vec<i32>,
}

impl Nvrtc {
    /// Any supported copy, for tests that have no driver to suit.
    #[cfg(test)]
    #[allow(dead_code, reason = "only the tests that include this file call it")]
    pub fn load() -> Result<Self, String> {
        let found = NVRTC.copies(13).find_map(|(_, library)| Self::open(library).ok());
        found.ok_or_else(|| NVRTC.advice(13, &[]))
    }

    fn open(library: &'static libloading::Library) -> Result<Self, String> {
        // SAFETY: the declarations are those of `nvrtc.h`.
        let api = unsafe { Api::find(library) }?;
        let (mut major, mut minor, mut count) = (0, 0, 0);
        // SAFETY: both pointers are to live integers.
        api.check(unsafe { api.nvrtcVersion(&mut major, &mut minor) })?;
        if major < toolkit::OLDEST {
            return Err(format!("version {major}.{minor} is too old"));
        }
        // SAFETY: `count` is valid for writes.
        api.check(unsafe { api.nvrtcGetNumSupportedArchs(&mut count) })?;
        let mut architectures = vec![0; count as usize];
        // SAFETY: the vector holds as many as it has just counted.
        api.check(unsafe { api.nvrtcGetSupportedArchs(architectures.as_mut_ptr()) })?;
        Ok(Self { api, version: (major, minor), architectures })
    }

    /// The compiler for a GPU. For one that NVRTC does not know, it makes the PTX of the newest
    /// architecture before it, and the driver does the rest.
    pub fn compiler(&self, architecture: i32) -> Result<Compiler, String> {
        let known = self.architectures.iter().copied().filter(|&known| known <= architecture).max();
        let (major, minor) = self.version;
        let known = known.ok_or_else(|| {
            format!("version {major}.{minor} no longer supports sm_{architecture}")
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
        let loses_negations = architecture >= negation::FIRST_ARCHITECTURE;
        Ok(Compiler { api: self.api, version: self.version, options, makes_cubin, loses_negations })
    }
}

/// NVRTC, set up for one architecture.
#[derive(Clone)]
pub struct Compiler {
    api: Api,
    version: (i32, i32),
    options: Vec<CString>,
    makes_cubin: bool,
    loses_negations: bool,
}

impl Compiler {
    /// The first copy of NVRTC that makes machine code for a GPU and its driver's version of CUDA,
    /// else the first whose PTX the driver can assemble. The error says what to install.
    pub fn find(driver: (i32, i32), architecture: i32) -> Result<Self, String> {
        let newest = toolkit::newest_for(driver.0, architecture);
        let (mut fallback, mut refused) = (None, Vec::new());
        for (path, library) in NVRTC.copies(newest) {
            let compiler = Nvrtc::open(library).and_then(|nvrtc| nvrtc.compiler(architecture));
            match compiler.and_then(|compiler| compiler.suited_to(driver)) {
                Ok(compiler) if compiler.makes_cubin => return Ok(compiler),
                Ok(compiler) => _ = fallback.get_or_insert(compiler),
                Err(why) => refused.push((path, why)),
            }
        }
        let advice =
            || format!("NVRTC compiles its kernels, and {}", NVRTC.advice(newest, &refused));
        fallback.ok_or_else(advice)
    }

    /// A driver loads the machine code of its whole major version, but no PTX newer than itself.
    fn suited_to(self, driver: (i32, i32)) -> Result<Self, String> {
        let (major, minor) = self.version;
        if major > driver.0 || !self.makes_cubin && self.version > driver {
            let driver = format!("a driver for CUDA {}.{}", driver.0, driver.1);
            return Err(format!("version {major}.{minor} is too new for {driver}"));
        }
        Ok(self)
    }

    /// NVRTC's major and minor version.
    pub fn version(&self) -> (i32, i32) {
        self.version
    }

    /// An image that the driver can load, or the compiler's log.
    pub fn compile(&self, source: &str) -> Result<Vec<u8>, String> {
        if !self.makes_cubin {
            return self.run(source, None)?.ptx();
        }
        match self.optimised(source)? {
            Some(image) => Ok(image),
            None => self.run(source, Some(c"--ptxas-options=-O0"))?.cubin(),
        }
    }

    /// Whether the driver's assembler, which is the same as NVRTC's, can be trusted to optimise an
    /// image from [`compile`](Self::compile).
    pub fn driver_may_optimise(&self, image: &[u8]) -> bool {
        self.makes_cubin || !self.may_lose_negation(image)
    }

    fn may_lose_negation(&self, ptx: &[u8]) -> bool {
        self.loses_negations && negation::may_be_lost(&String::from_utf8_lossy(ptx))
    }

    /// An optimised image, or `None` if the assembler cannot be trusted to optimise this code.
    pub fn optimised(&self, source: &str) -> Result<Option<Vec<u8>>, String> {
        let unit = self.run(source, None)?;
        if self.may_lose_negation(&unit.ptx()?) {
            return Ok(None);
        }
        if self.makes_cubin { unit.cubin() } else { unit.ptx() }.map(Some)
    }

    fn run(&self, source: &str, option: Option<&CStr>) -> Result<Unit<'_>, String> {
        let unit = Unit::new(&self.api, source)?;
        let options = self.options.iter().map(CString::as_c_str).chain(option);
        let options: Vec<_> = options.map(CStr::as_ptr).collect();
        // SAFETY: the program is live, and the options are so many C strings.
        let compiled = unsafe {
            self.api.nvrtcCompileProgram(unit.raw, options.len() as i32, options.as_ptr())
        };
        let Err(why) = self.api.check(compiled) else { return Ok(unit) };
        // SAFETY: the functions give the size and the contents of one output.
        let log = unsafe { unit.output(Api::nvrtcGetProgramLogSize, Api::nvrtcGetProgramLog) }?;
        Err(format!("{why}\n{}", String::from_utf8_lossy(&log).trim_end_matches('\0')))
    }
}

/// One compilation.
struct Unit<'a> {
    api: &'a Api,
    raw: Program,
}

impl<'a> Unit<'a> {
    fn new(api: &'a Api, source: &str) -> Result<Self, String> {
        let source = CString::new(source).map_err(|error| error.to_string())?;
        let (mut raw, name) = (null_mut(), c"kernel.cu".as_ptr());
        // SAFETY: both strings are C strings, which it copies, and there are no headers.
        api.check(unsafe {
            api.nvrtcCreateProgram(&mut raw, source.as_ptr(), name, 0, null(), null())
        })?;
        Ok(Self { api, raw })
    }

    fn cubin(&self) -> Result<Vec<u8>, String> {
        // SAFETY: the functions give the size and the contents of one output.
        unsafe { self.output(Api::nvrtcGetCUBINSize, Api::nvrtcGetCUBIN) }
    }

    fn ptx(&self) -> Result<Vec<u8>, String> {
        // SAFETY: the functions give the size and the contents of one output.
        unsafe { self.output(Api::nvrtcGetPTXSize, Api::nvrtcGetPTX) }
    }

    /// # Safety
    /// `get` writes no more bytes than `size` counts.
    unsafe fn output(
        &self,
        size: unsafe fn(&Api, Program, *mut usize) -> Code,
        get: unsafe fn(&Api, Program, *mut c_char) -> Code,
    ) -> Result<Vec<u8>, String> {
        let mut len = 0;
        // SAFETY: the program is live, and `len` is valid for writes.
        self.api.check(unsafe { size(self.api, self.raw, &mut len) })?;
        let mut bytes = vec![0u8; len];
        // SAFETY: the caller's promise.
        self.api.check(unsafe { get(self.api, self.raw, bytes.as_mut_ptr().cast()) })?;
        Ok(bytes)
    }
}

impl Drop for Unit<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is live, and is not used again.
        unsafe { self.api.nvrtcDestroyProgram(&mut self.raw) };
    }
}

impl Api {
    fn check(&self, code: Code) -> Result<(), String> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: it gives a static C string for any code.
        Err(unsafe { CStr::from_ptr(self.nvrtcGetErrorString(code)) }.to_string_lossy().into())
    }
}
