//! Calls: those still in flight, the slowest and the latest.
//!
//! ```text
//!  BEGAN         LATENCY  PROCESS        SYSCALL   RESULT  PATH
//!  IN FLIGHT 1 ───────────────────────────────────────────────────────────
//!  14:02:03.117      12s  tar 4102       read     waiting  /mnt/nfs/big.iso
//! ```

use std::sync::Arc;

use iortop_profile::model::Profile;

use crate::action::{Action, ViewId, cycle};
use crate::data::{Cache, Cancellable, Context};
use crate::draw::BOLD;
use crate::view::{Body, ExportPlan, Hint, Response, View};
use crate::widgets::{Line, Sheet};

pub const ID: ViewId = ViewId("Calls");

/// Which lists stand below the calls in flight.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Calls {
    #[default]
    Both,
    Slowest,
    Latest,
}

impl View for Calls {
    fn id(&self) -> ViewId {
        ID
    }

    fn build(&self, context: &Context, _: &mut Cache) -> Cancellable<Arc<dyn Body>> {
        let kept = context.profile.calls(&context.query(&[]), context.cancel)?;
        let mut sheet = Sheet::default();
        if kept.in_flight.is_empty() && kept.slowest.is_empty() && kept.latest.is_empty() {
            return Ok(Arc::new(sheet));
        }
        sheet.push(Line::CallHeading);
        sheet.in_flight(&kept.in_flight, context.palette);
        // Each of the two lists has a title.
        let room = context.height().saturating_sub(sheet.len() + 2).max(6);
        let (slowest, latest) = match self {
            Self::Both => (room / 2, room - (room / 2).min(kept.slowest.len())),
            Self::Slowest => (usize::MAX, 0),
            Self::Latest => (0, usize::MAX),
        };
        sheet.slowest(&kept.slowest, slowest.min(context.top));
        let newest_first = kept.latest.iter().rev().map(|call| (call, None));
        sheet.call_list(("LATEST", BOLD), newest_first, latest.min(context.top));
        Ok(Arc::new(sheet))
    }

    fn hints(&self) -> Vec<Hint> {
        vec![(2, Action::Open, "details"), (4, Action::Group, "one list")]
    }

    fn empty_text(&self) -> Option<(String, &'static str)> {
        let why = "A recording keeps only the latest and the slowest of each interval, and an import \
                   none. iortop trace prints every call.";
        Some(("None of these calls was kept whole.".into(), why))
    }

    fn handle(&mut self, action: Action, _: &Profile) -> Option<Response> {
        let by = match action {
            Action::Sideways(by) => by,
            Action::Group => 1,
            _ => return None,
        };
        *self = cycle(&[Self::Both, Self::Slowest, Self::Latest], *self, by);
        Some(Response::Done)
    }

    fn export(&self, body: Option<&dyn Body>) -> ExportPlan {
        match body.and_then(Body::calls) {
            None => ExportPlan::default(),
            calls => ExportPlan { calls, extension: "csv", ..ExportPlan::default() },
        }
    }
}
