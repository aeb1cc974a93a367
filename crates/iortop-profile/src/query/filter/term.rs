//! One term of a filter, and what it matches.

use std::cmp::Ordering;

use regex::bytes::Regex;

use super::pattern::Pattern;
use crate::Name;
use crate::basics::spelling::named;
use crate::model::field_values::FieldValues;
use crate::model::{Call, Field, Source};

#[derive(Debug)]
pub(super) struct Term {
    /// As it was typed.
    pub text: String,
    pub negated: bool,
    pub test: Test,
}

#[derive(Debug)]
pub(super) enum Test {
    /// Found in the path or the comm, or so long that the comm is what the kernel `cut` it to.
    Word {
        word: Regex,
        cut: Option<Name>,
    },
    Failed,
    /// The field is any of these.
    Field(Field, Vec<Alternative>),
    /// The figure compares to any of the numbers in one of these ways.
    Figure(CallFigure, &'static [Ordering], Vec<i128>),
}

#[derive(Debug)]
pub(super) enum Alternative {
    Unknown,
    Text(Pattern),
    Regex(Regex),
    /// The bits of `mask` are those of `value`.
    Flags {
        mask: u32,
        value: u32,
    },
    /// These functions call each other, starting at the outermost frame or ending at the innermost.
    Frames {
        patterns: Vec<Pattern>,
        outermost: bool,
        innermost: bool,
    },
}

named! {
    /// What only a single call has.
    pub(super) enum CallFigure: "figure" { Latency = "latency", Bytes = "bytes", Fd = "fd", Ret = "ret" }
}

impl CallFigure {
    pub const ALL: &[Self] = &Self::LIST;
}

/// What a term looks at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Target {
    Path,
    FieldValues,
    /// It matches if it does in the path, or in one of the other fields.
    Either,
    /// The path together with its mount.
    Place,
    Call,
}

/// None of the `matches` knows of negation, and each is false for a term about something else.
impl Term {
    pub fn target(&self) -> Target {
        match self.test {
            Test::Word { .. } => Target::Either,
            Test::Field(field, _) if field.is_of_path() => Target::Path,
            Test::Field(Field::Hostpath, _) => Target::Place,
            Test::Field(..) | Test::Failed => Target::FieldValues,
            Test::Figure(..) => Target::Call,
        }
    }

    pub fn matches_path(&self, path: &[u8], source: &Source) -> bool {
        match &self.test {
            Test::Word { word, .. } => word.is_match(path),
            Test::Field(field, choices) if field.is_of_path() => {
                let text = source.records_field(*field).then(|| field.part_of(path));
                choices.iter().any(|choice| choice.matches_text(text))
            }
            _ => false,
        }
    }

    pub fn matches_values<'a>(
        &self,
        values: &FieldValues,
        stack: impl Fn() -> Vec<&'a [u8]>,
    ) -> bool {
        let source = values.source;
        match &self.test {
            // An imported flame graph has nothing but its frames to be found by.
            Test::Word { word, .. } if !source.records_field(Field::Path) => {
                stack().into_iter().chain(values.actor.comm.as_deref()).any(|it| word.is_match(it))
            }
            Test::Word { word, cut } => values
                .actor
                .comm
                .as_ref()
                .is_some_and(|comm| word.is_match(comm) || cut.as_ref() == Some(comm)),
            Test::Failed => values.errno.is_some(),
            Test::Field(Field::Stack, choices) if source.records_field(Field::Stack) => {
                let stack = stack();
                choices.iter().any(|choice| choice.matches_stack(&stack))
            }
            Test::Field(field, choices) if self.target() == Target::FieldValues => {
                let text = values.text(*field);
                choices.iter().any(|choice| match (choice, values.flags) {
                    (Alternative::Flags { mask, value }, Some(flags)) => {
                        text.is_some() && flags.0 & mask == *value
                    }
                    _ => choice.matches_text(text.as_deref()),
                })
            }
            _ => false,
        }
    }

    pub fn matches_place(&self, values: &FieldValues, path: &[u8]) -> bool {
        let Test::Field(Field::Hostpath, choices) = &self.test else { return false };
        let text = values.hostpath(path);
        choices.iter().any(|choice| choice.matches_text(text.as_deref()))
    }

    pub fn matches_call(&self, call: &Call) -> bool {
        let Test::Figure(figure, orderings, numbers) = &self.test else { return false };
        let own: Option<i128> = match figure {
            CallFigure::Latency => call.latency.map(|latency| latency.0.into()),
            // A copy reads and writes the same bytes.
            CallFigure::Bytes => Some(call.read.max(call.write).0.into()),
            CallFigure::Fd => call.fd.map(i128::from),
            CallFigure::Ret => call.ret.map(i128::from),
        };
        own.is_some_and(|own| numbers.iter().any(|number| orderings.contains(&own.cmp(number))))
    }
}

impl Alternative {
    fn matches_text(&self, text: Option<&[u8]>) -> bool {
        match (self, text) {
            (Self::Unknown, None) => true,
            (Self::Text(pattern), Some(text)) => pattern.matches(text),
            (Self::Regex(regex), Some(text)) => regex.is_match(text),
            _ => false,
        }
    }

    fn matches_stack(&self, stack: &[&[u8]]) -> bool {
        match self {
            Self::Regex(regex) => stack.iter().any(|frame| regex.is_match(frame)),
            Self::Frames { patterns, outermost, innermost } => {
                let Some(last) = stack.len().checked_sub(patterns.len()) else { return false };
                let starts = if *innermost { last } else { 0 }..=if *outermost { 0 } else { last };
                starts.into_iter().any(|start| {
                    patterns
                        .iter()
                        .zip(&stack[start..])
                        .all(|(pattern, frame)| pattern.matches(frame))
                })
            }
            _ => false,
        }
    }
}
