//! Rows as Parquet, in the types that every engine reads: signed 64-bit integers, UTF-8 strings,
//! booleans, and timestamps of microseconds in UTC. Every column may be null.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, ZstdLevel};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::cell::Cell;
use super::column::{Column, Kind};

/// A row group is written once its cells take this much memory.
const GROUP_BYTES: usize = 16 << 20;

pub(super) struct Parquet {
    /// It writes to memory, which is emptied after each row group, because it demands `Send`.
    file: SerializedFileWriter<Vec<u8>>,
    columns: Vec<Values>,
    held: usize,
}

/// One column of the row group that is being filled. Its kind tells which list is in use.
struct Values {
    kind: Kind,
    /// 1 for each row that has a value, and 0 for null.
    levels: Vec<i16>,
    texts: Vec<ByteArray>,
    numbers: Vec<i64>,
    flags: Vec<bool>,
}

impl Values {
    fn new(kind: Kind) -> Self {
        let (levels, texts, numbers, flags) = Default::default();
        Self { kind, levels, texts, numbers, flags }
    }
}

impl Parquet {
    pub(super) fn new<C>(columns: &[Column<C>]) -> io::Result<Self> {
        let declare = |Column { name, kind, .. }: &Column<C>| match kind {
            Kind::Text => format!("OPTIONAL BINARY {name} (STRING);"),
            Kind::Number => format!("OPTIONAL INT64 {name};"),
            Kind::Time => format!("OPTIONAL INT64 {name} (TIMESTAMP(MICROS, true));"),
            Kind::Flag => format!("OPTIONAL BOOLEAN {name};"),
        };
        let fields: String = columns.iter().map(declare).collect();
        let schema = Arc::new(parse_message_type(&format!("message iortop {{ {fields} }}"))?);
        let zstd = Compression::ZSTD(ZstdLevel::default());
        let properties = Arc::new(WriterProperties::builder().set_compression(zstd).build());
        Ok(Self {
            file: SerializedFileWriter::new(Vec::new(), schema, properties)?,
            columns: columns.iter().map(|column| Values::new(column.kind)).collect(),
            held: 0,
        })
    }

    pub(super) fn write(
        &mut self,
        out: &mut dyn Write,
        cells: impl Iterator<Item = Cell>,
    ) -> io::Result<()> {
        for (column, cell) in self.columns.iter_mut().zip(cells) {
            column.levels.push(i16::from(!matches!(cell, Cell::Unknown)));
            self.held += size_of::<i64>();
            match cell {
                Cell::Unknown => {}
                Cell::Text(text) => {
                    self.held += text.capacity() + 2 * size_of::<ByteArray>();
                    column.texts.push(text.into_bytes().into());
                }
                Cell::Number(number) => column.numbers.push(number.try_into().unwrap_or(i64::MAX)),
                Cell::Time(time) => column.numbers.push((time.0 / 1000).cast_signed()),
                Cell::Flag(flag) => column.flags.push(flag),
            }
        }
        if self.held >= GROUP_BYTES { self.write_group(out) } else { Ok(()) }
    }

    fn write_group(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let mut group = self.file.next_row_group()?;
        for column in &mut self.columns {
            let Values { kind, levels, texts, numbers, flags } =
                std::mem::replace(column, Values::new(column.kind));
            let Some(mut to) = group.next_column()? else { break };
            let levels = Some(&*levels);
            match kind {
                Kind::Text => to.typed::<ByteArrayType>().write_batch(&texts, levels, None),
                Kind::Flag => to.typed::<BoolType>().write_batch(&flags, levels, None),
                Kind::Number | Kind::Time => {
                    to.typed::<Int64Type>().write_batch(&numbers, levels, None)
                }
            }?;
            to.close()?;
        }
        group.close()?;
        self.held = 0;
        out.write_all(&std::mem::take(self.file.inner_mut()))
    }

    pub(super) fn finish(
        mut self,
        out: &mut dyn Write,
        metadata: &[(&str, String)],
    ) -> io::Result<()> {
        if self.held > 0 {
            self.write_group(out)?;
        }
        for (key, value) in metadata {
            self.file.append_key_value_metadata(KeyValue::new(key.to_string(), value.clone()));
        }
        out.write_all(&self.file.into_inner()?)
    }
}
