//! `iortop doctor`

use std::process::ExitCode;

use iortop_capture::{Check, Verdict};
use iortop_formats::text::{Ink, Tone, paragraph};
use iortop_profile::error::Result;

use crate::args::Common;
use crate::budget::raise_open_file_limit;
use crate::message::out_of_descriptors;
use crate::output::{self, Target};

pub fn run(common: Common) -> Result<ExitCode> {
    raise_open_file_limit();
    let checks = iortop_capture::doctor();
    // Any check can fail for want of a descriptor, and would blame the machine.
    checks.iter().find_map(|check| out_of_descriptors(&check.detail)).map_or(Ok(()), Err)?;
    let worst = checks.iter().map(|check| check.verdict).max().unwrap_or(Verdict::Passed);
    let width = checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
    let ink = Ink::new(common.color());
    output::write(&Target::Stdout, |out| {
        for Check { name, verdict, detail, remedy } in &checks {
            let (tone, word) = match verdict {
                Verdict::Passed => (Tone::Good, "ok"),
                Verdict::Limited => (Tone::Caution, "limited"),
                Verdict::Failed => (Tone::Bad, "FAILED"),
            };
            let line = paragraph(&format!("{word:8} {name:width$}  "), detail);
            writeln!(out, "{}", line.replacen(word, &ink.paint(tone, word), 1))?;
            if let Some(remedy) = remedy {
                // Not wrapped: it is often a command to paste.
                writeln!(out, "{:8} {:width$}  try: {remedy}", "", "")?;
            }
        }
        let conclusion = match worst {
            Verdict::Passed => "iortop can trace here.",
            Verdict::Limited => "iortop can trace here, with the limits above.",
            Verdict::Failed => "iortop cannot trace here. --replay, report and export still work.",
        };
        Ok(writeln!(out, "\n{}", ink.paint(Tone::Strong, conclusion))?)
    })?;
    Ok(if worst == Verdict::Failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
