//! One typed value of a row.

use iortop_profile::words::utc;
use iortop_profile::{Name, Timestamp, Value};
use serde::{Serialize, Serializer};

#[derive(Clone, Debug)]
pub enum Cell {
    Unknown,
    /// Already escaped.
    Text(String),
    Number(i128),
    Time(Timestamp),
    Flag(bool),
}

impl Cell {
    pub fn number(value: Option<impl Into<i128>>) -> Self {
        value.map_or(Self::Unknown, |value| Self::Number(value.into()))
    }
}

impl From<&Value> for Cell {
    fn from(value: &Value) -> Self {
        match value {
            Value::Unknown => Self::Unknown,
            Value::Number(number) => Self::Number((*number).into()),
            Value::Text(text) => Self::Text(Name::escape(text, |_| false)),
            Value::Frames(_) => Self::Text(value.to_string()),
        }
    }
}

impl Serialize for Cell {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Unknown => serializer.serialize_none(),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Number(number) => serializer.serialize_i128(*number),
            Self::Time(time) => serializer.collect_str(&format_args!("{:.9}", utc(*time))),
            Self::Flag(flag) => serializer.serialize_bool(*flag),
        }
    }
}
