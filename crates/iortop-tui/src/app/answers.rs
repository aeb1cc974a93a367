//! The latest job, and what the worker has answered so far.

use std::ops::Range;
use std::sync::Arc;

use iortop_profile::findings::Diagnosis;
use iortop_profile::model::Profile;

use crate::data::{Params, Summary};
use crate::engine::{Answer, Job, Part};
use crate::view::{Annotations, Body, View};

#[derive(Default)]
pub struct Answers {
    job: Option<Job>,
    pub body: Option<Arc<dyn Body>>,
    /// That of the job which `body` answers.
    body_serial: u64,
    pub annotations: Annotations,
    pub summary: Option<Box<Summary>>,
    pub diagnosis: Arc<Diagnosis>,
}

impl Answers {
    fn job_for(&self, view: &dyn View, params: &Params) -> Option<&Job> {
        self.job.as_ref().filter(|job| view.equals(&*job.view) && job.params == *params)
    }

    pub fn has_body_for(&self, view: &dyn View, params: &Params) -> bool {
        self.job_for(view, params).is_some_and(|job| job.serial == self.body_serial)
    }

    /// Whether the body can stand in for that of `view` until that is ready.
    pub fn resembles(&self, view: &dyn View) -> bool {
        self.job.as_ref().is_some_and(|job| view.resembles(&*job.view))
    }

    /// `None` if the latest job asked for the same.
    pub fn next_job(
        &mut self,
        view: &dyn View,
        params: Params,
        profile: &Arc<Profile>,
        rows: Range<usize>,
    ) -> Option<Job> {
        let serial = match self.job_for(view, &params) {
            Some(job) if job.rows == rows && Arc::ptr_eq(&job.profile, profile) => return None,
            Some(job) => job.serial,
            None => self.job.as_ref().map_or(1, |job| job.serial + 1),
        };
        if !self.resembles(view) {
            (self.body, self.annotations) = Default::default();
        }
        let (view, profile) = (view.to_shared(), profile.clone());
        self.job = Some(Job { serial, view, params, profile, rows });
        self.job.clone()
    }

    /// Stores an answer unless it is out of date. Returns the body, if it is a new one.
    pub fn accept(&mut self, answer: Answer) -> Option<Arc<dyn Body>> {
        self.job.as_ref().filter(|job| job.serial == answer.serial)?;
        match answer.part {
            Part::Body(body) => {
                (self.body, self.body_serial) = (Some(body), answer.serial);
                return self.body.clone();
            }
            Part::Summary(summary) => self.summary = Some(summary),
            Part::Annotations(annotations) => self.annotations = annotations,
            Part::Diagnosis(diagnosis) => self.diagnosis = diagnosis,
        }
        None
    }
}
