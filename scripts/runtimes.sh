# shellcheck shell=bash disable=SC2034
# Fetches the runtimes and tools that the checks need, on Debian 12. Source it in the repository's
# root. Each `need_` function does nothing if its part is there already.

RUNTIMES=$PWD/.runtimes
# Values for OCL_ICD_VENDORS. Each shows one runtime, because two PoCLs cannot share a process.
INTEL_ICD=$RUNTIMES/intel/lib/libintelocl.so
POCL_ICD=$RUNTIMES/pocl/lib/x86_64-linux-gnu/libpocl.so.2
POCL7_ICD=$RUNTIMES/pocl7/etc/OpenCL/vendors
LAVAPIPE=$RUNTIMES/lavapipe

# Installs those of the Debian packages that are missing, through sudo if not run as root.
need_packages() {
    local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            echo "as root, run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        as_root=(sudo "${as_root[@]}")
    fi
    # Checks that run side by side take turns.
    flock /etc/apt "${as_root[@]}" apt-get update -qq
    flock /etc/apt "${as_root[@]}" apt-get install -qq --no-install-recommends "${missing[@]}"
}

# A Python environment of our own, for pip and the linters.
need_venv() {
    "$RUNTIMES/venv/bin/python" -m pip --version &>/dev/null && return
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3-venv
    python3 -m venv --clear "$RUNTIMES/venv"
}

pip_install() {
    need_venv
    "$RUNTIMES/venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile "$@"
}

# fetch_wheels FOLDER OPTION ARGUMENT...: the folder appears only once it is whole.
fetch_wheels() {
    local folder=$RUNTIMES/$1
    [[ -d $folder ]] && return
    echo "fetching $1"
    rm -rf "$folder.part"
    pip_install "$2" "$folder.part" "${@:3}"
    mv "$folder.part" "$folder"
}

need_linters() {
    pip_install ruff==0.17.8 mypy==2.5.0
}

need_numpy() {
    pip_install numpy==2.4.6
}

need_python_tests() {
    pip_install pytest==9.2.0 array-api-strict==2.6.1 scipy==1.17.1 scikit-learn==1.9.1
}

# The mpi crate makes its bindings with libclang.
need_mpi() {
    need_packages libopenmpi-dev openmpi-bin libclang1-15 libclang-common-15-dev
}

need_spirv_val() {
    command -v spirv-val >/dev/null || need_packages spirv-tools
}

need_nvrtc() {
    fetch_wheels nvrtc --target --no-deps nvidia-cuda-nvrtc==13.5.79
    export LD_LIBRARY_PATH=$RUNTIMES/nvrtc/nvidia/cu13/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

# The second package is a dependency that the first does not declare. --target would drop their
# libraries.
need_intel() {
    need_packages ocl-icd-libopencl1
    fetch_wheels intel --prefix intel-opencl-rt==2026.2.1 intel-cmplr-lib-rt==2026.2.1
}

# PoCL spends much of each build parsing opencl-c.h, which it finds beside its library. This copy's
# header leaves out the built-ins for vectors, images and conversions, which we do not call. A kernel
# that did would not build.
need_pocl() {
    local copy=$RUNTIMES/pocl libraries=lib/x86_64-linux-gnu header=share/pocl/include/opencl-c.h
    local vector='(char|short|int|long|half|float|double)(2|3|4|8|16)\b'
    need_packages ocl-icd-libopencl1 pocl-opencl-icd
    [[ -e $POCL_ICD ]] && return
    rm -rf "$copy"
    mkdir -p "$copy/$libraries" "$copy/share"
    cp -rs /usr/share/pocl "$copy/share"
    sed -i -E "/__ovld.*($vector|image|convert_).*;\$/d" "$copy/$header"
    ln -s "/usr/$libraries/"{pocl,libpocl.so.2} "$copy/$libraries"
}

# fetch_conda FOLDER PACKAGE=VERSION...: a conda environment holds its own path, so it cannot be made
# elsewhere and moved.
fetch_conda() {
    local folder=$RUNTIMES/$1
    compgen -G "$folder/conda-meta/${2/=/-}-*.json" >/dev/null && return
    if ! command -v micromamba >/dev/null; then
        echo "$2 comes from conda-forge: install micromamba first" >&2
        return 1
    fi
    rm -rf "$folder"
    micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "${@:2}"
}

need_pocl7() {
    need_packages ocl-icd-libopencl1
    fetch_conda pocl7 pocl=7.1
}

# Debian's lavapipe is too old. `loader` has the two libraries that are looked up by name, so that
# the environment's others stay off the library path.
need_lavapipe() {
    fetch_conda lavapipe mesa-lavapipe=26.2.3 vulkan-validation-layers libvulkan-loader
    mkdir -p "$LAVAPIPE/loader"
    ln -sf ../lib/libvulkan.so.1 ../lib/libVkLayer_khronos_validation.so "$LAVAPIPE/loader"
}

# It is 3 GB, and its libraries lie in the environment's own `lib`.
need_dpnp() {
    need_venv
    [[ -d $RUNTIMES/dpnp ]] || python3 -m venv "$RUNTIMES/dpnp"
    "$RUNTIMES/dpnp/bin/python" -m pip install --quiet --disable-pip-version-check \
        dpnp==0.20.0 dpctl==0.22.1 intel-opencl-rt pytest==9.2.0
}

need_pytorch() {
    fetch_conda pytorch pytorch-cpu=2.13.0 numpy pytest
}

# The oldest Rust that the crates build with, with the libraries of other targets.
need_oldest_rust() {
    local version
    version=$(sed -n 's/^rust-version = "\(.*\)"/\1.0/p' Cargo.toml)
    need_packages qemu-user gcc-aarch64-linux-gnu libc6-dev-arm64-cross
    fetch_conda rust "rust=$version" --no-deps \
        rust-std-{{x86_64,aarch64}-unknown-linux-gnu,x86_64-pc-windows-msvc,x86_64-apple-darwin}="$version"
}
