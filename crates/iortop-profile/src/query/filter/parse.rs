//! Reads one term.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::ops::Range;

use regex::bytes::{Regex, RegexBuilder};

use super::FilterError;
use super::allowance::Allowance;
use super::pattern::{GLOB_MARKS, Pattern, cut_task_name, push_literal};
use super::term::{Alternative, CallFigure, Term, Test};
use super::words::{self, Letter, Word};
use crate::basics::spelling::nearest;
use crate::model::{Cause, Field};
use crate::{Bytes, Errno, Name, Nanos, Op, OpenFlags, UnknownName};

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Like,
    Exactly,
    Regex,
    Order(&'static [Ordering]),
}

/// Each with whether it negates; one that starts another comes after it.
const OPERATORS: [(&str, Operator, bool); 10] = [
    ("!==", Operator::Exactly, true),
    ("==", Operator::Exactly, false),
    ("!=", Operator::Like, true),
    ("=", Operator::Like, false),
    ("!~", Operator::Regex, true),
    ("~", Operator::Regex, false),
    ("<=", Operator::Order(&[Less, Equal]), false),
    (">=", Operator::Order(&[Greater, Equal]), false),
    ("<", Operator::Order(&[Less]), false),
    (">", Operator::Order(&[Greater]), false),
];

pub(super) fn term(whole: &str, word: &Word, allowance: &Allowance) -> Result<Term, FilterError> {
    if let Some(at) = word.unclosed {
        return Err(FilterError::new(at..word.at.end, "this quote is never closed"));
    }
    let bangs = word.letters.iter().take_while(|letter| letter.is('!')).count();
    let letters = &word.letters[bangs..];
    let is_name = |letter: &&Letter| letter.c.is_ascii_alphanumeric() && !letter.quoted;
    let (name, rest) = letters.split_at(letters.iter().take_while(is_name).count());
    let starts =
        |sign: &str| rest.len() >= sign.len() && sign.chars().zip(rest).all(|(c, it)| it.is(c));
    let (test, negates) = match OPERATORS.into_iter().find(|(sign, ..)| starts(sign)) {
        Some((sign, operator, negates)) if !name.is_empty() => {
            let (sign, value) = rest.split_at(sign.len());
            let at = words::place(sign, &word.at);
            (comparison(name, operator, at, value, allowance)?, negates)
        }
        Some((_, Operator::Like | Operator::Exactly, _)) => {
            let message = "a field must come right before `=`, as in `comm=postgres`";
            return Err(FilterError::new(words::place(&rest[..1], &word.at), message));
        }
        Some((sign, Operator::Order(_), _)) if rest.len() == sign.len() => {
            let message = "a comparison takes no spaces, as in `latency>10ms`";
            return Err(FilterError::new(word.at.clone(), message));
        }
        _ if letters.is_empty() && bangs > 0 => {
            return Err(FilterError::new(word.at.clone(), "`!` needs a term right after it"));
        }
        _ if rest.is_empty() && words::text(name) == "errors" => (Test::Failed, false),
        _ => {
            let word = substring(letters, allowance).map_err(|e| bad_regex(word.at.clone(), &e))?;
            (Test::Word { word, cut: cut_task_name(&words::literal(letters)) }, false)
        }
    };
    Ok(Term { text: whole[word.at.clone()].into(), negated: (bangs % 2 == 1) != negates, test })
}

fn substring(letters: &[Letter], allowance: &Allowance) -> Result<Regex, regex::Error> {
    let literal = words::literal(letters);
    let (mut regex, mut has_capital) = (String::new(), false);
    for chunk in literal.utf8_chunks() {
        has_capital |= chunk.valid().chars().any(char::is_uppercase);
        regex += &regex::escape(chunk.valid());
        regex += "(?-u:";
        push_literal(&mut regex, &Name::from(chunk.invalid()).to_string());
        regex += ")";
    }
    allowance.compile(RegexBuilder::new(&regex).case_insensitive(!has_capital))
}

/// The library draws the pattern above its verdict, which is all that one line has room for.
fn bad_regex(at: Range<usize>, error: &regex::Error) -> FilterError {
    if let regex::Error::CompiledTooBig(limit) = error {
        let message = format!(
            "the filter's patterns need more than the limit of {} MiB; use fewer or simpler ones",
            limit >> 20
        );
        return FilterError::new(at, message);
    }
    let text = error.to_string();
    let why = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
    FilterError::new(at, format!("bad pattern: {why}"))
}

fn comparison(
    name: &[Letter],
    operator: Operator,
    sign_at: Range<usize>,
    value: &[Letter],
    allowance: &Allowance,
) -> Result<Test, FilterError> {
    let (name_at, name) = (words::place(name, &sign_at), words::text(name));
    let values = words::alternatives(value, operator == Operator::Like);
    let wrong = |value, message| FilterError::new(words::place(value, &sign_at), message);
    if let Ok(figure) = name.parse() {
        let orderings = match operator {
            Operator::Order(orderings) => orderings,
            Operator::Like | Operator::Exactly => &[Equal],
            Operator::Regex => {
                return Err(FilterError::new(sign_at, format!("`{name}` takes < <= = != >= or >")));
            }
        };
        let numbers =
            values.iter().map(|it| number(figure, &words::text(it)).map_err(|e| wrong(it, e)));
        return Ok(Test::Figure(figure, orderings, numbers.collect::<Result<_, _>>()?));
    }
    let field: Field = name.parse().map_err(|_| {
        let names =
            Field::ALL.iter().map(|it| it.name()).chain(CallFigure::ALL.iter().map(|it| it.name()));
        FilterError::new(name_at, UnknownName::new("field", &name, names))
    })?;
    let choices = match operator {
        Operator::Order(_) => {
            let message =
                format!("`{name}` takes =, != or ~; only latency, bytes, fd and ret are compared");
            return Err(FilterError::new(sign_at, message));
        }
        Operator::Regex => {
            let regex = allowance.compile(&mut RegexBuilder::new(&words::text(value)));
            vec![Alternative::Regex(
                regex.map_err(|e| bad_regex(words::place(value, &sign_at), &e))?,
            )]
        }
        _ => {
            let exact = operator == Operator::Exactly;
            let choices = values
                .iter()
                .map(|it| choice(field, exact, it, allowance).map_err(|e| wrong(it, e)));
            choices.collect::<Result<_, _>>()?
        }
    };
    Ok(Test::Field(field, choices))
}

fn number(figure: CallFigure, text: &str) -> Result<i128, String> {
    match figure {
        _ if text.is_empty() => Err(format!("`{figure}` needs a number right after the sign")),
        CallFigure::Latency => {
            text.parse::<Nanos>().map(|it| it.0.into()).map_err(|e| e.to_string())
        }
        CallFigure::Bytes => text.parse::<Bytes>().map(|it| it.0.into()).map_err(|e| e.to_string()),
        CallFigure::Fd | CallFigure::Ret => text.parse().map_err(|_| not_a_number(text)),
    }
}

fn not_a_number(text: &str) -> String {
    format!("`{}` is not a number", Name::from(text))
}

fn choice(
    field: Field,
    exact: bool,
    value: &[Letter],
    allowance: &Allowance,
) -> Result<Alternative, String> {
    let text = words::text(value);
    let spelled = |name: String| Alternative::Text(Pattern::exact(name.as_str().into()));
    let pattern = |letters: &[Letter]| match exact {
        true => Ok(Pattern::exact(words::literal(letters))),
        false => Pattern::new(field, &words::text(letters), allowance)
            .map_err(|e| bad_regex(0..0, &e).message),
    };
    let is_glob = !exact && text.contains(GLOB_MARKS);
    let explain = |error: UnknownName| error.to_string();
    Ok(match field {
        _ if matches!(value, [only] if only.is('-')) => Alternative::Unknown,
        Field::Stack => {
            let anchored = value.split_first().filter(|(first, _)| first.is(';'));
            let frames = anchored.map_or(value, |(_, rest)| rest).split(|letter| letter.is(';'));
            let patterns = frames.filter(|_| !value.is_empty()).map(pattern);
            let whole = exact || value.is_empty();
            let patterns = patterns.collect::<Result<_, _>>()?;
            Alternative::Frames {
                patterns,
                outermost: whole || anchored.is_some(),
                innermost: whole,
            }
        }
        _ if is_glob || text.is_empty() => Alternative::Text(pattern(value)?),
        Field::Op => spelled(text.to_ascii_lowercase().parse::<Op>().map_err(explain)?.to_string()),
        Field::Cause => {
            spelled(text.to_ascii_lowercase().parse::<Cause>().map_err(explain)?.to_string())
        }
        Field::Errno => spelled(text.parse::<Errno>().map_err(explain)?.to_string()),
        Field::Flags => {
            let (mask, value) = OpenFlags::parse_masked(&text).map_err(explain)?;
            Alternative::Flags { mask: if exact { u32::MAX } else { mask }, value }
        }
        _ if field.is_number() => {
            spelled(text.parse::<u32>().map_err(|_| not_a_number(&text))?.to_string())
        }
        Field::Syscall if !exact => {
            check_syscall(&text).map_err(explain)?;
            Alternative::Text(pattern(value)?)
        }
        _ => Alternative::Text(pattern(value)?),
    })
}

/// An import can have any name for a syscall, so only a near miss of a real one is a mistake.
pub(super) fn check_syscall(name: &str) -> Result<(), UnknownName> {
    let names = || {
        let x86_64 = syscalls::x86_64::Sysno::iter().map(|call| call.name());
        let x86 = syscalls::x86::Sysno::iter().map(|call| call.name());
        let arm64 = syscalls::aarch64::Sysno::iter().map(|call| call.name());
        x86_64.chain(x86).chain(arm64).chain(["fault", "writeback"])
    };
    if name.contains([':', '#'])
        || names().any(|known| known == name)
        || nearest(name, names()).is_none()
    {
        return Ok(());
    }
    Err(UnknownName::new("syscall", name, names()))
}
