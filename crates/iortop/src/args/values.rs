//! Parsers for the values of options.

use std::ffi::OsStr;
use std::fmt::Display;
use std::marker::PhantomData;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValue, TypedValueParser};
use iortop_profile::{Bytes, Nanos, Pid};

/// One of a fixed list of names. The type's own parser gives the error, which suggests the nearest
/// name; the list serves the help and the shell's completion.
#[derive(Clone, Debug)]
pub struct Choice<T> {
    names: Vec<&'static str>,
    parsed: PhantomData<T>,
}

impl<T> Choice<T> {
    pub fn of(names: impl IntoIterator<Item = &'static str>) -> Self {
        Self { names: names.into_iter().collect(), parsed: PhantomData }
    }
}

impl<T> TypedValueParser for Choice<T>
where
    T: FromStr<Err: Display> + Clone + Send + Sync + 'static,
{
    type Value = T;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<T, clap::Error> {
        let parse = |text: &str| text.trim().parse().map_err(|error: T::Err| error.to_string());
        parse.parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.names.iter().map(PossibleValue::new)))
    }
}

pub fn duration(text: &str) -> Result<Duration, String> {
    match text.parse::<Nanos>().map_err(|error| error.to_string())? {
        Nanos(0) => Err("it must be longer than 0; leave it out for no limit".into()),
        Nanos(nanos) => Ok(Duration::from_nanos(nanos)),
    }
}

pub fn second_or_more(text: &str) -> Result<Nanos, String> {
    match text.parse::<Nanos>().map_err(|error| error.to_string())? {
        length if length < Nanos::SECOND => {
            Err("it must be at least 1s: calls are summed by the second".into())
        }
        length => Ok(length),
    }
}

pub fn memory(text: &str) -> Result<Bytes, String> {
    match text.parse::<Bytes>().map_err(|error| error.to_string())? {
        Bytes(..0x10_0000) => Err("it must be at least 1MiB; a plain number is bytes".into()),
        bytes => Ok(bytes),
    }
}

pub fn pid(text: &str) -> Result<Pid, &'static str> {
    match text.trim().parse::<i32>() {
        Ok(id @ 1..) => Ok(Pid(id.unsigned_abs())),
        _ => Err("an id is a number from 1 up; --comm takes a name"),
    }
}

pub fn top(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|rows| *rows > 0).ok_or("it must be a number from 1 up")
}
