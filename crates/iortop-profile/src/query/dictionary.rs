//! The values that one field takes in a query, numbered across all segments.

use std::sync::OnceLock;

use crate::store::{Labels, Trie};
use crate::{Field, Name, Value, path};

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
        self.values.label(id).iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0'))
    }

    pub fn find(&self, value: &Value) -> Option<u32> {
        let down = |parent, label: &[u8]| self.values.find(parent, label);
        match value {
            Value::Unknown => Some(Self::UNKNOWN),
            Value::Number(number) => down(0, number.to_string().as_bytes()),
            Value::Frames(frames) => frames.iter().try_fold(0, |caller, frame| down(caller, frame)),
            Value::Text(text) if text.is_empty() => Some(0),
            Value::Text(text) => match self.field {
                Field::Path | Field::Dir => path::components(text).try_fold(0, down),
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

/// Copies the nodes of one tree into another as they are asked for.
#[derive(Default)]
pub(crate) struct Import {
    /// Zero where a node has not been copied.
    copies: Vec<u32>,
    pending: Vec<u32>,
    /// The size of the other tree before the first node was copied.
    older: usize,
}

impl Import {
    /// Forgets the tree that it has been copying from.
    pub fn reset(&mut self) {
        self.copies.clear();
    }

    /// The copy of `node`. `child` makes one node below the copy of its parent.
    pub fn copy(
        &mut self,
        from: &Labels,
        node: u32,
        mut child: impl FnMut(u32, u32) -> u32,
    ) -> u32 {
        if self.copies.is_empty() {
            self.copies.resize(from.len(), 0);
        }
        let mut at = node;
        while at != 0 && self.copies[at as usize] == 0 {
            self.pending.push(at);
            at = from.parent(at);
        }
        let mut copy = self.copies[at as usize];
        while let Some(at) = self.pending.pop() {
            copy = child(copy, at);
            self.copies[at as usize] = copy;
        }
        copy
    }

    /// The node of `to` with the same labels as `node`. Until the next reset, only this may add to `to`.
    pub fn copy_into(&mut self, from: &Labels, node: u32, to: &mut Trie) -> u32 {
        if self.copies.is_empty() {
            self.older = to.len();
        }
        let older = self.older;
        self.copy(from, node, |parent, node| match older == 1 || parent as usize >= older {
            // Only this tree has given the parent children, and its own are distinct.
            true => to.push(parent, from.label(node)),
            false => to.child(parent, from.label(node)),
        })
    }
}
