//! d3-flame-graph's JSON: nested frames with a name, a value and children, under long or short keys.
//!
//! A value is either the frame's own or includes its children, and nothing in the file says which.
//! It includes them if every frame, the root too, weighs at least as much as its children together.

use std::fmt;
use std::io::{self, Read};
use std::ops::Range;

use iortop_profile::{Name, StackId};
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::json_text::JsonText;
use super::weight::{Rounding, Weight};
use super::{Imported, Stacks};
use crate::error::{Place, Problem, ReadError};
use crate::input::Input;
use crate::limits::{self, Room};

/// Whether this is a JSON object. Folded stacks can start with a brace too, as PHP's `{main}` does.
pub(crate) fn begins(head: &[u8]) -> bool {
    #[expect(clippy::unbuffered_bytes, reason = "it reads from memory")]
    let bytes = JsonText::new(head).bytes().map_while(Result::ok);
    let mut marks = bytes.filter(|byte| !byte.is_ascii_whitespace());
    marks.next() == Some(b'{') && matches!(marks.next(), Some(b'"' | b'}') | None)
}

pub(crate) fn read(input: Input<'_>, room: Room) -> Result<Imported, ReadError> {
    let mut graph = Graph { frames: Vec::new(), names: Vec::new(), room, refusal: None };
    let mut json = serde_json::Deserializer::from_reader(JsonText::new(input));
    json.disable_recursion_limit();
    let root = Nested { graph: &mut graph, parent: 0, depth: 0 };
    match root.deserialize(&mut json).and_then(|()| json.end()) {
        Ok(()) => graph.finish(),
        Err(error) => Err(explain(error, graph.refusal)),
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

#[derive(Default)]
struct Frame {
    parent: u32,
    /// Where its name is in [`Graph::names`].
    name: Range<u32>,
    has_value: bool,
    value: Weight,
    /// The sum of its children's values.
    below: Weight,
}

/// The frames, each before its children. The first is the root.
struct Graph {
    frames: Vec<Frame>,
    names: Vec<u8>,
    room: Room,
    /// serde carries only text, so an error of ours waits here.
    refusal: Option<ReadError>,
}

impl Graph {
    fn refuse<E: de::Error>(&mut self, why: impl Into<ReadError>) -> E {
        self.refusal = Some(why.into());
        E::custom("refused")
    }

    /// Checks that there is room for what it holds, and gives `index` in 32 bits.
    fn within_room<E: de::Error>(&mut self, index: usize) -> Result<u32, E> {
        let held = 2 * size_of_val(&*self.frames) + self.names.len();
        self.room.check(held).map_err(|error| self.refuse(error))?;
        u32::try_from(index).map_err(|_| self.refuse(Problem::TooLarge))
    }

    fn add_name<E: de::Error>(&mut self, text: &[u8]) -> Result<Range<u32>, E> {
        let start = self.within_room(self.names.len())?;
        self.names.extend_from_slice(&Name::unescaped_bytes(text));
        Ok(start..self.within_room(self.names.len())?)
    }

    fn name(&self, frame: &Frame) -> &[u8] {
        &self.names[frame.name.start as usize..frame.name.end as usize]
    }

    fn finish(mut self) -> Result<Imported, ReadError> {
        for index in (1..self.frames.len()).rev() {
            let Frame { parent, has_value, value, below, .. } = self.frames[index];
            let parent = &mut self.frames[parent as usize];
            parent.below = parent.below + if has_value { value } else { below };
        }
        let is_short = |frame: &Frame| frame.has_value && !frame.value.covers(frame.below);
        let short = self.frames.iter().position(is_short);
        if let Some(index @ 1..) = short
            && self.frames[0].value > Weight::default()
        {
            let name = Name::from(self.name(&self.frames[index]));
            return Err(Problem::Syntax(format!(
                "the root's value includes its children, but \"{name:.60}\" weighs less than its own"
            ))
            .into());
        }

        let (mut stacks, mut rounding) = (Stacks::new(), Rounding::default());
        let mut ids = Vec::with_capacity(self.frames.len());
        for frame in &self.frames {
            let (name, value) = (self.name(frame), frame.value);
            let own = if short.is_none() { value.minus(frame.below) } else { value };
            let own = rounding.round(own);
            if let Some(&caller) = ids.get(frame.parent as usize) {
                let stack = stacks.rows.frame(caller, name);
                stacks.add(stack, own);
                ids.push(stack);
            } else {
                // The root is no frame of the stacks below it, but a weight of its own needs one.
                if own > 0 {
                    let stack = stacks.rows.frame(StackId::default(), name);
                    stacks.add(stack, own);
                }
                ids.push(StackId::default());
            }
            self.room.check(stacks.rows.memory())?;
        }
        Ok(stacks.finish(rounding.verdict()?))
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

/// A frame below `parent`.
struct Nested<'a> {
    graph: &'a mut Graph,
    parent: u32,
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Nested<'_> {
    type Value = ();
    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        if self.depth > limits::DEPTH {
            return Err(self.graph.refuse(Problem::TooDeep));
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
        let Self { graph, parent, depth } = self;
        let index = graph.frames.len();
        graph.frames.push(Frame { parent, ..Frame::default() });
        let (itself, mut is_named) = (graph.within_room(index)?, false);
        while let Some(key) = map.next_key()? {
            match key {
                Key::Name => {
                    let name = graph.add_name(map.next_value::<String>()?.as_bytes())?;
                    (graph.frames[index].name, is_named) = (name, true);
                }
                Key::Value => {
                    let (frame, Value(value)) = (&mut graph.frames[index], map.next_value()?);
                    (frame.has_value, frame.value) = (value.is_some(), value.unwrap_or_default());
                }
                Key::Children => {
                    map.next_value_seed(Children(Nested {
                        graph,
                        parent: itself,
                        depth: depth + 1,
                    }))?;
                }
                Key::Other => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        let weighed = graph.frames[index].has_value || graph.frames.len() > index + 1;
        match (is_named, weighed) {
            (true, true) => Ok(()),
            _ if depth == 0 => Err(graph.refuse(Problem::OtherKind("JSON of another shape"))),
            (false, _) => Err(de::Error::custom("this frame has no name")),
            (true, false) => Err(de::Error::custom("this frame has neither value nor children")),
        }
    }
}

/// A list of frames, or `null`.
struct Children<'a>(Nested<'a>);

impl<'de> DeserializeSeed<'de> for Children<'_> {
    type Value = ();
    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Children<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of frames")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let Nested { graph, parent, depth } = self.0;
        while list.next_element_seed(Nested { graph, parent, depth })?.is_some() {}
        Ok(())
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
