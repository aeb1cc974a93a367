//! Made-up profiles, as the deprecated types.

use std::sync::Arc;

use super::profile::{Profile, Segment};
use crate::Timestamp;
use crate::model::generate;

#[deprecated = "use the one in `model::generate`"]
#[derive(Clone, Debug)]
pub struct Generator {
    pub seed: u64,
    pub host: String,
    pub start: Timestamp,
    pub seconds: u64,
    pub rows: usize,
    pub files: u64,
    pub stacks: bool,
}

impl Default for Generator {
    fn default() -> Self {
        let generate::Generator { seed, host, start, seconds, rows, files, stacks, .. } =
            Default::default();
        Self { seed, host, start, seconds, rows, files, stacks }
    }
}

impl Generator {
    pub fn profile(&self) -> Profile {
        self.segments().collect()
    }

    pub fn segments(&self) -> impl Iterator<Item = Arc<Segment>> + '_ {
        let Self { seed, host, start, seconds, rows, files, stacks } = self.clone();
        let current =
            generate::Generator { seed, host, start, seconds, grain: 1, rows, files, stacks };
        current.segments().map(|segment| Arc::new(segment.into()))
    }
}

#[deprecated = "use the one in `model::generate`"]
pub fn unique_files(files: u64) -> Profile {
    generate::unique_files(files).into()
}
