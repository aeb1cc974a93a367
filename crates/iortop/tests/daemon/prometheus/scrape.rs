//! A daemon that listens, and its page as a client reads it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use crate::support::daemon::Daemon;
use crate::support::{Process, Scratch, iortop, wait_until};

pub struct Listening {
    pub daemon: Daemon,
    /// As `127.0.0.1:PORT`.
    pub address: String,
}

impl Listening {
    /// `iortop daemon --dir DIR --listen 0 OPTIONS`
    pub fn start(dir: impl AsRef<Path>, options: &[&str]) -> Self {
        let mut command = iortop();
        command.args(["daemon", "--listen", "0", "--dir"]).arg(dir.as_ref()).args(options);
        let mut process = Process::spawn(&mut command);
        let address = loopback_address(&process.stderr_line("listening on http://"));
        process.await_stderr("iortop: recording");
        Self { daemon: Daemon { process }, address }
    }

    pub fn page(&self) -> Page {
        Page::parse(get(&self.address, "/metrics").expect("the page is served"))
    }

    #[track_caller]
    pub fn page_once(&self, what: &str, holds: impl Fn(&Page) -> bool) -> Page {
        wait_until(what, || Some(self.page()).filter(&holds))
    }
}

/// The first in `line`.
pub fn loopback_address(line: &str) -> String {
    let (_, rest) = line.split_once("127.0.0.1:").expect(line);
    format!("127.0.0.1:{}", rest.split(|c: char| !c.is_ascii_digit()).next().unwrap())
}

/// All that the server sends until it closes or resets the connection.
pub fn exchange(address: &str, request: &[u8]) -> String {
    let mut stream = TcpStream::connect(address).unwrap();
    let mut answer = Vec::new();
    let _ = stream.write_all(request);
    let _ = stream.read_to_end(&mut answer);
    String::from_utf8(answer).unwrap()
}

/// The body, or the whole answer unless its status is 200.
pub fn get(address: &str, target: &str) -> Result<String, String> {
    let answer = exchange(address, format!("GET {target} HTTP/1.0\r\n\r\n").as_bytes());
    match answer.split_once("\r\n\r\n") {
        Some((head, body)) if head.starts_with("HTTP/1.0 200") => Ok(body.into()),
        _ => Err(answer),
    }
}

pub struct Page {
    pub text: String,
    /// The labels of each line, with its name as `__name__`, and its value.
    series: BTreeMap<BTreeMap<String, String>, f64>,
}

impl Page {
    fn parse(text: String) -> Self {
        let mut series = BTreeMap::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let (all, value) = line.rsplit_once(' ').unwrap();
            let (name, mut rest) = all.split_once('{').unwrap_or((all, ""));
            let mut labels = BTreeMap::from([("__name__".into(), name.into())]);
            while let Some((label, after)) = rest.split_once('=') {
                // Its strings are a subset of JSON's.
                let mut strings = serde_json::Deserializer::from_str(after).into_iter::<String>();
                labels.insert(label.into(), strings.next().unwrap().expect(line));
                rest = &after[strings.byte_offset() + 1..];
            }
            assert_eq!(series.insert(labels, value.parse().unwrap()), None, "twice: {line}");
        }
        Self { text, series }
    }

    /// Of the series of `iortop_NAME` that have these labels; `None` if there is none.
    pub fn sum(&self, name: &str, wanted: &[(&str, &str)]) -> Option<f64> {
        let name = format!("iortop_{name}");
        let wanted = [wanted, &[("__name__", &*name)]].concat();
        let matching = self.series.iter().filter(|(labels, _)| {
            wanted.iter().all(|(label, value)| labels.get(*label).is_some_and(|it| it == value))
        });
        matching.map(|(_, value)| *value).reduce(|a, b| a + b)
    }

    pub fn written(&self, wanted: &[(&str, &str)]) -> Option<f64> {
        self.sum("bytes_total", &[wanted, &[("direction", "write")]].concat())
    }

    #[track_caller]
    pub fn assert_promtool_accepts(&self) {
        let dir = Scratch::new();
        let page = File::open(dir.file("page", &self.text)).unwrap();
        let done =
            Command::new("promtool").args(["check", "metrics"]).stdin(page).output().unwrap();
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    }
}
