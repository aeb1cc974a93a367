//! Folded stacks: a line for each stack, its frames joined by `;`, and then its weight.

use std::io::{self, Write};

use iortop_profile::Name;

use super::error::ExportError;
use super::resolved::ResolvedExport;
use crate::flame::{Flame, Line};

pub(super) fn write(
    out: &mut dyn Write,
    export: &ResolvedExport<'_>,
    flame: &Flame<'_>,
) -> Result<(), ExportError> {
    let mut line = Line::default();
    for frame in &flame.frames {
        let stack = line.enter(frame.depth(), &Name::escape(frame.label(), |c| c == ';'));
        if let weight @ 1.. = frame.own(export.metric) {
            write_stack(out, if stack.is_empty() { "[unnamed]" } else { stack })?;
            writeln!(out, " {weight}")?;
        }
    }
    Ok(())
}

/// Also escapes what a reader would trim off, or take for a comment, for JSON or for a weight.
fn write_stack(out: &mut dyn Write, stack: &str) -> io::Result<()> {
    let misread_start = stack.starts_with(|c: char| c == '#' || c.is_whitespace())
        || ["//", "/*"].iter().any(|comment| stack.starts_with(comment))
        || stack.strip_prefix('{').is_some_and(|rest| !rest.starts_with(char::is_alphanumeric));
    let misread_end = match stack.char_indices().next_back() {
        Some((at, last)) if last.is_whitespace() => Some(at),
        _ => stack.rfind(' ').filter(|at| stack[at + 1..].parse::<f64>().is_ok()),
    };
    let mut done = 0;
    for at in misread_start.then_some(0).into_iter().chain(misread_end) {
        if let Some(c) = stack[at..].chars().next().filter(|_| at >= done) {
            let end = at + c.len_utf8();
            write!(
                out,
                "{}{}",
                &stack[done..at],
                Name::escape(&stack.as_bytes()[at..end], |_| true)
            )?;
            done = end;
        }
    }
    out.write_all(&stack.as_bytes()[done..])
}
