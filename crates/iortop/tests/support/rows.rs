//! The rows of `iortop export --format jsonl`, read with none of iortop's own code.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;
use std::rc::Rc;

use serde_json::Value;

/// One group of calls. `None` is a figure that iortop does not know.
#[derive(Debug)]
pub struct Row {
    fields: BTreeMap<String, Value>,
    pub count: Option<u64>,
    pub errors: Option<u64>,
    pub syncs: Option<u64>,
    pub time_ns: Option<u64>,
    pub gap_ns: Option<u64>,
    pub read_bytes: Option<u64>,
    pub write_bytes: Option<u64>,
    pub disk_read_bytes: Option<u64>,
    pub disk_write_bytes: Option<u64>,
    pub p50_ns: Option<u64>,
    pub p99_ns: Option<u64>,
    pub max_ns: Option<u64>,
}

impl Row {
    fn parse(line: &str) -> Self {
        let mut fields: BTreeMap<String, Value> =
            serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}"));
        let mut column = |name| match fields.remove(name) {
            Some(Value::Null) => None,
            Some(Value::Number(figure)) if figure.is_u64() => figure.as_u64(),
            _ => panic!("`{name}` is neither a figure nor null: {line}"),
        };
        Self {
            count: column("count"),
            errors: column("errors"),
            syncs: column("syncs"),
            time_ns: column("time_ns"),
            gap_ns: column("gap_ns"),
            read_bytes: column("read_bytes"),
            write_bytes: column("write_bytes"),
            disk_read_bytes: column("disk_read_bytes"),
            disk_write_bytes: column("disk_write_bytes"),
            p50_ns: column("p50_ns"),
            p99_ns: column("p99_ns"),
            max_ns: column("max_ns"),
            fields,
        }
    }

    /// A field of `--by`, as JSON has it.
    pub fn value(&self, field: &str) -> &Value {
        self.fields.get(field).unwrap_or_else(|| panic!("no `{field}` in {self:?}"))
    }

    /// A field of `--by` as text. Null is empty.
    pub fn text(&self, field: &str) -> String {
        match self.value(field) {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        }
    }
}

/// Rows to narrow down and add up: `rows.on(&file).with("syscall", "write").written()`.
#[derive(Clone, Debug, Default)]
pub struct Rows(Vec<Rc<Row>>);

impl Rows {
    pub fn parse(jsonl: &str) -> Self {
        Self(jsonl.lines().map(|line| Rc::new(Row::parse(line))).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Row> {
        self.0.iter().map(Rc::as_ref)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[track_caller]
    pub fn only(&self) -> &Row {
        assert_eq!(self.0.len(), 1, "one row was expected:\n{self}");
        &self.0[0]
    }

    pub fn filter(&self, keep: impl Fn(&Row) -> bool) -> Self {
        Self(self.0.iter().filter(|row| keep(row)).cloned().collect())
    }

    pub fn with(&self, field: &str, value: impl ToString) -> Self {
        let value = value.to_string();
        self.filter(|row| row.text(field) == value)
    }

    /// Those of exactly this path, byte for byte.
    pub fn on(&self, path: impl AsRef<Path>) -> Self {
        self.with("path", path.as_ref().display())
    }

    /// Those of this directory and of all below it.
    pub fn below(&self, dir: impl AsRef<Path>) -> Self {
        self.filter(|row| Path::new(&row.text("path")).starts_with(&dir))
    }

    /// The distinct values of a field, sorted.
    pub fn values(&self, field: &str) -> Vec<String> {
        Vec::from_iter(self.iter().map(|row| row.text(field)).collect::<BTreeSet<_>>())
    }

    /// The sum of a column where it is known.
    pub fn sum(&self, column: impl Fn(&Row) -> Option<u64>) -> u64 {
        self.iter().filter_map(column).sum()
    }

    /// A column's sum for each value of a field, leaving out those where it is nothing.
    pub fn tally(
        &self,
        field: &str,
        column: impl Fn(&Row) -> Option<u64>,
    ) -> BTreeMap<String, u64> {
        let mut sums = BTreeMap::new();
        for row in self.iter() {
            if let Some(figure @ 1..) = column(row) {
                *sums.entry(row.text(field)).or_default() += figure;
            }
        }
        sums
    }

    pub fn count(&self) -> u64 {
        self.sum(|row| row.count)
    }

    pub fn errors(&self) -> u64 {
        self.sum(|row| row.errors)
    }

    pub fn read(&self) -> u64 {
        self.sum(|row| row.read_bytes)
    }

    pub fn written(&self) -> u64 {
        self.sum(|row| row.write_bytes)
    }

    pub fn disk_read(&self) -> u64 {
        self.sum(|row| row.disk_read_bytes)
    }

    pub fn disk_written(&self) -> u64 {
        self.sum(|row| row.disk_write_bytes)
    }
}

/// The first rows, for a failure's message. The loading of shared libraries is left out.
impl fmt::Display for Rows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_library = |row: &Row| {
            let path = row.fields.get("path").and_then(Value::as_str).unwrap_or_default();
            path.contains(".so.") || path.contains("/glibc-hwcaps") || path.contains("/tls/")
        };
        writeln!(f, "{} rows: count, read, write, disk read, disk write, fields", self.0.len())?;
        for row in self.iter().filter(|row| !is_library(row)).take(80) {
            let disk = [row.disk_read_bytes, row.disk_write_bytes];
            for figure in [row.count, row.read_bytes, row.write_bytes].into_iter().chain(disk) {
                write!(f, "{:>9} ", figure.map_or("-".into(), |figure| figure.to_string()))?;
            }
            for value in row.fields.values() {
                write!(f, " {:.120}", value.to_string())?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
