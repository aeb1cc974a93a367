//! d3-flame-graph's JSON: nested frames with a name, a value and children, under long or short keys.

use std::fmt;
use std::io::{self, Read};

use iortop_profile::Name;
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::graph::Graph;
use super::imported::Imported;
use super::json_text::JsonText;
use super::weight::Weight;
use crate::error::{Place, Problem, ReadError};
use crate::limits;
use crate::room::Room;
use crate::stream::Input;

/// Whether this is a JSON object. Folded stacks can start with a brace too, as PHP's `{main}` does.
pub(crate) fn begins(head: &[u8]) -> bool {
    #[expect(clippy::unbuffered_bytes, reason = "it reads from memory")]
    let bytes = JsonText::new(head).bytes().map_while(Result::ok);
    let mut marks = bytes.filter(|byte| !byte.is_ascii_whitespace());
    marks.next() == Some(b'{') && matches!(marks.next(), Some(b'"' | b'}') | None)
}

pub(super) fn read(input: Input<'_>, room: Room) -> Result<Imported, ReadError> {
    let mut reading = Reading { graph: Graph::new(room), refusal: None };
    let mut json = serde_json::Deserializer::from_reader(JsonText::new(input));
    json.disable_recursion_limit();
    let root = Nested { reading: &mut reading, depth: 0 };
    match root.deserialize(&mut json).and_then(|()| json.end()) {
        Ok(()) => reading.graph.finish(),
        Err(error) => Err(explain(error, reading.refusal)),
    }
}

fn explain(error: serde_json::Error, refusal: Option<ReadError>) -> ReadError {
    let (line, column) = (error.line(), error.column());
    let cause = match refusal {
        Some(refusal) => refusal,
        None if error.is_eof() => Problem::Cut.into(),
        None if error.is_io() => io::Error::from(error).into(),
        None => {
            let text = error.to_string();
            let text = text.rsplit_once(" at line ").map_or(&*text, |(text, _)| text);
            let text: String = text.chars().take(200).collect();
            Problem::Syntax(format!("not the JSON of a flame graph: {}", Name::from(&*text))).into()
        }
    };
    if line == 0 { cause } else { cause.at(Place::Column { line, column }) }
}

struct Reading {
    graph: Graph,
    /// serde carries only text, so an error of ours waits here.
    refusal: Option<ReadError>,
}

impl Reading {
    fn refuse<E: de::Error>(&mut self, why: impl Into<ReadError>) -> E {
        self.refusal = Some(why.into());
        E::custom("refused")
    }
}

#[derive(Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Key {
    #[serde(alias = "n")]
    Name,
    #[serde(alias = "v")]
    Value,
    #[serde(alias = "c")]
    Children,
    #[serde(other)]
    Other,
}

/// A frame below the one that is open.
struct Nested<'a> {
    reading: &'a mut Reading,
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Nested<'_> {
    type Value = ();
    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        if self.depth > limits::DEPTH {
            return Err(self.reading.refuse(Problem::TooDeep));
        }
        stacker::maybe_grow(128 << 10, 2 << 20, || json.deserialize_map(self))
    }
}

impl<'de> Visitor<'de> for Nested<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a frame")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Self { reading, depth } = self;
        reading.graph.open().map_err(|error| reading.refuse(error))?;
        let (mut is_named, mut value, mut has_children) = (false, None, false);
        while let Some(key) = map.next_key()? {
            match key {
                Key::Name => {
                    let name: String = map.next_value()?;
                    reading.graph.name(name.as_bytes()).map_err(|error| reading.refuse(error))?;
                    is_named = true;
                }
                Key::Value => Value(value) = map.next_value()?,
                Key::Children => {
                    let children = Children(Nested { reading, depth: depth + 1 });
                    has_children |= map.next_value_seed(children)?;
                }
                Key::Other => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        reading.graph.close(value);
        match (is_named, value.is_some() || has_children) {
            (true, true) => Ok(()),
            _ if depth == 0 => Err(reading.refuse(Problem::OtherKind("JSON of another shape"))),
            (false, _) => Err(de::Error::custom("this frame has no name")),
            (true, false) => Err(de::Error::custom("this frame has neither value nor children")),
        }
    }
}

/// A list of frames, or `null`. It gives whether there was any.
struct Children<'a>(Nested<'a>);

impl<'de> DeserializeSeed<'de> for Children<'_> {
    type Value = bool;
    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<bool, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Children<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of frames")
    }

    fn visit_unit<E>(self) -> Result<bool, E> {
        Ok(false)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<bool, A::Error> {
        let (Nested { reading, depth }, mut has_any) = (self.0, false);
        while list.next_element_seed(Nested { reading, depth })?.is_some() {
            has_any = true;
        }
        Ok(has_any)
    }
}

/// A number, a number in quotes, or `null`.
struct Value(Option<Weight>);

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: de::Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Value(None))
    }
}

impl Visitor<'_> for Value {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number that is not negative")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(Self(None))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Self, E> {
        Ok(Self(Some(Weight::whole(value))))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Self, E> {
        let wrong = || E::invalid_value(de::Unexpected::Float(value), &self);
        Ok(Self(Some(Weight::decimal(value).ok_or_else(wrong)?)))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        let wrong = || E::invalid_value(de::Unexpected::Str(text), &self);
        Ok(Self(Some(Weight::parse(text.trim().as_bytes()).ok_or_else(wrong)?)))
    }
}
