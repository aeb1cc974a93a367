//! Command lines that do not parse: what is plainly meant is done, and the rest gets a tip.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::{fs, process};

use clap::error::{ContextKind, ContextValue, ErrorKind};
use iortop_profile::Name;

use crate::load::holds_snapshots;
use crate::message::{inert, quoted};

const BATCH: &str = "without the screen, `iortop trace` prints a line for each call, and \
                     `iortop record -d 10 -o - | iortop report -` sums up 10 seconds";
const TIMED: &str = "to stop after a time: iortop record -d 10; on the screen, w sets the window";
const NO_PID: &str = "pidof and pgrep print nothing when no process has that name; --comm NAME \
                      waits for one";
const IOTOP: &str = "iotop's -a, -o and -P are not needed: only what is busy is listed, the key 2 \
                     shows processes, and w sums up since the start. Here -o FILE saves a snapshot";

/// `-p 1 2` and `-p '1 2'`, which is what `pidof` and `pgrep` leave, as `-p 1,2`.
pub fn join_ids(words: Vec<OsString>) -> Vec<OsString> {
    let ids = |text: &str| {
        let ids: Vec<_> =
            text.split([',', ' ', '\t', '\n', '\r']).filter(|id| !id.is_empty()).collect();
        let are_ids =
            !ids.is_empty() && ids.iter().all(|id| id.bytes().all(|byte| byte.is_ascii_digit()));
        are_ids.then(|| ids.join(","))
    };
    let (mut joined, mut words) = (Vec::new(), words.into_iter().peekable());
    while let Some(word) = words.next_if(|word| word != "--") {
        let text = word.to_str().unwrap_or_default();
        let attached = ["--pid=", "--tid=", "-p"].into_iter().find_map(|flag| {
            Some((flag.trim_end_matches('='), Some(ids(text.strip_prefix(flag)?)?)))
        });
        let apart = ["--pid", "--tid", "-p", "-ap"].contains(&text).then_some((text, None));
        let Some((flag, first)) = attached.or(apart) else {
            joined.push(word);
            continue;
        };
        let mut list = Vec::from_iter(first);
        while let Some(more) = words.peek().and_then(|word| ids(word.to_str()?)) {
            list.push(more);
            words.next();
        }
        joined.push(flag.into());
        joined.extend((!list.is_empty()).then(|| list.join(",").into()));
    }
    joined.into_iter().chain(words).collect()
}

/// The word that the parser had no use for.
fn stray(error: &clap::Error) -> Option<&str> {
    match (error.kind(), error.get(ContextKind::InvalidArg)) {
        (ErrorKind::UnknownArgument, Some(ContextValue::String(word))) => Some(word),
        _ => None,
    }
}

/// Whether no command comes before `--`.
fn opens_screen(words: &[OsString], iortop: &clap::Command) -> bool {
    let mut options = words.iter().skip(1).take_while(|word| *word != "--");
    !options.any(|word| iortop.find_subcommand(word).is_some())
}

/// The same line with `--replay` before a stray file.
pub fn as_replay(
    error: &clap::Error,
    words: &[OsString],
    iortop: &clap::Command,
) -> Option<Vec<OsString>> {
    let stray = stray(error).filter(|_| opens_screen(words, iortop))?;
    let is_stray = |pair: &[OsString]| pair[1].to_string_lossy() == stray && pair[0] != "--replay";
    let at = words.windows(2).position(is_stray)? + 1;
    let is_data =
        fs::metadata(&words[at]).is_ok_and(|file| !file.is_dir() && file.mode() & 0o111 == 0);
    let is_history = holds_snapshots(words[at].as_ref());
    let is_file = is_data || is_history || stray == "-" || stray.contains(".ior.zst");
    is_file.then(|| [&words[..at], &["--replay".into()], &words[at..]].concat())
}

/// iotop's `-aoP` would parse, as `--all` and a snapshot called `P`.
pub fn refuse_iotop_flags(
    words: &[OsString],
    iortop: &mut clap::Command,
) -> Result<(), clap::Error> {
    let is_iotops = |word: &&OsString| {
        let flags = word.as_bytes().strip_prefix(b"-").unwrap_or_default();
        flags.iter().all(|flag| b"aoPbktq".contains(flag))
            && flags.iter().rev().skip(1).any(|&flag| flag == b'o')
    };
    match words.iter().take_while(|word| *word != "--").find(is_iotops) {
        Some(word) if opens_screen(words, iortop) => {
            let text = format!("'{}' are options of iotop\n\n  tip: {IOTOP}", word.display());
            Err(iortop.error(ErrorKind::UnknownArgument, text))
        }
        _ => Ok(()),
    }
}

fn tip(error: &clap::Error, words: &[OsString], iortop: &clap::Command) -> Option<String> {
    let is_screen = opens_screen(words, iortop);
    let lacks_output = error.kind() == ErrorKind::InvalidValue
        && error
            .get(ContextKind::InvalidArg)
            .is_some_and(|arg| arg.to_string().starts_with("--output "));
    if is_screen && lacks_output {
        return Some(IOTOP.into());
    }
    let is_pid =
        error.get(ContextKind::InvalidArg).is_some_and(|arg| arg.to_string().starts_with("--pid "));
    if is_pid && error.get(ContextKind::InvalidValue).is_some_and(|it| it.to_string().is_empty()) {
        return Some(NO_PID.into());
    }
    let word = stray(error)?;
    let traces =
        error.get(ContextKind::Usage).is_some_and(|usage| usage.to_string().contains("CMD"));
    let is_first = words.get(1).is_some_and(|first| first == word);
    let is_near = |name: &&str| strsim::osa_distance(name, word) <= name.len() / 3;
    Some(match (word, iortop.get_subcommands().map(clap::Command::get_name).find(is_near)) {
        _ if !traces => return None,
        ("-b" | "--batch" | "-t" | "-q", _) => BATCH.into(),
        ("-n" | "--iter" | "-d" | "--delay" | "--duration", _) => TIMED.into(),
        ("-P" | "--processes" | "--only" | "--accumulated", _) => IOTOP.into(),
        _ if word.starts_with('-') => return None,
        (_, Some(name)) if is_first => format!("did you mean `iortop {name}`?"),
        _ if word.parse::<u32>().is_ok() => format!("to trace a process: --pid {word}"),
        _ => format!("a command to trace goes after two dashes: -- {}", quoted(word)),
    })
}

/// Prints a usage error with its tip, or the help, and exits.
pub fn exit(mut error: clap::Error, words: &[OsString], iortop: &clap::Command) -> ! {
    let is_plain = |text: &str| inert(text) == text && !text.contains('\n');
    match tip(&error, words, iortop) {
        Some(tip) => {
            error.remove(ContextKind::SuggestedArg);
            error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        // clap would suggest `-- -x`, which here runs a command called `-x`.
        None if stray(&error).is_some() => drop(error.remove(ContextKind::Suggested)),
        None => {}
    }
    if words.iter().all(|word| is_plain(&word.to_string_lossy())) || !error.use_stderr() {
        error.exit();
    }
    // clap quotes what was typed as it is, between escape sequences of its own.
    let typed = error.context().filter_map(|(kind, value)| match value {
        ContextValue::String(text) => Some((kind, Name::from(text.as_str()).to_string())),
        _ => None,
    });
    for (kind, text) in typed.collect::<Vec<_>>() {
        error.insert(kind, ContextValue::String(text));
    }
    crate::message::relay::send(inert(&error.render().to_string()));
    process::exit(error.exit_code())
}
