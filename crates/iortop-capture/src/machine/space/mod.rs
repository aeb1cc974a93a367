//! The free space of the mounts, and the deleted files that are still open.
//!
//! A thread of its own reads both, since a machine can have a million descriptors. Whatever touches a
//! filesystem runs in a worker.

mod free;
mod held;

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use iortop_profile::model::{HeldFile, MountSpace, Space};
use iortop_profile::{Growth, Name, Nanos, Pid, build};

use self::free::Filesystems;
use self::held::HeldFinder;

/// How long a segment waits for its reading. A later one goes into the next.
const PATIENCE: Duration = Duration::from_millis(20);
const PATIENCE_AT_END: Duration = Duration::from_millis(200);

struct Question {
    /// The processes in the scope, sorted.
    processes: Vec<(Pid, Name)>,
    is_last: bool,
}

struct Reading {
    mounts: Vec<MountSpace>,
    /// Unless it was too early to look again.
    held: Option<(Instant, Vec<HeldFile>)>,
}

pub(crate) struct SpaceWatcher {
    questions: SyncSender<Question>,
    readings: Receiver<Reading>,
    /// How many readings are still to come, and until when the next segment waits for them.
    awaited: usize,
    deadline: Instant,
    /// The latest of all that has been read. Its growth is that which is in no segment yet.
    space: Space,
    looked_at: Option<Instant>,
}

impl SpaceWatcher {
    /// Only files below `directory`, which is empty for the root, count as held. Without it none is looked
    /// for.
    pub fn new(directory: Option<Name>) -> Self {
        let ((questions, asked), (answers, readings)) = (mpsc::sync_channel(1), mpsc::channel());
        let read = move || {
            let (mut filesystems, mut finder) =
                (Filesystems::new(), directory.map(HeldFinder::new));
            for Question { processes, is_last } in asked {
                let mounts = filesystems.read();
                let finder = finder.as_mut().filter(|finder| finder.is_due(is_last));
                let held = finder.and_then(|finder| finder.find(&processes, &filesystems));
                let _ = answers.send(Reading { mounts, held: held.map(|it| (Instant::now(), it)) });
            }
        };
        // Without the thread no question is taken, and the space stays unknown.
        let _ = thread::Builder::new().name("iortop-space".into()).spawn(read);
        let (space, deadline) = (Space::default(), Instant::now());
        Self { questions, readings, awaited: 0, deadline, space, looked_at: None }
    }

    /// Starts a reading. `processes` are those in the scope, sorted.
    pub fn ask(&mut self, processes: Vec<(Pid, Name)>, is_last: bool) {
        let lives = |(pid, _): &(Pid, Name)| processes.binary_search_by_key(pid, |it| it.0).is_ok();
        self.space.held.iter_mut().for_each(|file| file.holders.retain(lives));
        self.space.held.retain(|file| !file.holders.is_empty());
        self.awaited +=
            usize::from(self.questions.try_send(Question { processes, is_last }).is_ok());
        self.deadline = Instant::now() + if is_last { PATIENCE_AT_END } else { PATIENCE };
    }

    /// What goes into the segment that is being sealed.
    pub fn take(&mut self) -> Space {
        while self.awaited > 0
            && let Ok(Reading { mounts, held }) =
                self.readings.recv_timeout(self.deadline.saturating_duration_since(Instant::now()))
        {
            self.awaited -= 1;
            self.space.mounts.retain(|known| mounts.iter().any(|it| it.point == known.point));
            let (looked_at, held) = held.unzip();
            self.looked_at = looked_at.or(self.looked_at);
            let held_age = looked_at.map(|_| Nanos(0));
            self.space.extend(&build!(Space { mounts, held: held.unwrap_or_default(), held_age }));
            self.space.held.retain(|file| !file.is_closed);
        }
        let held_age = self.looked_at.map(|at| Nanos(at.elapsed().as_nanos() as u64));
        let taken = build!(Space { held_age, ..self.space.clone() });
        self.space.mounts.iter_mut().for_each(|it| (it.growth, it.time) = Default::default());
        self.space.held.iter_mut().for_each(|file| file.growth = Growth(0));
        taken
    }
}
