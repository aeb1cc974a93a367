//! `iortop diff`

use std::path::PathBuf;
use std::slice;

use iortop_formats::diff::{Comparison, ComparisonOptions};
use iortop_formats::text::Ink;
use iortop_profile::error::{Failure, Result};
use iortop_profile::moment::Period;
use iortop_profile::words::from_and_to;
use iortop_profile::{Bytes, Cancel, build};
use jiff::tz::TimeZone;

use crate::args::{Common, View, window};
use crate::load::{self, Archive, Loaded};
use crate::message::{say, warn};
use crate::output::{self, Target};

const EXAMPLES: &str = "\
Examples:
  iortop diff before.ior.zst after.ior.zst
  iortop diff monday.ior.zst friday.ior.zst --rate --by comm,syscall
  iortop diff /var/lib/iortop --before 02:00..02:30 --after 03:00..03:30
  iortop diff before.ior.zst after.ior.zst --format svg -o change.svg";

/// Compare two recordings, or two times of one: did the change help?
///
/// It gives the elapsed time, the totals and the findings that went or came, then the rows of --by
/// (default: path) that changed most. Pids are ignored, and generated names such as tmp_obj_a1B2c3
/// or numbered segments are folded into one row.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A snapshot, a directory of them or an import; - is standard input
    before: PathBuf,

    /// The same; leave it out to compare two times of BEFORE, or its two weights of folded stacks
    after: Option<PathBuf>,

    /// The time to take of the first recording, as in 02:00..02:30; each end is given like --from
    #[arg(long = "before", value_name = "FROM..TO", conflicts_with_all = ["from", "to"])]
    time_before: Option<Period>,

    /// The time to compare it with
    #[arg(long = "after", value_name = "FROM..TO", conflicts_with_all = ["from", "to"])]
    time_after: Option<Period>,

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
    let notes = [("before", &before), ("after", &after)].map(|(side, loaded)| {
        let Loaded { profile, caveats, .. } = loaded;
        let mut notes = [iortop_formats::export::notes(profile), caveats.clone()].concat();
        if args.after.is_none() && args.time_before.is_none() {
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

fn read_both(args: &Args, each: Bytes) -> Result<(Loaded, Loaded)> {
    let open = |path| Archive::open(slice::from_ref(path), each);
    let read = |path, time, option| match time {
        Some(time) => read_time(&mut open(path)?, time, option, each),
        None => args.view.window.load(slice::from_ref(path), each),
    };
    let nothing_to_compare = || {
        Failure::usage(
            "there is nothing to compare with",
            "iortop diff BEFORE AFTER, or one recording with --before FROM..TO --after FROM..TO",
        )
    };
    match (&args.after, args.time_before, args.time_after) {
        (Some(second), before, after) => {
            Ok((read(&args.before, before, "before")?, read(second, after, "after")?))
        }
        (None, Some(before), Some(after)) => {
            let mut archive = open(&args.before)?;
            let before = read_time(&mut archive, before, "before", each)?;
            Ok((before, read_time(&mut archive, after, "after", each)?))
        }
        (None, None, None) if !load::has_directory(slice::from_ref(&args.before)) => {
            let mut both = read(&args.before, None, "before")?;
            let profile = both.before.take().ok_or_else(nothing_to_compare)?;
            Ok((Loaded { profile, ..Loaded::default() }, both))
        }
        (None, ..) => Err(nothing_to_compare()),
    }
}

fn read_time(archive: &mut Archive, time: Period, side: &str, budget: Bytes) -> Result<Loaded> {
    let start = format!("the start of --{side}");
    let span = window::resolve(time, archive.span(), [&start, "its end"])?;
    let (loaded, when) =
        (archive.load(Some(span), budget)?, from_and_to(span, &TimeZone::system()));
    if loaded.profile.segments().is_empty() {
        let cause = format!("--{side}: nothing was recorded from {when}");
        return Err(Failure::new(cause, "another time; `iortop --replay` shows the gaps"));
    }
    // A time of day does not say which day it has come to mean.
    say(format_args!("{side}: {when}"));
    Ok(loaded)
}

fn compare(before: &Loaded, after: &Loaded, args: &Args, format: Format) -> Result<Comparison> {
    let Args { view, rate, .. } = args;
    let queries = (view.query(before.window)?, view.query(after.window)?);
    let (before, after) = (&before.profile, &after.profile);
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
    Ok(Comparison::new((before, &queries.0), (after, &queries.1), &options, &Cancel::default())?)
}
