//! The ledger and the daemon's health, in the terms of Prometheus.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use iortop_profile::model::{Cause, Field, MountSpace};
use iortop_profile::{Nanos, Unit, Value};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge, Histogram, Info};
use prometheus_client::registry::Registry;

use super::amount::{Amount, BOUNDS};
use super::family::{FIELDS, Family, IN_FLIGHT};
use super::labels::{Labels, OTHER, UNKNOWN, text_of};
use super::ledger::Ledger;
use crate::commands::daemon::health::Health;

#[derive(Debug)]
pub struct Page {
    ledger: Mutex<Ledger>,
    health: Arc<Health>,
}

impl Page {
    pub fn new(ledger: Ledger, health: Arc<Health>) -> Arc<Self> {
        Arc::new(Self { ledger: Mutex::new(ledger), health })
    }

    /// Nothing waits for a client while it holds this.
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn registry(self: &Arc<Self>) -> Registry {
        let mut registry = Registry::default();
        registry.register_collector(Box::new(Arc::clone(self)));
        registry
    }
}

impl Collector for Page {
    fn encode(&self, mut out: DescriptorEncoder) -> fmt::Result {
        let ledger = self.ledger();
        let mode = if ledger.source.is_waits_only() { "waits-only" } else { "full" };
        out.encode_descriptor("iortop", "The daemon's version and mode.", None, Info)?
            .encode_info(&[("version", env!("CARGO_PKG_VERSION")), ("mode", mode)])?;
        singles(&mut out, &ledger, &self.health)?;
        host_waits(&mut out, &ledger)?;
        free_space(&mut out, &ledger.mounts)?;

        // Without any series, a query could not tell no calls from no daemon.
        let others = Labels(FIELDS.map(|field| (field.name(), OTHER.into())).into());
        let none = ledger.in_flight.iter().next().is_none().then_some(Amount::default());
        let none = none.iter().map(|zero| (&others, zero));
        family(&mut out, &IN_FLIGHT, ledger.in_flight.iter().chain(none))?;
        ledger.families.iter().try_for_each(|(it, series)| family(&mut out, it, series.iter()))
    }
}

/// The series that have no labels.
fn singles(out: &mut DescriptorEncoder, ledger: &Ledger, health: &Health) -> fmt::Result {
    let mut put = |name, kind, unit, value: u64, help| {
        let mut out = out.encode_descriptor(name, help, None, kind)?;
        sample(&mut out, kind, unit, &Amount::of(value))
    };
    let help = "Time that the daemon has recorded. It grows by one each second.";
    put("iortop_recorded_seconds", Counter, Unit::Nanos, ledger.recorded.0, help)?;
    let help = "Calls, or with --waits-only sleeps, that are in no other figure.";
    put("iortop_lost", Counter, Unit::Calls, ledger.lost, help)?;
    let help = "Incidents that triggers have saved.";
    put("iortop_incidents", Counter, Unit::Calls, health.incidents(), help)?;
    let help = "Recorded time that waits in memory for a disk that is stalled or full.";
    put("iortop_unwritten_seconds", Gauge, Unit::Nanos, health.unwritten().0, help)?;
    let help = "The space that the daemon's directory takes.";
    put("iortop_directory_bytes", Gauge, Unit::Bytes, health.disk_used().0, help)
}

/// These exist from the start, so their rates miss nothing, however short a container's life is.
fn host_waits(out: &mut DescriptorEncoder, ledger: &Ledger) -> fmt::Result {
    let Ledger { source, causes, .. } = ledger;
    let help = "iortop_wait_seconds_total, summed over all containers, mounts and operations.";
    let mut out = out.encode_descriptor("iortop_host_wait_seconds", help, None, Counter)?;
    let mut put = |cause, time: u64| {
        let labels = [(Field::Cause.name(), cause)];
        sample(&mut out.encode_family(&labels)?, Counter, Unit::Nanos, &Amount::of(time))
    };
    let mut unknown = causes.total().0;
    for &cause in Cause::ALL {
        let Nanos(time) = causes.get(cause);
        let is_unseen = !source.records_field(Field::Cause)
            || source.is_waits_only() && matches!(cause, Cause::Cpu | Cause::Async);
        if time > 0 || !is_unseen {
            put(cause.name(), time)?;
        }
        unknown = unknown.saturating_sub(time);
    }
    if unknown > 0 { put(UNKNOWN, unknown) } else { Ok(()) }
}

fn free_space(out: &mut DescriptorEncoder, mounts: &[MountSpace]) -> fmt::Result {
    let help = "What users other than root can still write to a local filesystem of the host.";
    let mut out = out.encode_descriptor("iortop_mount_free_bytes", help, None, Gauge)?;
    mounts.iter().try_for_each(|mount| {
        let labels = [(Field::Mount.name(), text_of(&Value::Text(mount.point.clone())))];
        out.encode_family(&labels)?.encode_gauge(&mount.free.0)
    })
}

fn family<'a>(
    out: &mut DescriptorEncoder,
    family: &Family,
    mut series: impl Iterator<Item = (&'a Labels, &'a Amount)>,
) -> fmt::Result {
    let (name, unit) = (format!("iortop_{}", family.name), family.metric().unit());
    let mut out = out.encode_descriptor(&name, family.help, None, family.kind)?;
    series.try_for_each(|(Labels(labels), amount)| {
        sample(&mut out.encode_family(labels)?, family.kind, unit, amount)
    })
}

fn sample(out: &mut MetricEncoder, kind: MetricType, unit: Unit, amount: &Amount) -> fmt::Result {
    let is_time = unit == Unit::Nanos;
    let seconds = amount.sum as f64 / Nanos::SECOND.0 as f64;
    match kind {
        Histogram => {
            let buckets: Vec<_> = BOUNDS.into_iter().zip(amount.buckets).collect();
            out.encode_histogram::<NoLabelSet>(seconds, amount.buckets.iter().sum(), &buckets, None)
        }
        Counter if is_time => out.encode_counter::<NoLabelSet, _, u64>(&seconds, None),
        Counter => out.encode_counter::<NoLabelSet, _, u64>(&(amount.sum as u64), None),
        _ if is_time => out.encode_gauge(&seconds),
        _ => out.encode_gauge(&(amount.sum as i64)),
    }
}
