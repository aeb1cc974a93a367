//! Folded stacks: a line of frames joined by `;`, then a weight.
//!
//! A frame may itself end in a number, so one line cannot tell whether it has two weights. A file
//! has two if every line can be read so, and is read both ways until that is settled.
//!
//! Some tools do not escape a newline in a name, which leaves a line without a weight. A few such
//! lines are left out, with a warning.

use std::io::BufRead;

use iortop_profile::{Name, StackId};

use super::imported::{Imported, Stacks};
use super::text::is_binary;
use super::weight::{Rounding, Weight};
use crate::error::{Place, Problem, ReadError};
use crate::limits;
use crate::room::Room;
use crate::stream::Input;

/// The lines of `head` that are neither blank nor comments.
fn data_lines(head: &[u8]) -> impl Iterator<Item = &[u8]> {
    head.split(|byte| matches!(byte, b'\n' | b'\r')).filter_map(data)
}

/// A line keeps its indent: ` 12` is how some tools write the weight of an empty stack.
fn data(line: &[u8]) -> Option<&[u8]> {
    // Files that were joined by `cat` have a byte order mark wherever one of them began.
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_end();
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

pub(super) fn read(mut input: Input<'_>, room: Room) -> Result<Imported, ReadError> {
    let mut file = Folded::new();
    for number in 1.. {
        let place = |error: ReadError| error.at(Place::Line(number));
        let ahead = input.ahead(limits::TEXT + 2);
        let end = memchr::memchr2(b'\n', b'\r', ahead);
        let length = end.unwrap_or(ahead.len());
        if length > limits::TEXT {
            return Err(place(Problem::TooLong("line").into()));
        }
        let used = length + if ahead[length..].starts_with(b"\r\n") { 2 } else { 1 };
        let outcome = data(&ahead[..length]).map_or(Ok(()), |line| file.line(number, line, room));
        if end.is_none() {
            input.failure().and(outcome).map_err(place)?;
            break;
        }
        outcome.map_err(place)?;
        input.consume(used);
    }
    file.finish()
}

fn last_word(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let space = line.iter().rposition(|byte| matches!(byte, b' ' | b'\t'))?;
    Some((line[..space].trim_ascii_end(), &line[space + 1..]))
}

fn last_weight(line: &[u8]) -> Option<(&[u8], Weight)> {
    last_word(line).and_then(|(stack, word)| Some((stack, Weight::parse(word)?)))
}

/// The stacks by one of the weights of their lines.
struct Weighed {
    stacks: Stacks,
    rounding: Rounding,
}

impl Weighed {
    fn new() -> Self {
        Self { stacks: Stacks::new(), rounding: Rounding::default() }
    }

    fn add(&mut self, frames: &[u8], weight: Weight, room: Room) -> Result<(), ReadError> {
        let frames = frames.trim_ascii_start();
        let frames = frames.split(|&byte| byte == b';').filter(|_| !frames.is_empty());
        let stack = frames.fold(StackId::default(), |caller, frame| {
            self.stacks.rows.frame(caller, &Name::unescaped_bytes(frame))
        });
        self.stacks.add(stack, self.rounding.round(weight));
        room.fit(&mut self.stacks.rows)
    }
}

/// The lines that have no weight.
#[derive(Default)]
struct Broken {
    count: u64,
    /// The numbers of the first few.
    first: Vec<u64>,
    /// What the file is refused with if they are too many.
    error: Option<ReadError>,
}

impl Broken {
    const LISTED: usize = 5;

    /// A tenth of the lines at most; in a short file, three.
    fn are_few(&self, good: u64) -> bool {
        self.count < good && self.count <= (good / 9).max(3)
    }

    fn warning(&self) -> Option<String> {
        let numbers: Vec<_> = self.first.iter().map(u64::to_string).collect();
        let numbers = numbers.join(", ");
        Some(match (self.count, self.count - self.first.len() as u64) {
            (0, _) => return None,
            (1, _) => format!("line {numbers} has no weight, and was left out"),
            (_, 0) => format!("lines {numbers} have no weight, and were left out"),
            (_, more) => {
                format!("lines {numbers} and {more} more have no weight, and were left out")
            }
        })
    }
}

struct Folded {
    single: Weighed,
    /// Before and after, while every line has had two weights.
    pair: Option<[Weighed; 2]>,
    good: u64,
    broken: Broken,
}

impl Folded {
    fn new() -> Self {
        let pair = Some([Weighed::new(), Weighed::new()]);
        Self { single: Weighed::new(), pair, good: 0, broken: Broken::default() }
    }

    fn line(&mut self, number: u64, line: &[u8], room: Room) -> Result<(), ReadError> {
        let Some((stack, last)) = last_weight(line) else { return self.leave_out(number, line) };
        if stack.len() >= limits::DEPTH && memchr::memchr_iter(b';', stack).count() >= limits::DEPTH
        {
            return Err(Problem::TooDeep.into());
        }
        self.good += 1;
        let (Some([before, after]), Some((frames, first))) = (&mut self.pair, last_weight(stack))
        else {
            self.pair = None;
            return self.single.add(stack, last, room);
        };
        before.add(frames, first, room.part(2))?;
        after.add(frames, last, room.part(2))?;
        self.single.add(stack, last, room.part(4))
    }

    fn leave_out(&mut self, number: u64, line: &[u8]) -> Result<(), ReadError> {
        let word = last_word(line).map_or(line, |(_, word)| word);
        let shown = Name::from(&word[word.len().saturating_sub(40)..]);
        let error = ReadError::from(Problem::Weight(shown.to_string())).at(Place::Line(number));
        // `1,200` is meant as a weight. Leaving such lines out would leave out the heaviest.
        let is_numeric = word.iter().all(|byte| byte.is_ascii_digit() || b",.'_+-".contains(byte));
        if word.len() < line.len() && is_numeric && word.iter().any(u8::is_ascii_digit) {
            return Err(error);
        }
        let broken = &mut self.broken;
        broken.count += 1;
        broken.first.extend((broken.first.len() < Broken::LISTED).then_some(number));
        let first = broken.error.take().unwrap_or(error);
        // Text of another kind is not read to its end.
        if broken.count > self.good + 1000 {
            return Err(first);
        }
        broken.error = Some(first);
        Ok(())
    }

    fn finish(self) -> Result<Imported, ReadError> {
        let (are_few, left_out) = (self.broken.are_few(self.good), self.broken.warning());
        if let Some(error) = self.broken.error.filter(|_| !are_few) {
            return Err(error);
        }
        let Some([before, after]) = self.pair else {
            let Weighed { stacks, rounding } = self.single;
            return Ok(stacks.finish(left_out.into_iter().chain(rounding.verdict()?)));
        };
        let rounded = before.rounding.and(&after.rounding).verdict()?;
        let mut imported = after.stacks.finish(left_out.into_iter().chain(rounded));
        let note =
            "the folded stacks have two weights, before and after; alone they show the second";
        imported.source.notes.push(note.into());
        Ok(Imported { before: Some(before.stacks.rows), ..imported })
    }
}
