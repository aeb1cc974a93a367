//! `iortop report`

mod gather;
mod json;
mod tables;
mod text;
mod touched;

use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;

use anyhow::Result;
use iortop_profile::findings::FindingId;
use iortop_profile::{Cancel, UnknownName};

use self::gather::Report;
use crate::args::{Choice, Common, View};
use crate::load::Loaded;
use crate::message::{say, warn};
use crate::output::{self, Target};
use crate::text::Ink;

const EXAMPLES: &str = "\
Examples:
  iortop report a.ior.zst
  iortop report a.ior.zst --from 14:02 --to 14:05 --filter comm=postgres
  iortop report a.ior.zst --by user,mount --metric write
  iortop report build.ior.zst --touched --filter path=$PWD
  iortop report tests.ior.zst --fail-on sync-per-write,small-writes";

/// Sum recordings up, as text for a ticket or as JSON
///
/// It gives the totals, how much of each top process's time was I/O, the top directories, files and
/// syscalls, the errors, and the findings. With --by, one table of those fields takes the place of
/// the usual ones. A table has 10 rows unless --top is given.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Snapshots or imports, which are merged; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// What to write
    #[arg(long, default_value = "text")]
    format: Format,

    /// List every file that was read, written, created or deleted instead
    #[arg(long, conflicts_with = "by")]
    touched: bool,

    /// Exit with 3 when one of these findings is raised
    #[arg(long, value_name = "FINDING,...", value_delimiter = ',')]
    #[arg(value_parser = Choice::<Fatal>::of(Fatal::names()))]
    fail_on: Vec<Fatal>,

    #[command(flatten)]
    view: View,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// A value of `--fail-on`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fatal {
    Any,
    Only(FindingId),
}

impl Fatal {
    fn names() -> impl Iterator<Item = &'static str> {
        ["any"].into_iter().chain(FindingId::ALL.iter().copied().map(FindingId::name))
    }
}

impl FromStr for Fatal {
    type Err = UnknownName;

    fn from_str(text: &str) -> Result<Self, UnknownName> {
        match text {
            "any" => Ok(Self::Any),
            _ => text.parse().map(Self::Only).or(Err(UnknownName::new(
                "finding",
                text,
                Self::names(),
            ))),
        }
    }
}

pub fn run(args: &Args, common: Common) -> Result<ExitCode> {
    let loaded = Loaded::read(&args.files, common.profile_memory())?;
    let ink = Ink { color: common.color() };
    let findings = if args.touched {
        iortop_formats::notes(&loaded.profile).iter().for_each(warn);
        touched::write(&loaded.profile, &args.view, args.format, ink)?;
        let query = args.view.query(&loaded.profile)?;
        let judge = || loaded.profile.findings(&query, &Cancel::default());
        (!args.fail_on.is_empty()).then(judge).transpose()?.unwrap_or_default()
    } else {
        let report = Report::gather(&loaded, &args.view)?;
        output::write(&Target::Stdout, |out| match args.format {
            Format::Text => Ok(text::write(out, &report, ink)?),
            Format::Json => json::write(out, &report),
        })?;
        report.findings
    };

    let is_fatal =
        |id| args.fail_on.contains(&Fatal::Any) || args.fail_on.contains(&Fatal::Only(id));
    let mut status = ExitCode::SUCCESS;
    for finding in findings.iter().filter(|finding| is_fatal(finding.id)) {
        say(format_args!("--fail-on {}: {}", finding.id, finding.message));
        status = ExitCode::from(3);
    }
    Ok(status)
}

/// Writes the report that no option has changed.
pub fn write_plain(target: &Target, loaded: &Loaded) -> Result<()> {
    let report = Report::gather(loaded, &View::default())?;
    output::write(target, |out| Ok(text::write(out, &report, Ink { color: false })?)).map(drop)
}
