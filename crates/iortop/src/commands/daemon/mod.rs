//! `iortop daemon`
//!
//! ```text
//!          ┌─▶ Appender ── finished pieces ──┐
//! capture ─┤                                 ├─▶ Keeper: folds, deletes, and saves incidents
//!          └─▶ Watch ───── incidents ────────┘
//! ```
//!
//! The appender and the keeper have a thread each, so that folding never delays the newest seconds.
//! With `--listen`, [`Metrics`] takes the capture too.

mod appender;
mod fold;
mod health;
mod incident;
mod inventory;
mod keeper;
mod live_piece;
mod metrics;
mod retention;
#[cfg(test)]
mod tests;
mod trigger;
mod watch;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use iortop_profile::error::{Failure, Result};
use iortop_profile::query::Filter;
use iortop_profile::{Bytes, Nanos};

use self::appender::Appender;
use self::health::Health;
use self::keeper::Keeper;
use self::metrics::Metrics;
use self::retention::Retention;
use self::watch::Watch;
use crate::args::{self, Common, FilterText, Scope};
use crate::output;
use crate::session::{self, Sink};

const EXAMPLES: &str = "\
Examples:
  iortop daemon --dir /var/lib/iortop --waits-only --trigger 'op=sync latency>500ms'
  iortop --replay /var/lib/iortop --from 03:10 --to 03:20
  iortop diff /var/lib/iortop --before 02:00..02:30 --after 03:00..03:30";

/// Keep recording into a directory, so that the past can be looked at
///
/// The last hour keeps whole seconds. Older time gets coarser, with the same totals, and then goes.
/// Every command that reads a snapshot takes the directory, also while it is written.
///
/// It stays in the foreground, stops as record does, and carries on in the same directory when it is
/// started again. A kill or a power cut takes at most the last 5 seconds.
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "iortop daemon --dir DIR [SCOPE] [OPTIONS]")]
pub struct Args {
    /// Where to keep the history; it is made if it is missing
    #[arg(long, value_hint = clap::ValueHint::DirPath)]
    dir: PathBuf,

    /// Delete history that is older than this; incidents stay while there is room
    #[arg(long, value_name = "DURATION", default_value = "7d", value_parser = args::second_or_more)]
    keep: Nanos,

    /// Fold and delete early to keep history and incidents within this
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = args::memory)]
    max_disk: Bytes,

    /// Save an incident when a call matches, as in 'op=sync latency>500ms'; may be repeated
    ///
    /// An incident is the minute before and 10 seconds after, in DIR/incidents. A call that has not
    /// returned matches too. A trigger costs nothing for calls that are quicker than its latency>.
    #[arg(long, value_name = "EXPR")]
    trigger: Vec<FilterText>,

    /// Serve /metrics for Prometheus on this port of loopback, or on IP:PORT
    ///
    /// Series are by container, mount, operation and cause, and at most 2,000. There is no TLS and no
    /// password. Without this option, no socket is opened.
    #[arg(long, value_name = "ADDR")]
    listen: Option<metrics::Address>,

    #[command(flatten)]
    scope: Scope,
}

pub fn run(args: &Args, common: Common) -> Result<ExitCode> {
    let budget = common.budget();
    let mut plan = args.scope.plan(budget, None);
    let triggers: Vec<_> = args.trigger.iter().map(|given| given.0.clone()).collect();
    triggers.iter().try_for_each(|trigger| check(trigger, plan.options.waits_only))?;
    plan.options.follows_clock = true;
    plan.options.each_call = !triggers.is_empty();
    plan.options.least_latency =
        triggers.iter().map(Filter::least_latency).min().unwrap_or_default();

    let retention = Retention { keep: args.keep, max_disk: args.max_disk, budget };
    let (health, (deliveries, delivered)) = (Arc::<Health>::default(), mpsc::channel());
    let metrics = args.listen.map(|at| Metrics::bind(at, Arc::clone(&health))).transpose()?;
    let (dir, its_health) = (args.dir.clone(), Arc::clone(&health));
    let open = move || Keeper::open(&dir, retention, its_health, delivered);
    // On a disk that is frozen from the start, it is better to fail than to seem to run.
    let keeper = output::open_in_time(Some(Duration::ZERO), open)?;

    let directory = keeper.directory();
    let mut sinks: Vec<Box<dyn Sink>> = Vec::new();
    if !triggers.is_empty() {
        let (health, keeper) = (Arc::clone(&health), deliveries.clone());
        sinks.push(Box::new(Watch { triggers, retention, health, keeper }));
    }
    sinks.push(Box::new(Appender { directory, retention, health, keeper: deliveries }));
    sinks.push(Box::new(keeper));
    sinks.extend(metrics.map(|metrics| Box::new(metrics) as _));
    session::run(&plan, sinks)
}

/// Refuses a trigger that would match always or never.
fn check(trigger: &Filter, is_waits_only: bool) -> Result<()> {
    if trigger.is_empty() {
        let remedy = "--trigger 'op=sync latency>500ms'";
        return Err(Failure::usage("a trigger is empty, and would match every call", remedy));
    }
    if is_waits_only && trigger.needs_results() {
        return Err(Failure::usage(
            format!(
                "the trigger `{trigger}` needs what a call returns, which --waits-only does not see"
            ),
            "a trigger on latency, or leaving out --waits-only",
        ));
    }
    Ok(())
}
