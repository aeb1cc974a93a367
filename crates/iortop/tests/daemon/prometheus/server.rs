//! The socket, and clients that behave badly.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use super::scrape::{Listening, exchange, get};
use crate::support::daemon::{Daemon, report};
use crate::support::{Process, Scratch, iortop, needs, steps};

/// How many of a process's descriptors are TCP or UDP sockets.
fn network_sockets(pid: u32) -> usize {
    let tables = ["tcp", "tcp6", "udp", "udp6"]
        .map(|table| fs::read_to_string(format!("/proc/{pid}/net/{table}")).unwrap_or_default());
    let inodes = tables.iter().flat_map(|it| it.lines()).map(|it| it.split_whitespace().nth(9));
    let sockets: Vec<_> = inodes.flatten().map(|inode| format!("socket:[{inode}]")).collect();
    let open = fs::read_dir(format!("/proc/{pid}/fd")).unwrap();
    let open = open.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
    open.filter(|target| sockets.iter().any(|socket| **socket == *target.as_os_str())).count()
}

#[test]
fn without_listen_no_socket_is_opened() {
    needs!(Root);
    let dir = Scratch::new();
    let daemon = Daemon::start(dir.join("history"), &["--", "sleep", "600"]);
    assert_eq!(network_sockets(daemon.process.pid()), 0);
}

#[test]
fn a_bad_or_busy_address_is_refused_before_anything_is_recorded() {
    let (dir, taken) = (Scratch::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let busy = taken.local_addr().unwrap().port().to_string();
    for (address, status, complaint) in
        [(&*busy, 1, "Address already in use\n  try: another port"), ("70000", 2, "write a port")]
    {
        let words = ["daemon", "--dir", "history", "--listen", address, "--", "touch", "ran"];
        let ended = Process::spawn(iortop().args(words).current_dir(&dir)).finish();
        assert!(ended.stderr.contains(complaint), "{}", ended.stderr);
        assert_eq!((ended.status.code(), dir.read_dir().unwrap().count()), (Some(status), 0));
    }
}

#[test]
fn only_the_page_is_served_and_no_client_holds_up_a_scrape_the_capture_or_the_stop() {
    needs!(Root);
    let dir = Scratch::new();
    let mut writer = Process::paused(steps("pause; open f; write 4321; pause").current_dir(&dir));
    let listening = Listening::start(dir.join("history"), &["--pid", &writer.pid().to_string()]);
    let (address, pid) = (&*listening.address, listening.daemon.process.pid());
    let own_sockets = network_sockets(pid);
    assert!(own_sockets > 0);

    for target in ["/", "/metrics/", "/metrics/../history", "/history"] {
        assert!(get(address, target).unwrap_err().starts_with("HTTP/1.0 404"), "{target}");
    }
    let huge = format!("GET /metrics HTTP/1.1\r\nX: {}\r\n\r\n", "x".repeat(20_000));
    for (request, status) in [
        ("POST /metrics HTTP/1.1\r\nContent-Length: 0\r\n\r\n", "HTTP/1.1 405"),
        ("HEAD /metrics?any=thing HTTP/1.1\r\n\r\n", "HTTP/1.1 200"),
        ("\x16\x03\x01 not HTTP\r\n\r\n", "HTTP/1.1 400"),
        (&huge, "HTTP/1.1 431"),
    ] {
        let answer = exchange(address, request.as_bytes());
        assert!(answer.starts_with(status) && !answer.contains("iortop_"), "{status}: {answer}");
    }

    let dawdler = |_| {
        let mut stream = TcpStream::connect(address).unwrap();
        stream.write_all(b"GET /metrics HTTP/1.1\r\n").unwrap();
        stream
    };
    let mut dawdlers: Vec<_> = (0..100).map(dawdler).collect();
    writer.resume();
    listening.page_once("the write is on the page", |page| page.written(&[]) == Some(4321.0));
    assert!(network_sockets(pid) <= own_sockets + 32);
    // The newest is not pushed out by another, so only its time can end it.
    assert_eq!(dawdlers.pop().unwrap().read(&mut [0]).unwrap(), 0);

    dawdlers.extend((0..5).map(dawdler));
    listening.page();
    listening.daemon.stop();
    assert_eq!(report(dir.join("history"))["totals"]["write_bytes"], 4321);
}
