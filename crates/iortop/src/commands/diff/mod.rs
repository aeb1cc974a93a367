//! `iortop diff`

mod json;
mod text;

use std::path::PathBuf;
use std::slice;

use anyhow::Result;
use iortop_profile::diff::{Diff, DiffOptions};
use iortop_profile::model::{Field, Metric, Profile};
use iortop_profile::query::Query;
use iortop_profile::{Bytes, Cancel, build};

use super::export;
use crate::args::{Common, View};
use crate::load::{self, Loaded};
use crate::message::{failure, usage, warn};
use crate::output::{self, Target};
use crate::text::Ink;

const EXAMPLES: &str = "\
Examples:
  iortop diff before.ior.zst after.ior.zst
  iortop diff monday.ior.zst friday.ior.zst --rate --by comm,syscall
  iortop diff before.ior.zst after.ior.zst --format svg -o change.svg";

const USUAL_ROWS: usize = 15;

/// Compare two recordings: did the change help?
///
/// It gives the elapsed time, the totals and the findings that went or came, then the rows of --by
/// (default: path) that changed most. Pids are ignored, and generated names such as tmp_obj_a1B2c3
/// or numbered segments are folded into one row.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A snapshot or an import; - is standard input
    before: PathBuf,

    /// The same; leave it out when BEFORE is folded stacks with two weights
    after: Option<PathBuf>,

    /// Compare figures per second, for recordings of different lengths
    #[arg(long)]
    rate: bool,

    /// What to write [default: by the ending of -o, or else text]
    #[arg(long)]
    format: Option<Format>,

    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    view: View,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Svg,
}

/// A diff, with what was asked of it.
struct Comparison {
    diff: Diff,
    options: DiffOptions,
    top: usize,
}

pub fn run(args: &Args, common: Common) -> Result<()> {
    let target = Target::of(args.output.as_deref());
    let ending = target.path().extension().and_then(|ending| ending.to_str());
    let by_ending = ending.and_then(|ending| clap::ValueEnum::from_str(ending, true).ok());
    let format = args.format.or(by_ending).unwrap_or(Format::Text);
    if args.format.or(by_ending).is_none() {
        target.warn_unless_text("-o FILE.svg or -o FILE.json, which are the other formats of diff");
    }
    let paths: Vec<_> = [&args.before].into_iter().chain(&args.after).cloned().collect();
    load::require_one_stdin(&paths)?;
    load::require_not_among(&target, &paths)?;
    target.check()?;

    // A diff holds both runs, a table of each, and the names that match them up.
    let (before, after) = read_both(args, Bytes(common.profile_memory().0 / 3))?;
    let notes = [("before", &before), ("after", &after)].map(|(side, profile)| {
        let mut notes = iortop_formats::notes(profile);
        if args.after.is_none() {
            // The source's note is that the file has two weights, and both are shown here.
            let of_source = profile.overview(None).notes;
            notes.retain(|note| !of_source.contains(note));
        }
        notes.into_iter().map(move |note| format!("{side}: {note}"))
    });
    let notes: Vec<_> = notes.into_iter().flatten().collect();
    notes.iter().for_each(warn);
    let comparison = compare(&before, &after, args, format)?;
    if format != Format::Text {
        comparison.diff.notes().iter().for_each(warn);
    }
    let ink = Ink { color: common.color() && target == Target::Stdout };
    output::write(&target, |out| match format {
        Format::Text => Ok(text::write(out, &comparison, ink)?),
        Format::Json => json::write(out, &comparison),
        Format::Svg => iortop_formats::diff_svg(out, &comparison.diff, comparison.options, &notes)
            .map_err(export::explain),
    })?;
    Ok(())
}

fn read_both(args: &Args, each: Bytes) -> Result<(Profile, Profile)> {
    let first = Loaded::read(slice::from_ref(&args.before), each)?;
    match (&args.after, first.before) {
        (Some(after), _) => {
            Ok((first.profile, Loaded::read(slice::from_ref(after), each)?.profile))
        }
        (None, Some(before)) => Ok((before, first.profile)),
        (None, None) => Err(usage("there is nothing to compare with", "iortop diff BEFORE AFTER")),
    }
}

fn compare(before: &Profile, after: &Profile, args: &Args, format: Format) -> Result<Comparison> {
    let Args { view, rate, .. } = args;
    if *rate && (before.span().is_none() || after.span().is_none()) {
        return Err(failure("--rate needs times, and an import has none", "leaving it out"));
    }
    // Where the sides differ in what they know, calls are what both have.
    let metrics = (view.metric_for(before)?, view.metric_for(after)?);
    let metric = if metrics.0 == metrics.1 { metrics.0 } else { Metric::Count };
    let both_have = |field: &Field| before.records_field(*field) && after.records_field(*field);
    let mut fields = view.by();
    if fields.is_empty() {
        fields = if format == Format::Svg { after.flame_defaults().0 } else { vec![Field::Path] };
        fields.retain(both_have);
    }
    if fields.is_empty() {
        fields.push(Field::Stack);
    }
    let query = |profile| anyhow::Ok(build!(Query { by: fields.clone(), ..view.query(profile)? }));
    let options = build!(DiffOptions { metric, rate: *rate });
    let diff =
        Diff::new((before, &query(before)?), (after, &query(after)?), options, &Cancel::default())?;
    Ok(Comparison { diff, options, top: view.top.unwrap_or(USUAL_ROWS) })
}
