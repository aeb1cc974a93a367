//! Finds the members of kernel structs in BTF, whose format is the kernel's `bpf/btf.rst`.
//!
//! `aya` keeps members private, and `btfparse` takes 150 ms to build every type of a kernel. This
//! only records where each one starts.

use foldhash::HashMap;

const HEADER_WORDS: usize = 3;
const STRUCT: u32 = 4;
const UNION: u32 = 5;
const TYPEDEF: u32 = 8;
const FUNCTION: u32 = 12;
/// `volatile`, `const`, `restrict` and a type tag.
const QUALIFIERS: [u32; 4] = [9, 10, 11, 18];

/// The types of a kernel of this machine's byte order.
pub(crate) struct KernelTypes<'a> {
    /// For a module, those of the kernel. Its ids, words and strings are numbered on from there.
    base: Option<&'a Self>,
    types: &'a [[u8; 4]],
    strings: &'a [u8],
    /// For each type id, the word at which it starts. Id 0 is `void`.
    starts: Vec<usize>,
    /// The ids of the structs, and of the types of the tracepoints, by their names.
    structs: HashMap<&'a [u8], u32>,
    tracepoints: HashMap<&'a [u8], u32>,
}

impl<'a> KernelTypes<'a> {
    /// `None` if it is damaged, or has a kind of type whose length is not known.
    pub fn parse(btf: &'a [u8]) -> Option<Self> {
        Self::parse_on(None, btf)
    }

    /// The types of one of this kernel's modules. Only its own structs can be looked up there.
    pub fn module(&'a self, btf: &'a [u8]) -> Option<Self> {
        Self::parse_on(Some(self), btf)
    }

    fn parse_on(base: Option<&'a Self>, btf: &'a [u8]) -> Option<Self> {
        let header = |word: usize| Some(u32::from_ne_bytes(*btf.as_chunks().0.get(word)?) as usize);
        let section = |word| btf.get(header(1)? + header(word)?..)?.get(..header(word + 1)?);
        if !btf.starts_with(&0xeb9f_u16.to_ne_bytes()) {
            return None;
        }
        let mut this = Self {
            base,
            types: section(2)?.as_chunks().0,
            strings: section(4)?,
            starts: base.map_or(vec![usize::MAX], |base| base.starts.clone()),
            structs: HashMap::default(),
            tracepoints: HashMap::default(),
        };
        let first = base.map_or(0, |base| base.types.len());
        let mut start = first;
        while start < first + this.types.len() {
            let (kind, count) = this.kind(start)?;
            let id = this.starts.len() as u32;
            this.starts.push(start);
            if kind == STRUCT {
                this.structs.entry(this.string(start)?).or_insert(id);
            } else if kind == TYPEDEF
                && let Some(name) = this.string(start)?.strip_prefix(b"btf_trace_")
            {
                this.tracepoints.insert(name, id);
            }
            start += HEADER_WORDS
                + match kind {
                    2 | 7..=12 | 16 | 18 => 0,
                    1 | 14 | 17 => 1,
                    3 => 3,
                    6 | 13 => 2 * count,
                    STRUCT | UNION | 15 | 19 => 3 * count,
                    _ => return None,
                };
        }
        Some(this)
    }

    /// The offset of `struct.member.member`, or the size of `struct`; of the first that exists, where
    /// there are several with `|` between them. With `:bit` after it, the offset is in bits.
    pub fn offset(&self, paths: &str) -> Option<u32> {
        paths.split('|').find_map(|path| {
            let (path, unit) = path.strip_suffix(":bit").map_or((path, 8), |path| (path, 1));
            let mut names = path.split('.').map(str::as_bytes).peekable();
            let outer = self.starts[*self.structs.get(names.next()?)? as usize];
            if names.peek().is_none() {
                return self.word(outer + 2);
            }
            let step = |(bits, outer), name| {
                self.member(outer, name).map(|(inner_bits, inner)| (bits + inner_bits, inner))
            };
            names.try_fold((0, outer), step).map(|(bits, _)| bits / unit)
        })
    }

    /// The id of a tracepoint's type.
    pub fn tracepoint(&self, name: &str) -> Option<u32> {
        self.tracepoints.get(name.as_bytes()).copied()
    }

    /// Whether anything has this name: a variable, say, or a value of an enum.
    pub fn has_name(&self, name: &str) -> bool {
        memchr::memmem::find(self.strings, format!("\0{name}\0").as_bytes()).is_some()
    }

    pub fn struct_id(&self, name: &str) -> Option<u32> {
        self.structs.get(name.as_bytes()).copied()
    }

    pub fn function(&self, name: &str) -> Option<u32> {
        let name = [name.as_bytes(), b"\0"].concat();
        let is_it = |&start: &usize| {
            let text = || self.strings.get(self.word(start)? as usize..);
            self.kind(start).is_some_and(|(own, _)| own == FUNCTION)
                && text().is_some_and(|text| text.starts_with(&name))
        };
        self.starts[1..].iter().position(is_it).map(|index| index as u32 + 1)
    }

    /// A member's offset in bits, and where its type starts. It may be in a nameless member.
    fn member(&self, outer: usize, name: &[u8]) -> Option<(u32, usize)> {
        let (STRUCT | UNION, count) = self.kind(outer)? else { return None };
        let has_bit_fields = self.word(outer + 1)? >> 31 == 1;
        (0..count).map(|i| outer + HEADER_WORDS + 3 * i).find_map(|member| {
            let bits = self.word(member + 2)? & if has_bit_fields { 0xff_ffff } else { u32::MAX };
            let inner = self.unqualified(self.word(member + 1)?)?;
            match self.string(member)? {
                b"" => self.member(inner, name).map(|(more, found)| (bits + more, found)),
                own => (own == name).then_some((bits, inner)),
            }
        })
    }

    fn unqualified(&self, id: u32) -> Option<usize> {
        let start = *self.starts.get(id as usize).filter(|_| id != 0)?;
        let (kind, _) = self.kind(start)?;
        if kind == TYPEDEF || QUALIFIERS.contains(&kind) {
            return self.unqualified(self.word(start + 2)?);
        }
        Some(start)
    }

    fn word(&self, at: usize) -> Option<u32> {
        let base = self.base.map_or(&[][..], |base| base.types);
        base.get(at).or_else(|| self.types.get(at - base.len())).copied().map(u32::from_ne_bytes)
    }

    /// A type's kind and its number of members.
    fn kind(&self, start: usize) -> Option<(u32, usize)> {
        self.word(start + 1).map(|info| (info >> 24 & 0x7f, info as usize & 0xff_ffff))
    }

    /// The string whose offset is the word at `at`.
    fn string(&self, at: usize) -> Option<&'a [u8]> {
        let (base, offset) =
            (self.base.map_or(&[][..], |base| base.strings), self.word(at)? as usize);
        let rest = offset
            .checked_sub(base.len())
            .map_or(base.get(offset..), |own| self.strings.get(own..));
        rest?.split(|byte| *byte == 0).next()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `struct outer { int a; union { int b; const struct inner { int a, b; } c; }; }`
    fn sample() -> Vec<u8> {
        let strings = b"\0int\0inner\0outer\0a\0b\0c\0";
        let (int, inner, outer, a, b, c) = (1, 5, 11, 17, 19, 21);
        let types: &[&[u32]] = &[
            &[int, 1 << 24, 4, 32],
            &[inner, STRUCT << 24 | 2, 8, a, 1, 0, b, 1, 32],
            &[0, 10 << 24, 2],
            &[0, UNION << 24 | 2, 8, b, 1, 0, c, 3, 0],
            &[outer, STRUCT << 24 | 2, 12, a, 1, 0, 0, 4, 32],
        ];
        let types = types.concat();
        let size = 4 * types.len() as u32;
        let header = [0x1_eb9f, 24, 0, size, size, strings.len() as u32];
        let words = header.iter().chain(&types).flat_map(|word| word.to_le_bytes());
        words.chain(*strings).collect()
    }

    #[test]
    fn members_are_found_through_unions_and_qualifiers() {
        let btf = sample();
        let types = KernelTypes::parse(&btf).unwrap();
        assert_eq!(types.offset("outer"), Some(12));
        assert_eq!(types.offset("outer.b"), Some(4));
        assert_eq!(types.offset("outer.c.b"), Some(8));
        assert_eq!(types.offset("outer.c.b:bit"), Some(64));
        assert_eq!(types.offset("outer.gone|inner.b"), Some(4));
        assert_eq!(types.offset("outer.a.b"), None);
    }

    #[test]
    fn a_module_refers_to_the_types_and_names_of_its_kernel() {
        // `struct own { int a; struct inner c; }`, whose name follows the kernel's 23 bytes of them.
        let types = [23, STRUCT << 24 | 2, 12, 17, 1, 0, 21, 2, 32];
        let words = [0x1_eb9f, 24, 0, 36, 36, 4].into_iter().chain(types);
        let (kernel, module) = (sample(), words.flat_map(u32::to_le_bytes).chain(*b"own\0"));
        let (kernel, module) = (KernelTypes::parse(&kernel).unwrap(), Vec::from_iter(module));
        assert_eq!(kernel.module(&module).unwrap().offset("own.c.b"), Some(8));
    }

    #[test]
    fn cut_data_is_refused() {
        let btf = sample();
        assert!((0..btf.len()).all(|len| KernelTypes::parse(&btf[..len]).is_none()));
    }
}
