//! `iortop diff`

use std::path::PathBuf;
use std::slice;

use iortop_formats::diff::{Comparison, ComparisonOptions};
use iortop_formats::text::Ink;
use iortop_profile::error::{Failure, Result};
use iortop_profile::model::Profile;
use iortop_profile::{Bytes, Cancel, build};

use crate::args::{Common, View};
use crate::load::{self, Loaded};
use crate::message::warn;
use crate::output::{self, Target};

const EXAMPLES: &str = "\
Examples:
  iortop diff before.ior.zst after.ior.zst
  iortop diff monday.ior.zst friday.ior.zst --rate --by comm,syscall
  iortop diff before.ior.zst after.ior.zst --format svg -o change.svg";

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

    let (before, after) = read_both(args, common.budget().diff_side())?;
    let notes = [("before", &before), ("after", &after)].map(|(side, profile)| {
        let mut notes = iortop_formats::export::notes(profile);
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
        comparison.notes().iter().for_each(warn);
    }
    let ink = Ink::new(common.color() && target == Target::Stdout);
    output::write(&target, |out| match format {
        Format::Text => Ok(comparison.write_text(out, ink)?),
        Format::Json => Ok(comparison.write_json(out)?),
        Format::Svg => Ok(comparison.write_svg(out, &notes)?),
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
        (None, None) => {
            Err(Failure::usage("there is nothing to compare with", "iortop diff BEFORE AFTER"))
        }
    }
}

fn compare(before: &Profile, after: &Profile, args: &Args, format: Format) -> Result<Comparison> {
    let Args { view, rate, .. } = args;
    if *rate && (before.span().is_none() || after.span().is_none()) {
        return Err(Failure::new("--rate needs times, and an import has none", "leaving it out"));
    }
    for profile in [before, after] {
        view.metric_for(profile)?;
    }
    let options = build!(ComparisonOptions {
        metric: view.metric,
        rate: *rate,
        top: view.top,
        for_flame_graph: format == Format::Svg
    });
    let (before, after) = ((before, &view.query(before)?), (after, &view.query(after)?));
    Ok(Comparison::new(before, after, &options, &Cancel::default())?)
}
