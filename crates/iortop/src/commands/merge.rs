//! `iortop merge`

use std::path::PathBuf;

use iortop_formats::snapshot::SnapshotWriter;
use iortop_profile::error::Result;
use iortop_profile::model::Profile;
use iortop_profile::{Bytes, Detail};

use crate::args::Common;
use crate::args::window::Window;
use crate::load::{self, Archive, Loaded};
use crate::message::warn;
use crate::output::{self, Target};

const EXAMPLES: &str = "\
Examples:
  iortop merge hosts/*.ior.zst -o fleet.ior.zst
  iortop merge /var/lib/iortop --from 03:10 --to 03:20 -o incident.ior.zst";

/// Join recordings into one snapshot, or cut a time out of them
///
/// They may come from different hosts and times. Where two snapshots of one capture overlap, the
/// overlap counts once. This also turns an import or a .partial file into an ordinary snapshot.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Snapshots, directories of them or imports; - is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The snapshot to write; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    #[command(flatten)]
    window: Window,
}

pub fn run(args: &Args, common: Common) -> Result<()> {
    let target = Target::of(Some(&args.output));
    target.require_binary("a snapshot")?;
    target.warn_unless_snapshot();
    target.check()?;
    if args.window.is_given() || load::has_directory(&args.files) {
        return copy(args, &target, common.budget().profile());
    }
    let Loaded { profile, view, .. } = Loaded::read(&args.files, common.budget().profile())?;
    if profile.segments().iter().any(|segment| segment.detail() > Detail::Whole) {
        warn("some detail is folded, and the totals are exact; a larger --max-memory folds less");
    }
    output::write(&target, |out| {
        Ok(iortop_formats::snapshot::write_snapshot(out, &profile, &view)?)
    })?;
    Ok(())
}

/// Writes each segment as it is read, so that nothing has to be folded.
fn copy(args: &Args, target: &Target, budget: Bytes) -> Result<()> {
    load::require_not_among(target, &args.files)?;
    let mut archive = Archive::open(&args.files, budget)?;
    let window = args.window.within(archive.span())?;
    output::write(target, |out| {
        let mut snapshot = SnapshotWriter::new(out, archive.view())?;
        let mut segments = archive.segments(window, budget);
        while let Some(segment) = segments.next(&Profile::default())? {
            snapshot.append(&segment)?;
        }
        Ok(snapshot.finish().map(drop)?)
    })?;
    archive.warn();
    archive.caveats(window).iter().for_each(warn);
    Ok(())
}
