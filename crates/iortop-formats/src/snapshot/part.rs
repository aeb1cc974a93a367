//! The parts that a record of version 2 is made of. Each is a block of a table, stored by column.

use std::io::{self, BufRead, Read, Write};
use std::mem::{replace, take};

use super::cell::{Cell, Decoder, put};
use super::loader::{Load, Loader};
use super::word::Word;
use crate::error::ReadError;
use crate::limits;
use crate::stream::Input;

type Result<T> = std::result::Result<T, ReadError>;

/// The tag of the empty part that ends a record.
pub(super) const LAST: &str = "";

/// What a table holds many of.
pub(super) trait Item: Default {
    /// Shows `each` the same cells in the same order, whatever their values. Writing takes the
    /// values from them and reading puts them there, so this is all that either knows of the item.
    fn columns(&mut self, each: &mut impl Columns);
}

/// What is done with the cells of an item.
pub(super) trait Columns {
    fn column(&mut self, name: &'static str, cell: &mut impl Cell);

    /// For indexes that are mostly close to the one before. Their steps are stored, which repeat.
    fn steps(&mut self, name: &'static str, index: &mut u32) {
        self.column(name, index);
    }
}

impl Columns for Vec<&'static str> {
    fn column(&mut self, name: &'static str, _: &mut impl Cell) {
        debug_assert!(!self.contains(&name), "two columns are called {name}");
        self.push(name);
    }
}

pub(super) fn column_names<T: Item>() -> Vec<&'static str> {
    let mut names = Vec::new();
    T::default().columns(&mut names);
    names
}

/// Writes the parts that have one tag.
pub(super) struct PartWriter<'a> {
    pub tag: &'static str,
    pub out: &'a mut dyn Write,
}

impl PartWriter<'_> {
    /// A block ends with the item that takes it past this many bytes.
    const BLOCK: usize = 512 << 10;

    /// A table without items takes no part.
    pub fn items<T: Item>(mut self, items: impl IntoIterator<Item = T>) -> io::Result<()> {
        let mut block = None;
        for mut item in items {
            let filling = block.get_or_insert_with(|| Encoding::new(column_names::<T>()));
            item.columns(filling);
            (filling.at, filling.count) = (0, filling.count + 1);
            if let Some(full) = block.take_if(|block| block.length >= Self::BLOCK) {
                self.write(&full.into_body()?)?;
            }
        }
        block.map_or(Ok(()), |last| self.write(&last.into_body()?))
    }

    pub fn write(&mut self, body: &[u8]) -> io::Result<()> {
        if body.len() > limits::BLOCK {
            return Err(io::Error::other("a name or a stack is too long for a snapshot"));
        }
        let mut head = Vec::new();
        Word::from(self.tag).encode(&mut head);
        put(&body.len(), &mut head);
        self.out.write_all(&head)?;
        self.out.write_all(body)
    }
}

/// The columns of a block that is being filled.
struct Encoding {
    names: Vec<&'static str>,
    columns: Vec<Vec<u8>>,
    /// The last index of each column of steps.
    indexes: Vec<u32>,
    /// The column that comes next.
    at: usize,
    count: u64,
    length: usize,
}

impl Encoding {
    fn new(names: Vec<&'static str>) -> Self {
        let (columns, indexes) = (vec![Vec::new(); names.len()], vec![0; names.len()]);
        Self { names, columns, indexes, at: 0, count: 0, length: 0 }
    }

    fn into_body(self) -> io::Result<Vec<u8>> {
        let mut body = Vec::with_capacity(self.length + 16 * self.names.len());
        self.count.encode(&mut body);
        for (at, (tag, cells)) in self.names.into_iter().zip(&self.columns).enumerate() {
            if at == 0 || cells.iter().any(|&byte| byte != 0) {
                PartWriter { tag, out: &mut body }.write(cells)?;
            }
        }
        Ok(body)
    }
}

impl Columns for Encoding {
    #[inline]
    fn column(&mut self, _: &'static str, cell: &mut impl Cell) {
        let column = &mut self.columns[self.at];
        let before = column.len();
        cell.encode(column);
        (self.at, self.length) = (self.at + 1, self.length + column.len() - before);
    }

    fn steps(&mut self, name: &'static str, index: &mut u32) {
        let before = replace(&mut self.indexes[self.at], *index);
        self.column(name, &mut index.wrapping_sub(before).cast_signed());
    }
}

/// Reads the parts of one record in turn.
pub(super) struct PartReader<'a, 'i> {
    input: &'a mut Input<'i>,
    loader: &'a mut Loader,
    /// Of the part whose body comes next.
    pub tag: Word,
    length: usize,
}

impl<'a, 'i> PartReader<'a, 'i> {
    pub fn new(input: &'a mut Input<'i>, loader: &'a mut Loader) -> Result<Self> {
        let mut reader = Self { input, loader, tag: LAST.into(), length: 0 };
        reader.advance()?;
        Ok(reader)
    }

    /// Passes over the body, which can be of any length, and reads the head of the next part.
    pub fn advance(&mut self) -> Result<()> {
        io::copy(&mut self.input.by_ref().take(self.length as u64), &mut io::sink())?;
        let head = |from: &mut Decoder<'_, '_>| (from.next(), from.plain());
        (self.tag, self.length) = Decoder::read(self.input, &mut self.loader.context, head)?;
        Ok(())
    }

    /// Notes that the part is one that this release does not know.
    pub fn skip(&mut self) {
        self.loader.context.skipped.add(self.tag.to_string());
    }

    /// Gives each item of the part to `load`.
    pub fn items<T: Item>(&mut self, load: Load<T>) -> Result<()> {
        if self.length > limits::BLOCK {
            return Err(ReadError::too_long("a part", limits::BLOCK));
        }
        let (body, shortfall) = self.input.at_most(self.length);
        if body.len() < self.length {
            return Err(shortfall());
        }
        let (count, mut columns) = split(body, &column_names::<T>(), &self.tag, self.loader)?;
        let (mut item, mut indexes) = (T::default(), vec![0; columns.len()]);
        for _ in 0..count {
            let from = Decoder::new(&[], &mut self.loader.context);
            let mut cells = Decoding { from, columns: &mut columns, indexes: &mut indexes, at: 0 };
            item.columns(&mut cells);
            cells.from.finish()?;
            self.loader.load(load, &mut item)?;
        }
        if columns.iter().flatten().any(|rest| !rest.is_empty()) {
            return Err(ReadError::damaged("a column has more cells than its block has items"));
        }
        drop(shortfall);
        self.input.consume(take(&mut self.length));
        Ok(())
    }
}

/// How many items a block has, and the cells of each of `names` that it has a column for.
fn split<'b>(
    body: &'b [u8],
    names: &[&str],
    table: &str,
    loader: &mut Loader,
) -> Result<(usize, Vec<Option<&'b [u8]>>)> {
    let (mut from, mut columns) =
        (Decoder::new(body, &mut loader.context), vec![None; names.len()]);
    let count = from.plain();
    // Every item has a byte in the first column. Otherwise a few bytes could claim years of work.
    if !(1..body.len()).contains(&count) {
        from.reject();
    }
    while from.has_more() {
        let (name, cells): (Word, _) = (from.next(), from.plain());
        match names.iter().position(|known| *known == name) {
            Some(at) => columns[at] = Some(cells),
            None => from.context.skipped.add(format!("{table}.{name}")),
        }
    }
    from.finish().map(|()| (count, columns))
}

/// As [`Encoding`], with what is left of each column.
struct Decoding<'a, 'b> {
    from: Decoder<'b, 'a>,
    columns: &'a mut [Option<&'b [u8]>],
    indexes: &'a mut [u32],
    at: usize,
}

impl Columns for Decoding<'_, '_> {
    #[inline]
    fn column(&mut self, _: &'static str, cell: &mut impl Cell) {
        let column = &mut self.columns[self.at];
        self.from.bytes = column.unwrap_or(&[0; 32]);
        cell.decode(&mut self.from);
        if let Some(rest) = column {
            *rest = self.from.bytes;
        }
        self.at += 1;
    }

    fn steps(&mut self, name: &'static str, index: &mut u32) {
        let (at, mut step) = (self.at, 0);
        self.column(name, &mut step);
        *index = self.indexes[at].wrapping_add_signed(step);
        self.indexes[at] = *index;
    }
}
