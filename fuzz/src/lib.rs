//! What every target holds a file to.

use iortop_formats::export::{Export, ExportError, ExportFormat, export};
use iortop_formats::input::read;
use iortop_formats::snapshot::write_snapshot;
use iortop_profile::model::Profile;
use iortop_profile::{Bytes, build};

const BUDGET: Bytes = Bytes(64 << 20);

/// The profile of `file`, if it opens. If not, the error must be one line of inert text.
pub fn open(file: &[u8]) -> Option<Profile> {
    let mut profile = Profile::default();
    match read(file, &mut profile, BUDGET) {
        Ok(_) => Some(profile),
        Err(error) => {
            let message = error.to_string();
            assert!(!message.is_empty() && !message.contains(char::is_control), "{message:?}");
            None
        }
    }
}

/// Whatever opens can be saved without loss, and exported.
pub fn check(file: &[u8]) {
    let Some(profile) = open(file) else { return };
    if !profile.segments().is_empty() {
        let mut saved = Vec::new();
        write_snapshot(&mut saved, &profile, &Vec::new()).expect("saving to memory");
        assert!(open(&saved).as_ref() == Some(&profile), "it changed in saving and loading");
    }
    // One format for each input keeps the runs fast; the length varies enough to reach them all.
    let format = ExportFormat::ALL[file.len() % ExportFormat::ALL.len()];
    let outcome = export(std::io::sink(), &profile, &build!(Export { format }));
    assert!(!matches!(outcome, Err(ExportError::Io(_))), "{format}: {outcome:?}");
}
