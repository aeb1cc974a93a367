//! `cargo xtask probe`: builds the eBPF programs into the objects that are committed, so that nobody
//! else needs the toolchain.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use sha2::{Digest, Sha256};

use crate::install::{self, Tool};
use crate::shell::{self, Run};

/// The compiler's LLVM and the linker's must agree, and another compiler gives other instructions.
const RUST: &str = "1.95.0";
const LINKER: Tool = Tool { name: "bpf-linker", version: "0.13.0" };
pub const LLVM: &[&str] = &["llvm-22-dev", "libpolly-22-dev"];
const LLVM_BIN: &str = "/usr/lib/llvm-22/bin";
const TARGET: &str = "bpfel-unknown-none";

/// Each program of `ebpf/`, and where its object is kept.
const OBJECTS: [(&str, &str); 2] =
    [("probe", "crates/iortop-capture/probe.bpf.o"), ("floor", "crates/xtask/floor.bpf.o")];
const SOURCES: [&str; 4] =
    ["ebpf/Cargo.toml", "ebpf/Cargo.lock", "ebpf/src", "crates/iortop-abi/src"];
const DIGEST: &str = "ebpf/sources.sha256";

pub fn run() -> Result<()> {
    for (built, (_, kept)) in build()?.iter().zip(OBJECTS) {
        fs::write(shell::root().join(kept), built)
            .with_context(|| format!("cannot write {kept}"))?;
    }
    Ok(fs::write(shell::root().join(DIGEST), digest()?)?)
}

/// Fails unless the committed objects are what the sources give.
pub fn check() -> Result<()> {
    for (built, (_, kept)) in build()?.iter().zip(OBJECTS) {
        let committed = fs::read(shell::root().join(kept))?;
        ensure!(
            instructions(built)? == instructions(&committed)?,
            "{kept} is not what its sources give\n  try: cargo xtask probe"
        );
    }
    Ok(())
}

pub fn lint() -> Result<()> {
    install_compiler()?;
    shell::say("linting the probe");
    cargo().args(["fmt", "--check"]).run()?;
    for_bpf(cargo().arg("clippy")).args(["--", "--deny", "warnings"]).run()
}

fn build() -> Result<Vec<Vec<u8>>> {
    install_compiler()?;
    install::debian(LLVM)?;
    let path =
        std::env::join_paths([PathBuf::from(LLVM_BIN)].into_iter().chain(shell::search_path()))?;
    LINKER.build(|install| {
        install.args(["--no-default-features", "--features", "llvm-22"]).env("PATH", path);
    })?;
    shell::say("building the probe");
    for_bpf(cargo().arg("build")).run()?;

    let built = shell::target().join("ebpf").join(TARGET).join("release");
    OBJECTS.iter().map(|(name, _)| stripped(&built.join(name))).collect()
}

/// Drops DWARF, and the line numbers in BTF, which would take iortop longer to read than the code.
fn stripped(built: &Path) -> Result<Vec<u8>> {
    let (object, section) = (built.with_extension("o"), built.with_extension("btf.ext"));
    let whole = fs::read(built)?;
    let whole = object::File::parse(&*whole)?;
    let mut info = whole.section_by_name(".BTF.ext").context("it has no BTF")?.data()?.to_vec();
    // The header has its own length, then the place and length of the functions, the lines and the rest.
    let word = |index: usize| u32::from_le_bytes(info.as_chunks().0[index]) as usize;
    info.truncate(word(1) + word(2) + word(3));
    info[4 * 4..8 * 4].fill(0);
    fs::write(&section, info)?;
    shell::command(Path::new(LLVM_BIN).join("llvm-objcopy"))
        .args(["--strip-debug", "--remove-section=.rel.BTF.ext"])
        .arg(format!("--update-section=.BTF.ext={}", section.display()))
        .args([built, &object])
        .run()?;
    Ok(fs::read(object)?)
}

fn install_compiler() -> Result<()> {
    let toolchain = || {
        let mut rustup = shell::command("rustup");
        rustup.args(["component", "list", "--installed", "--toolchain", RUST]);
        rustup
    };
    let installed = toolchain().output().context("building the probe needs rustup")?;
    let components = String::from_utf8_lossy(&installed.stdout);
    if ["rust-src", "clippy", "rustfmt"].iter().all(|name| components.contains(name)) {
        return Ok(());
    }
    shell::say(format!("installing Rust {RUST} with rust-src, clippy and rustfmt, for the probe"));
    let mut rustup = shell::command("rustup");
    if installed.status.success() {
        rustup.args(["component", "add", "--toolchain", RUST, "rust-src", "clippy", "rustfmt"]);
    } else {
        rustup.args(["toolchain", "install", RUST, "--profile", "minimal", "--no-self-update"]);
        rustup.args(["--component", "rust-src,clippy,rustfmt"]);
    }
    rustup.run()
}

fn cargo() -> Command {
    let mut cargo = shell::command("rustup");
    cargo.args(["run", RUST, "cargo"]).current_dir(shell::root().join("ebpf"));
    cargo
}

/// The BPF target has no prebuilt `core`, and building it is an unstable feature of cargo.
fn for_bpf(cargo: &mut Command) -> &mut Command {
    // BTF holds the names of source files, which should say nothing of the machine that built it.
    let home = std::env::home_dir().unwrap_or_default();
    let place = |variable, default| {
        std::env::var_os(variable).map_or_else(|| home.join(default), PathBuf::from)
    };
    let registries = fs::read_dir(place("CARGO_HOME", ".cargo").join("registry/src"))
        .into_iter()
        .flatten()
        .flatten();
    let places =
        [(shell::root().to_owned(), "iortop"), (place("RUSTUP_HOME", ".rustup"), "rustup")];
    let remaps = places.into_iter().chain(registries.map(|registry| (registry.path(), "crates")));
    // With copies "in order", LLVM clears memory by calling a loop over single bytes.
    let flags =
        ["-Ctarget-cpu=v3", "-Clink-arg=--btf", "-Clink-arg=--disable-expand-memcpy-in-order"];
    let mut flags = Vec::from(flags.map(String::from));
    // A reference to a map's value is not exclusive: other CPUs have it too.
    flags.push("-Zmutable-noalias=no".into());
    flags.extend(remaps.map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display())));
    cargo
        .args([
            "--locked",
            "--quiet",
            "--release",
            "--target",
            TARGET,
            "-Zbuild-std=core",
            "--target-dir",
        ])
        .arg(shell::target().join("ebpf"))
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
}

/// The code of an object, function by function. Symbol names and their order depend on where it was
/// built, and so do the distances of calls.
fn instructions(elf: &[u8]) -> Result<Vec<Vec<u8>>> {
    const CALL_WITHIN: [u8; 2] = [0x85, 0x10];
    const LOAD_ADDRESS: u8 = 0x18;

    let file = object::File::parse(elf)?;
    let mut functions = Vec::new();
    for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
        let section =
            file.section_by_index(symbol.section_index().context("a function has no section")?)?;
        let start = symbol.address();
        let mut code =
            section.data_range(start, symbol.size())?.context("a function has no code")?.to_vec();
        let relocated: Vec<u64> = section.relocations().map(|(offset, _)| offset).collect();
        for (at, instruction) in (start..).step_by(8).zip(code.as_chunks_mut::<8>().0) {
            if instruction.starts_with(&CALL_WITHIN)
                || instruction[0] == LOAD_ADDRESS && relocated.contains(&at)
            {
                instruction[4..].fill(0);
            }
        }
        functions.push(code);
    }
    functions.sort();
    Ok(functions)
}

/// A hash of all that goes into the objects.
fn digest() -> Result<String> {
    let mut hash = Sha256::new();
    let mut pending: Vec<PathBuf> = SOURCES.iter().map(PathBuf::from).collect();
    while let Some(source) = pending.pop() {
        let whole = shell::root().join(&source);
        if whole.is_dir() {
            for entry in fs::read_dir(whole)? {
                pending.push(source.join(entry?.file_name()));
            }
            pending.sort();
        } else {
            hash.update(source.as_os_str().as_encoded_bytes());
            hash.update(fs::read(whole)?);
        }
    }
    Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).chain(["\n".into()]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_committed_probe_was_built_from_these_sources() {
        let committed = fs::read_to_string(shell::root().join(DIGEST)).unwrap();
        assert_eq!(digest().unwrap(), committed, "the probe is stale: run `cargo xtask probe`");
    }
}
