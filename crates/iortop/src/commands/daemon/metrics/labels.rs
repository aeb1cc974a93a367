//! The labels of a series. Names from traced programs become inert text, which differs for each name.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use iortop_profile::{Name, Value};

/// Stands for all values of the series that have no room.
pub const OTHER: &str = "[other]";
pub const UNKNOWN: &str = "[unknown]";
/// The one label that is no field. Bytes that were read and written are never summed together.
pub const DIRECTION: &str = "direction";

/// A longer value is cut to this many bytes, and then gets a hash of the whole.
const LONGEST: usize = 200;

/// A label's name, and its value.
pub type Label = (&'static str, Arc<str>);

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Labels(pub Vec<Label>);

impl Labels {
    /// Those of a sum of series: `stand_in` takes the place of each value but the direction and `kept`.
    pub fn summed_as(&self, stand_in: &str, kept: Option<&str>) -> Self {
        let replace = |(name, value): &Label| match *name == DIRECTION || Some(*name) == kept {
            true => (*name, value.clone()),
            false => (*name, stand_in.into()),
        };
        Self(self.0.iter().map(replace).collect())
    }
}

/// As `report` shows the value, unless it is very long or could pass for a stand-in.
pub fn text_of(value: &Value) -> Arc<str> {
    let Value::Text(name) = value else { return UNKNOWN.into() };
    // A container's mount, such as `[web]/data`, has a slash.
    let mimics = name.starts_with(b"[") && !name.contains(&b'/');
    let text = Name::escape(name, |c| mimics && c == '[');
    if text.len() <= LONGEST {
        return text.into();
    }
    // It has no random seed, so the series is the same after a restart.
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(name);
    format!("{}…{hash:016x}", &text[..text.floor_char_boundary(LONGEST)]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_names_are_short_inert_and_apart_from_each_other_and_the_stand_ins() {
        let long = "猫".repeat(2000);
        let names = [OTHER, r"\x5bother]", UNKNOWN, "[retired 1]", "a\nb", r"a\x0ab", "\x1b[2J"];
        let mut names = names.map(Name::from).to_vec();
        names.extend([&b"\xff"[..], b"\xfe"].map(Name::from));
        names.extend(["a", "b"].map(|end| Name::from(&*format!("{long}{end}"))));
        let mut texts: Vec<_> = names.iter().map(|it| text_of(&Value::Text(it.clone()))).collect();
        for text in &texts {
            let is_inert = !text.contains(char::is_control) && !text.starts_with('[');
            assert!(is_inert && text.len() < LONGEST + 20, "{text:?}");
        }
        texts.sort();
        texts.dedup();
        assert_eq!(texts.len(), names.len());
    }

    #[test]
    fn ordinary_names_stay_as_they_are() {
        for name in ["", "shop/db-0/postgres", "[web]/var/lib", "cron.service"] {
            assert_eq!(&*text_of(&name.into()), name);
        }
    }
}
