//! The formats that can be written, by name and by the ending of a file.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use iortop_profile::UnknownName;

use crate::rows::RowFormat;

macro_rules! formats {
    ($(#[$doc:meta])* $name:ident {
        $($(#[$attribute:meta])* $variant:ident = $word:literal, [$($ending:literal),*];)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $name {
            $($(#[$attribute])* $variant),*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name on the command line.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $word),* }
            }

            /// The format that a file of this name should have.
            pub fn of_path(path: &Path) -> Option<Self> {
                let name = path.file_name()?.to_string_lossy().to_lowercase();
                $(if [$($ending),*].iter().any(|ending| name.ends_with(ending)) {
                    return Some(Self::$variant);
                })*
                None
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $name {
            type Err = UnknownName;
            fn from_str(text: &str) -> Result<Self, UnknownName> {
                match text {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(UnknownName::new("format", text, [$($word),*])),
                }
            }
        }
    };
}

formats! {
    /// What `export` writes: a row for each group, or a flame graph.
    ExportFormat {
        #[default]
        Jsonl = "jsonl", [".jsonl", ".ndjson"];
        Csv = "csv", [".csv"];
        Parquet = "parquet", [".parquet"];
        Folded = "folded", [".folded", ".collapsed"];
        Svg = "svg", [".svg"];
        Html = "html", [".html", ".htm"];
        D3 = "d3", [".json", ".d3"];
        Pprof = "pprof", [".pprof", ".pb.gz", ".pprof.gz", ".prof"];
    }
}

formats! {
    /// What `trace` writes: a line or a row for each call.
    TraceFormat {
        #[default]
        Text = "text", [".txt", ".log"];
        Jsonl = "jsonl", [".jsonl", ".ndjson"];
        Csv = "csv", [".csv"];
        Parquet = "parquet", [".parquet"];
    }
}

impl ExportFormat {
    /// `None` for a flame graph.
    pub(crate) fn row_format(self) -> Option<RowFormat> {
        match self {
            Self::Jsonl => Some(RowFormat::Jsonl),
            Self::Csv => Some(RowFormat::Csv),
            Self::Parquet => Some(RowFormat::Parquet),
            Self::Folded | Self::Svg | Self::Html | Self::D3 | Self::Pprof => None,
        }
    }

    /// Whether it must be kept off a terminal.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Parquet | Self::Pprof)
    }
}

impl TraceFormat {
    /// Whether it must be kept off a terminal.
    pub fn is_binary(self) -> bool {
        self == Self::Parquet
    }
}
