//! `iortop report`

use std::path::PathBuf;
use std::process::ExitCode;
use std::str::FromStr;

use iortop_formats::report::{Report, ReportOptions, TouchedFiles};
use iortop_formats::text::Ink;
use iortop_profile::build;
use iortop_profile::error::{Failure, Result};
use iortop_profile::findings::FindingId;
use iortop_profile::model::Field;
use iortop_profile::{Cancel, UnknownName};

use crate::args::{Choice, Common, View};
use crate::load::Loaded;
use crate::message::{say, warn};
use crate::output::{self, Target};

const EXAMPLES: &str = "\
Examples:
  iortop report a.ior.zst
  iortop report a.ior.zst --from 14:02 --to 14:05 --filter comm=postgres
  iortop report /var/lib/iortop --from 03:10 --to 03:20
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
    /// Snapshots, directories of them or imports, which are merged; - is standard input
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
    let Loaded { profile, mut warnings, window, caveats, .. } =
        args.view.window.load(&args.files, common.budget().profile())?;
    if args.touched {
        iortop_formats::export::notes(&profile).iter().chain(&caveats).for_each(warn);
        if !profile.records_field(Field::Path) {
            return Err(Failure::new(
                "--touched needs paths, and this data has none",
                "leaving it out",
            ));
        }
    }
    warnings.extend(caveats);
    let (query, metric) = (args.view.query(window)?, Some(args.view.metric_for(&profile)?));
    let top = args.view.top;
    let options = build!(ReportOptions { query, metric, top, warnings });
    let (ink, cancel) = (Ink::new(common.color()), Cancel::default());
    let findings = if args.touched {
        let touched = TouchedFiles::new(&profile, &options, &cancel)?;
        output::write(&Target::Stdout, |out| match args.format {
            Format::Text => Ok(touched.write_text(out, ink)?),
            Format::Json => Ok(touched.write_json(out)?),
        })?;
        drop(touched);
        let judge = || profile.findings(&options.query, &cancel);
        (!args.fail_on.is_empty()).then(judge).transpose()?.unwrap_or_default()
    } else {
        let report = Report::new(&profile, &options, &cancel)?;
        output::write(&Target::Stdout, |out| match args.format {
            Format::Text => Ok(report.write_text(out, ink)?),
            Format::Json => Ok(report.write_json(out)?),
        })?;
        report.findings().to_vec()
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
    let warnings = loaded.warnings.clone();
    let options = build!(ReportOptions { warnings });
    let report = Report::new(&loaded.profile, &options, &Cancel::default())?;
    output::write(target, |out| Ok(report.write_text(out, Ink::new(false))?)).map(drop)
}
