//! The values that one field takes in a query, numbered across all segments.

use std::sync::OnceLock;

use crate::basics::path;
use crate::model::{Field, field_values};
use crate::store::Trie;
use crate::{Name, Value};

/// A value is a node: of a tree for paths and stacks, and just below the root for other fields.
/// The root is the empty value.
#[derive(Debug)]
pub(crate) struct Dictionary {
    pub field: Field,
    pub values: Trie,
    ranks: OnceLock<Vec<u32>>,
}

impl Dictionary {
    pub const UNKNOWN: u32 = u32::MAX;

    pub fn new(field: Field) -> Self {
        Self { field, values: Trie::default(), ranks: OnceLock::new() }
    }

    pub fn intern_text(&mut self, text: &[u8]) -> u32 {
        if text.is_empty() { 0 } else { self.values.child(0, text) }
    }

    pub fn value(&self, id: u32) -> Value {
        match self.field {
            _ if id == Self::UNKNOWN => Value::Unknown,
            Field::Stack => {
                Value::Frames(self.values.trail(id).into_iter().map(Name::from).collect())
            }
            field if field.is_number() => Value::Number(self.number(id).into()),
            _ => Value::Text(self.values.spell(id).into()),
        }
    }

    fn number(&self, id: u32) -> u32 {
        field_values::number(self.values.label(id))
    }

    pub fn find(&self, value: &Value) -> Option<u32> {
        let down = |parent, label: &[u8]| self.values.find(parent, label);
        match value {
            Value::Unknown => Some(Self::UNKNOWN),
            Value::Number(number) => down(0, number.to_string().as_bytes()),
            Value::Frames(frames) => frames.iter().try_fold(0, |caller, frame| down(caller, frame)),
            Value::Text(text) if text.is_empty() => Some(0),
            Value::Text(text) => match self.field {
                field if field.has_components() => path::components(text).try_fold(0, down),
                _ => down(0, text),
            },
        }
    }

    /// A number that is in the order of the values: unknown first, paths component by component.
    pub fn rank(&self, id: u32) -> u32 {
        match id {
            Self::UNKNOWN => 0,
            _ if self.field.is_number() => self.number(id).saturating_add(1),
            _ => self.ranks.get_or_init(|| self.values.ranks())[id as usize] + 1,
        }
    }
}
