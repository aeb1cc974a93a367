//! Globs over bytes.

use std::fmt::Write;

use regex::bytes::{Regex, RegexBuilder};

use super::allowance::Allowance;
use crate::Name;
use crate::basics::path;
use crate::model::Field;

/// A value of a filter. It matches its own text, whatever is in it, and what that means as a glob.
#[derive(Debug)]
pub(super) struct Pattern {
    literal: Name,
    glob: Option<Regex>,
    /// It also matches all below a path that it matches.
    below: bool,
    /// For a value that is too long for a task's name, what the kernel keeps of it.
    cut: Option<Name>,
}

/// The kernel keeps this much of the name of a process or a thread.
const TASK_NAME_MAX: usize = 15;

/// What the kernel keeps of a task's name that starts with `start`, if that says it all.
pub(super) fn cut_task_name(start: &[u8]) -> Option<Name> {
    start.get(..TASK_NAME_MAX).map(Name::from)
}

pub(super) const GLOB_MARKS: [char; 4] = ['*', '?', '[', '{'];

impl Pattern {
    pub fn exact(literal: Name) -> Self {
        Self { literal, glob: None, below: false, cut: None }
    }

    pub fn new(field: Field, text: &str, allowance: &Allowance) -> Result<Self, regex::Error> {
        let is_path = field.has_components();
        let text = match text.trim_end_matches('/') {
            trimmed if is_path && !trimmed.is_empty() => trimmed,
            _ => text,
        };
        let (literal, below) = (Name::unescape(text.as_bytes()), is_path && field != Field::Dir);
        let start = Name::unescape(text.split(GLOB_MARKS).next().unwrap_or_default().as_bytes());
        let cut = cut_task_name(&start).filter(|_| matches!(field, Field::Comm | Field::Thread));
        // `[web]/var` and `[unnamed]` start with a name in brackets, not with a class.
        let first = text.split('/').next().unwrap_or_default();
        let is_rooted = is_path && first.starts_with('[') && first.ends_with(']');
        let (root, rest) = text.split_at(if is_rooted { first.len() } else { 0 });
        let floats = is_path && !first.is_empty() && !is_rooted;
        if !floats && !rest.contains(GLOB_MARKS) {
            return Ok(Self { literal, glob: None, below, cut });
        }
        let mut regex = String::from(if floats { "(?s-u)(?:^|/)" } else { "(?s-u)^" });
        push_literal(&mut regex, root);
        push_glob(&mut regex, rest, if is_path { "[^/]" } else { "." });
        regex += if below { "(?:/|$)" } else { "$" };
        Ok(Self {
            literal,
            glob: Some(allowance.compile(&mut RegexBuilder::new(&regex))?),
            below,
            cut,
        })
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        let is_below = |rest: &[u8]| {
            let is_directory = self.below && !self.literal.is_empty();
            is_directory && (rest.starts_with(b"/") || path::name(&self.literal).is_empty())
        };
        text.strip_prefix(&*self.literal).is_some_and(|rest| rest.is_empty() || is_below(rest))
            || self.cut.as_deref() == Some(text)
            || self.glob.as_ref().is_some_and(|glob| glob.is_match(text))
    }

    /// Whether it may match some paths below `directory` and not others.
    pub fn tells_apart_below(&self, directory: &[u8]) -> bool {
        let has_all = self.below && !directory.is_empty() && self.matches(directory);
        let rest = self.literal.strip_prefix(directory);
        let names_one = rest.is_some_and(|rest| rest.starts_with(b"/") || directory.is_empty());
        !has_all && (names_one || self.glob.is_some())
    }
}

/// Adds a regular expression for exactly the bytes that `text` stands for.
pub(super) fn push_literal(regex: &mut String, text: &str) {
    Name::unescape(text.as_bytes()).iter().for_each(|byte| _ = write!(regex, "\\x{byte:02x}"));
}

/// Adds a regular expression for a glob, whose `*` is made of `any`.
fn push_glob(regex: &mut String, mut glob: &str, any: &str) {
    let mut open_braces = 0;
    loop {
        let marks = if open_braces > 0 { "*?[{,}" } else { "*?[{" };
        let (plain, rest) = glob.split_at(glob.find(|c| marks.contains(c)).unwrap_or(glob.len()));
        push_literal(regex, plain);
        let class = rest.get(2..).and_then(|after| after.find(']')).map(|end| &rest[..end + 3]);
        let (length, meaning) = match (rest.as_bytes(), class) {
            ([], _) => break,
            ([b'*', b'*', b'/', ..], _) if any != "." => (3, "(?:.*/)?".into()),
            ([b'*', b'*', ..], _) => (2, ".*".into()),
            ([b'*', ..], _) => (1, format!("{any}*")),
            ([b'?', ..], _) => (1, format!("(?:(?u:{any})|{any})")),
            ([b'[', ..], Some(class)) => (class.len(), translate_class(&class[1..class.len() - 1])),
            ([b'{', ..], _) if rest.matches('}').count() > open_braces => {
                open_braces += 1;
                (1, "(?:".into())
            }
            ([b',', ..], _) => (1, "|".into()),
            ([b'}', ..], _) => {
                open_braces -= 1;
                (1, ")".into())
            }
            ([mark, ..], _) => (1, format!("\\x{mark:02x}")),
        };
        regex.push_str(&meaning);
        glob = &rest[length..];
    }
    regex.extend(std::iter::repeat_n(')', open_braces));
}

/// The inside of `[a-z_]` or `[!0-9]`.
fn translate_class(class: &str) -> String {
    let negated = class.strip_prefix(['!', '^']).filter(|rest| !rest.is_empty());
    let mut regex = String::from(if negated.is_some() { "(?u:[^" } else { "(?u:[" });
    let chars: Vec<_> = negated.unwrap_or(class).chars().map(u32::from).collect();
    let mut rest = &chars[..];
    loop {
        let (low, high, after) = match *rest {
            [low, 0x2d, high, ref after @ ..] if low <= high => (low, high, after),
            [only, ref after @ ..] => (only, only, after),
            [] => return regex + "])",
        };
        _ = write!(regex, "\\x{{{low:x}}}-\\x{{{high:x}}}");
        rest = after;
    }
}
