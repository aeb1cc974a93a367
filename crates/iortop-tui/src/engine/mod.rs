//! Answers the app's jobs. It knows views only by their trait.

pub mod worker;

use std::ops::Range;
use std::sync::Arc;

use iortop_profile::Cancel;
use iortop_profile::findings::Diagnosis;
use iortop_profile::model::Profile;

use crate::data::{Cache, Cancellable, Context, Memo, Params, Summary};
use crate::view::{Annotations, Body, View};

/// The app's request for the figures of one view.
#[derive(Clone, Debug)]
pub struct Job {
    /// It counts the changes of `view` and `params`. A refresh of the same view has the same serial.
    pub(crate) serial: u64,
    pub(crate) view: Arc<dyn View>,
    pub(crate) params: Params,
    pub(crate) profile: Arc<Profile>,
    /// The rows to annotate.
    pub(crate) rows: Range<usize>,
}

/// A part of what a [`Job`] asked for.
pub struct Answer {
    pub(crate) serial: u64,
    pub(crate) part: Part,
}

pub(crate) enum Part {
    Body(Arc<dyn Body>),
    Summary(Box<Summary>),
    Annotations(Annotations),
    Diagnosis(Arc<Diagnosis>),
}

/// Answers jobs, and caches what the next is likely to need again.
#[derive(Default)]
pub struct Engine {
    profile: Arc<Profile>,
    body: Memo<(Arc<dyn View>, Params), dyn Body>,
    cache: Cache,
}

impl Engine {
    /// Delivers the parts of the answer, the most wanted first, until it is done or cancelled.
    pub fn answer(&mut self, job: &Job, cancel: &Cancel, deliver: &mut impl FnMut(Answer)) {
        let Job { view, params, profile, rows, .. } = job;
        if !Arc::ptr_eq(&self.profile, profile) {
            (self.profile, self.body) = (profile.clone(), Memo::default());
            self.cache.invalidate();
        }
        let context = Context::new(profile, params, &view.own_filter(), cancel);
        let (memo, cache) = (&mut self.body, &mut self.cache);
        let mut deliver = |part| deliver(Answer { serial: job.serial, part });
        let mut deliver_all = || -> Cancellable<()> {
            let body = memo.get((view.clone(), params.clone()), || view.build(&context, cache))?;
            deliver(Part::Body(body.clone()));
            deliver(Part::Summary(Box::new(Summary::new(&context, cache)?)));
            deliver(Part::Annotations(body.annotate(&context, rows.clone())?));
            deliver(Part::Diagnosis(cache.diagnosis(&context)?));
            Ok(())
        };
        // Whoever cancelled the job knows that the rest will not come.
        let _ = deliver_all();
    }
}
