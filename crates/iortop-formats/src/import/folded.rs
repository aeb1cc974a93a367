//! Folded stacks: a line of frames joined by `;`, then a weight.
//!
//! A frame may itself end in a number, so one line cannot tell whether it has two weights. A file
//! has two if every line can be read so, and lines wait until that is settled.

use std::io::BufRead;

use iortop_profile::{Name, StackId};

use super::weight::{Rounding, Weight};
use super::{Imported, Stacks};
use crate::error::{Place, Problem, ReadError};
use crate::input::{BOM, Input, is_binary};
use crate::limits::{self, Room};

/// The lines of `head` that are neither blank nor comments.
fn data_lines(head: &[u8]) -> impl Iterator<Item = &[u8]> {
    head.split(|byte| matches!(byte, b'\n' | b'\r')).filter_map(data)
}

/// A line keeps its indent: ` 12` is how some tools write the weight of an empty stack.
fn data(line: &[u8]) -> Option<&[u8]> {
    let line = line.strip_prefix(BOM).unwrap_or(line).trim_ascii_end();
    (!matches!(line.trim_ascii_start(), [] | [b'#', ..])).then_some(line)
}

pub(crate) fn begins(head: &[u8]) -> bool {
    data_lines(head).next().is_some_and(|line| !is_binary(line) && last_weight(line).is_some())
}

/// Whether text that does not begin with a stack is better told what is wrong with which line.
pub(crate) fn resembles(head: &[u8]) -> bool {
    let is_stack =
        |line: &[u8]| line.contains(&b';') && line.last().is_some_and(u8::is_ascii_digit);
    data_lines(head)
        .any(|line| is_stack(line) && last_word(line).is_some() || line.len() > limits::TEXT)
}

pub(crate) fn read(mut input: Input<'_>, room: Room) -> Result<Imported, ReadError> {
    let mut file = Folded::default();
    for number in 1.. {
        let place = |error: ReadError| error.at(Place::Line(number));
        let ahead = input.ahead(limits::TEXT + 2);
        let end = memchr::memchr2(b'\n', b'\r', ahead);
        let length = end.unwrap_or(ahead.len());
        if length > limits::TEXT {
            return Err(place(Problem::TooLong("line").into()));
        }
        let used = length + if ahead[length..].starts_with(b"\r\n") { 2 } else { 1 };
        let outcome = data(&ahead[..length]).map_or(Ok(()), |line| file.line(line, room));
        if end.is_none() {
            input.failure().and(outcome).map_err(place)?;
            break;
        }
        outcome.map_err(place)?;
        input.consume(used);
    }
    file.finish(room)
}

fn last_word(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let space = line.iter().rposition(|byte| matches!(byte, b' ' | b'\t'))?;
    Some((line[..space].trim_ascii_end(), &line[space + 1..]))
}

fn last_weight(line: &[u8]) -> Option<(&[u8], Weight)> {
    last_word(line).and_then(|(stack, word)| Some((stack, Weight::parse(word)?)))
}

#[derive(Default)]
struct Folded {
    /// `None` while every line has had two weights.
    single: Option<Stacks>,
    /// Those lines, each split from its last weight.
    waiting: Vec<(Box<[u8]>, Weight)>,
    waiting_bytes: usize,
    rounding: Rounding,
}

impl Folded {
    fn line(&mut self, line: &[u8], room: Room) -> Result<(), ReadError> {
        let Some((stack, weight)) = last_weight(line) else {
            let word = last_word(line).map_or(line, |(_, word)| word);
            let shown = Name::from(&word[word.len().saturating_sub(40)..]);
            return Err(Problem::Weight(shown.to_string()).into());
        };
        if memchr::memchr_iter(b';', stack).count() >= limits::DEPTH {
            return Err(Problem::TooDeep.into());
        }
        if self.single.is_none() && last_weight(stack).is_some() {
            self.waiting.push((stack.into(), weight));
            self.waiting_bytes += stack.len() + 2 * size_of::<(Box<[u8]>, Weight)>();
            return room.check(self.waiting_bytes);
        }
        let stacks = self.single.get_or_insert_with(Stacks::new);
        for (stack, weight) in std::mem::take(&mut self.waiting) {
            add(stacks, &stack, self.rounding.round(weight), room)?;
        }
        add(stacks, stack, self.rounding.round(weight), room)
    }

    fn finish(mut self, room: Room) -> Result<Imported, ReadError> {
        if let Some(stacks) = self.single {
            return Ok(stacks.finish(self.rounding.verdict()?));
        }
        let (mut before, mut after) = (Stacks::new(), Stacks::new());
        for (line, second) in self.waiting {
            if let Some((stack, first)) = last_weight(&line) {
                add(&mut before, stack, self.rounding.round(first), room)?;
                add(&mut after, stack, self.rounding.round(second), room)?;
            }
        }
        let mut imported = after.finish(self.rounding.verdict()?);
        let note =
            "the folded stacks have two weights, before and after; alone they show the second";
        imported.source.notes.push(note.into());
        Ok(Imported { before: Some(before.rows), ..imported })
    }
}

fn add(stacks: &mut Stacks, frames: &[u8], count: u64, room: Room) -> Result<(), ReadError> {
    let frames = frames.trim_ascii_start();
    let frames = frames.split(|&byte| byte == b';').filter(|_| !frames.is_empty());
    let stack = frames.fold(StackId::default(), |caller, frame| {
        stacks.rows.frame(caller, &Name::unescaped_bytes(frame))
    });
    stacks.add(stack, count);
    room.check(stacks.rows.memory())
}
