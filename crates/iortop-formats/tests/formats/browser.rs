//! A headless Chromium, driven over a pipe with its DevTools protocol.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic \
    --no-first-run --disable-background-networking --disable-component-update --disable-sync \
    --disable-dev-shm-usage --window-size=1280,900";

pub struct Browser {
    chromium: Child,
    commands: ChildStdin,
    messages: Receiver<Value>,
    session: Option<Value>,
    /// What has happened since the page was opened.
    events: Vec<Value>,
    directory: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let directory = TempDir::new().unwrap();
        let mut chromium = Command::new("sh")
            .args(["-c", r#"exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1 </dev/null"#, "sh"])
            .args(FLAGS.split(' '))
            .arg("--host-resolver-rules=MAP * ~NOTFOUND")
            .arg(format!("--user-data-dir={}", directory.path().join("profile").display()))
            .args(rustix::process::geteuid().is_root().then_some("--no-sandbox"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (commands, replies) = (chromium.stdin.take().unwrap(), chromium.stdout.take().unwrap());
        let (sender, messages) = channel();
        std::thread::spawn(move || {
            let mut replies = BufReader::new(replies).split(0).map_while(Result::ok);
            replies.try_for_each(|reply| sender.send(serde_json::from_slice(&reply).unwrap()))
        });
        let mut browser =
            Self { chromium, commands, messages, session: None, events: Vec::new(), directory };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let target = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", target)["sessionId"].take());
        for domain in ["Page", "Runtime", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn next(&mut self) -> Value {
        self.messages.recv_timeout(Duration::from_secs(180)).expect("Chromium does not answer")
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut command = json!({"id": 1, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        write!(self.commands, "{command}\0").unwrap();
        loop {
            let mut message = self.next();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    pub fn open(&mut self, name: &str, content: &[u8]) {
        let file = self.directory.path().join(name);
        std::fs::write(&file, content).unwrap();
        let url = format!("file://{}", file.display());
        self.events.clear();
        let loader = self.call("Page.navigate", json!({"url": url}))["loaderId"].take();
        self.call("Page.setLifecycleEventsEnabled", json!({"enabled": true}));
        let is_load = |event: &Value| {
            event["params"]["name"] == "load" && event["params"]["loaderId"] == loader
        };
        while !self.events.iter().any(is_load) {
            let event = self.next();
            self.events.push(event);
        }
    }

    pub fn eval(&mut self, expression: &str) -> Value {
        let params = json!({"expression": expression, "returnByValue": true});
        let mut outcome = self.call("Runtime.evaluate", params);
        assert!(outcome["exceptionDetails"].is_null(), "{expression}: {outcome}");
        outcome["result"]["value"].take()
    }

    /// The text of each element that `selector` finds.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({selector:?})].map(e => e.textContent)");
        serde_json::from_value(self.eval(&all)).unwrap()
    }

    /// `x`, `y`, `width` and `height` of the first element of `selector` that starts with `text`.
    pub fn place(&mut self, selector: &str, text: &str) -> [f64; 4] {
        let place = self.eval(&format!(
            "(({{x, y, width, height}}) => [x, y, width, height])([...document.querySelectorAll({selector:?})]
                .find(e => e.textContent.startsWith({text:?})).getBoundingClientRect())"
        ));
        serde_json::from_value(place).unwrap()
    }

    pub fn click(&mut self, selector: &str, text: &str) {
        let [x, y, width, height] = self.place(selector, text);
        let (x, y) = (x + width / 2.0, y + height / 2.0);
        for kind in ["mouseMoved", "mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn press(&mut self, key: &str) {
        self.call("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": key}));
    }

    pub fn type_in(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    /// That the page asked for nothing but itself, raised no error, and ran no name as a script.
    #[track_caller]
    pub fn assert_quiet(&mut self) {
        assert_eq!(self.eval("typeof window.ran"), "undefined");
        let events = |method: &str| -> Vec<_> {
            self.events.iter().filter(|event| event["method"] == method).collect()
        };
        let requests = events("Network.requestWillBeSent");
        assert_eq!(requests.len(), 1, "{requests:?}");
        for method in ["Runtime.exceptionThrown", "Log.entryAdded"] {
            assert!(events(method).is_empty(), "{:?}", events(method));
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Asked to close, it ends its helpers first, which then leave the directory alone.
        let _ = write!(self.commands, "{}\0", json!({"id": 2, "method": "Browser.close"}));
        while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        let _ = self.chromium.kill();
        let _ = self.chromium.wait();
    }
}
