//! The architectures that iortop is built for, and building for another than this machine's.

use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;

use crate::{install, shell};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Arch {
    Amd64,
    Arm64,
}

impl Default for Arch {
    /// This machine's.
    fn default() -> Self {
        if cfg!(target_arch = "aarch64") { Self::Arm64 } else { Self::Amd64 }
    }
}

impl Arch {
    pub fn is_native(self) -> bool {
        self == Self::default()
    }

    pub fn debian(self) -> &'static str {
        match self {
            Self::Amd64 => "amd64",
            Self::Arm64 => "arm64",
        }
    }

    /// As the kernel, compilers and QEMU call it.
    pub fn machine(self) -> &'static str {
        match self {
            Self::Amd64 => "x86_64",
            Self::Arm64 => "aarch64",
        }
    }

    /// Rust's name for it with the C library `gnu` or `musl`.
    pub fn triple(self, libc: &str) -> String {
        format!("{}-unknown-linux-{libc}", self.machine())
    }

    /// `cargo build` for it, after installing the standard library and Debian's C compiler.
    pub fn cargo_build(self, libc: &str) -> Result<Command> {
        let (triple, compiler) = (self.triple(libc), format!("{}-linux-gnu-gcc", self.machine()));
        install::rustup_target(&triple)?;
        if !self.is_native() {
            let gcc = format!("gcc-{}-linux-gnu", self.machine().replace('_', "-"));
            install::debian(&[&gcc, &format!("libc6-dev-{}-cross", self.debian())])?;
        }
        let mut cargo = shell::cargo();
        cargo.args(["build", "--locked", "--target", &triple]);
        cargo.args(["--config", &format!("target.{triple}.linker = '{compiler}'")]);
        let suffix = triple.replace('-', "_");
        cargo.env(format!("CC_{suffix}"), compiler);
        // The one C library, zstd, calls only malloc and the mem functions, so glibc's headers do
        // for musl too, as long as they do not swap those for glibc's checked variants.
        cargo.env(format!("CFLAGS_{suffix}"), "-U_FORTIFY_SOURCE");
        Ok(cargo)
    }
}
