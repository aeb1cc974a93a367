//! Function names: the symbol that covers an address, as its author wrote it.

use std::fmt::{self, Write};

use iortop_profile::Name;
use object::NativeEndian;
use object::elf::{self, Sym64};

use crate::worker::TimeoutRunner;

const LONGEST_SYMBOL: usize = 4096;
pub(super) const LONGEST_NAME: usize = 512;
/// What compilers append to the copies and parts that they make of a function.
const CLONE_MARKS: [&str; 6] = [".cold", ".constprop", ".isra", ".llvm", ".lto_priv", ".part"];

#[derive(Debug, Default)]
pub(super) struct Symbols {
    /// In order of address.
    functions: Vec<Function>,
    strings: Vec<u8>,
}

#[derive(Debug)]
struct Function {
    start: u64,
    size: u32,
    name: u32,
}

impl Symbols {
    pub fn new(table: &[Sym64<NativeEndian>], strings: Vec<u8>) -> Self {
        let endian = NativeEndian {};
        let mut functions: Vec<Function> = (table.iter())
            .filter(|it| it.st_type() == elf::STT_FUNC && it.st_shndx.get(endian) != elf::SHN_UNDEF)
            .filter_map(|it| {
                let size = it.st_size.get(endian).try_into().ok().filter(|&size| size > 0)?;
                Some(Function {
                    start: it.st_value.get(endian),
                    size,
                    name: it.st_name.get(endian),
                })
            })
            .collect();
        // Of aliases such as `__libc_write`, `__write` and `write`, the plainest is kept.
        let oddness = |function: &Function| {
            let name = string_at(&strings, function.name);
            (name.is_empty(), name.starts_with(b"_"), name.len())
        };
        functions.sort_by(|a, b| a.start.cmp(&b.start).then_with(|| oddness(a).cmp(&oddness(b))));
        functions.dedup_by_key(|function| function.start);
        functions.shrink_to_fit();
        Self { functions, strings }
    }

    pub fn bytes(&self) -> usize {
        self.strings.len() + size_of_val(self.functions.as_slice())
    }

    /// Sizes are heeded: in a stripped library, the nearest symbol below is another function.
    pub fn covering(&self, address: u64) -> Option<&[u8]> {
        let before = self.functions.partition_point(|function| function.start <= address);
        let function = self.functions[..before].last()?;
        let name = string_at(&self.strings, function.name);
        (address - function.start < function.size.into() && !name.is_empty()).then_some(name)
    }
}

/// Without the `@GLIBC_2.2.5` of a versioned symbol.
fn string_at(strings: &[u8], offset: u32) -> &[u8] {
    let rest = strings.get(offset as usize..).unwrap_or_default();
    let length = rest.iter().take(LONGEST_SYMBOL).take_while(|&&b| b != 0 && b != b'@').count();
    &rest[..length]
}

/// Rust and C++ names are demangled, without hashes and parameters.
pub(super) fn readable(symbol: &[u8], runner: &TimeoutRunner) -> Name {
    let Ok(symbol) = str::from_utf8(symbol).map(without_clone_marks) else {
        return symbol[..symbol.len().min(LONGEST_NAME)].into();
    };
    let demangled = rust(symbol).or_else(|| {
        let symbol = symbol.starts_with("_Z").then(|| symbol.to_owned())?;
        // The C++ grammar needs backtracking, which a made-up symbol can keep going for very long.
        runner.run(move || cpp(&symbol))?
    });
    let name = demangled.as_deref().unwrap_or(symbol);
    name[..name.floor_char_boundary(LONGEST_NAME)].into()
}

fn without_clone_marks(symbol: &str) -> &str {
    let ends = CLONE_MARKS.iter().filter_map(|mark| {
        let (function, rest) = symbol.split_once(mark)?;
        let numbered = matches!(rest.as_bytes(), [b'.', b'0'..=b'9', ..]);
        (numbered || (rest.is_empty() && *mark == ".cold")).then_some(function.len())
    });
    &symbol[..ends.min().unwrap_or(symbol.len())]
}

fn rust(symbol: &str) -> Option<String> {
    // The demangler also takes symbols with no leading `_`, which would catch plain C names.
    let demangled =
        rustc_demangle::try_demangle(symbol).ok().filter(|_| symbol.starts_with('_'))?;
    Capped::collect(|out| write!(out, "{demangled:#}"))
}

fn cpp(symbol: &str) -> Option<String> {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let parsed = cpp_demangle::Symbol::new(symbol).ok()?;
    Capped::collect(|out| parsed.structured_demangle(out, &options))
}

/// Stops a writer once the name is long enough, as a short symbol can expand exponentially.
struct Capped(String);

impl Capped {
    fn collect(write: impl FnOnce(&mut Self) -> fmt::Result) -> Option<String> {
        let mut out = Self(String::new());
        (write(&mut out).is_ok() || out.0.len() >= LONGEST_NAME).then_some(out.0)
    }
}

impl Write for Capped {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() >= LONGEST_NAME {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(symbol: &str) -> String {
        readable(symbol.as_bytes(), &TimeoutRunner::default()).to_string()
    }

    #[test]
    fn names_read_as_in_the_source() {
        for (symbol, expected) in [
            ("_ZN5store3Log6appendEPKcm", "store::Log::append"),
            ("_ZN5store5flushIiEEvT_.isra.0.cold", "store::flush<int>"),
            ("_ZN5store3log6append17h0123456789abcdefE.llvm.77", "store::log::append"),
            ("_RNvNtCs1234_5store3log6append", "store::log::append"),
            ("sync_journal.constprop.0", "sync_journal"),
            ("mime.partReader.Read", "mime.partReader.Read"),
            ("_Zbroken", "_Zbroken"),
        ] {
            assert_eq!(name(symbol), expected);
        }
    }

    #[test]
    fn a_name_that_doubles_at_every_level_is_cut() {
        let levels: String = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"
            .chars()
            .skip(1)
            .map(|level| format!("S0_IS{level}_S{level}_E"))
            .collect();
        let name = name(&format!("_Z1fI1PIiiE{levels}Evv"));
        assert!(name.starts_with("f<P<int, int>, P<P<int, int>, P<int, int> >"), "{name}");
        assert_eq!(name.len(), LONGEST_NAME);
    }
}
