//! The dashboard and the alerts, with the real Prometheus.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::scrape::{Listening, get, loopback_address};
use crate::cgroup::Cgroups;
use crate::support::pty::Pty;
use crate::support::{
    Process, Scratch, iortop, needs, on_slow_disk, run, shell, steps, wait_until,
};

/// Something for each panel, again and again: the disk, growth, a failure and a slow call.
const BUSY: &str = "while :; do
    $W steps 'open log WRONLY|CREATE|APPEND; write 8192; fsync; fail read 1'
    flock turn sleep 0.4 & sleep 0.1; flock turn true; wait
done";

fn contrib(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../contrib").join(name)
}

struct Prometheus {
    address: String,
    _process: Process,
    _home: Scratch,
}

impl Prometheus {
    /// It scrapes, and evaluates the alerts, each second.
    fn start(targets: [&str; 2]) -> Self {
        let home = Scratch::in_memory();
        let alerts = fs::read_to_string(contrib("prometheus-alerts.yml")).unwrap();
        home.file("alerts.yml", alerts.replace("interval: 30s", "interval: 1s"));
        let job = json!({"job_name": "iortop", "static_configs": [{"targets": targets}]});
        let config = json!({
            "global": {"scrape_interval": "1s"},
            "rule_files": ["alerts.yml"],
            "scrape_configs": [job],
        });
        home.file("config.yml", config.to_string());
        let mut command = Command::new("prometheus");
        command.args(["--config.file=config.yml", "--storage.tsdb.path=data"]).current_dir(&home);
        let mut process = Process::spawn(command.arg("--web.listen-address=127.0.0.1:0"));
        let address = loopback_address(&process.stderr_line("Listening on"));
        wait_until("Prometheus is ready", || get(&address, "/-/ready").ok());
        Self { address, _process: process, _home: home }
    }

    fn ask(&self, what: &str) -> Value {
        let answer = get(&self.address, &format!("/api/v1/{what}")).unwrap();
        serde_json::from_str::<Value>(&answer).unwrap()["data"].take()
    }

    /// Waits until a query of the dashboard gives numbers, for one host.
    fn await_data(&self, query: &str, instance: &str) {
        let query = query.replace("$instance", instance);
        let query = query.replace("$__rate_interval", "1m").replace("$__range", "6h");
        let encoded: String = query.bytes().map(|byte| format!("%{byte:02x}")).collect();
        wait_until(&format!("{query} has data"), || {
            let results = self.ask(&format!("query?query={encoded}"));
            let is_number = |result: &Value| result["value"][1] != "NaN";
            results["result"].as_array().unwrap().iter().any(is_number).then_some(())
        });
    }
}

/// Those of the panels that are shown, and so not of those in a collapsed row.
fn queries(parent: &Value) -> Vec<&str> {
    let panels = parent["panels"].as_array().unwrap().iter();
    let targets = panels.filter_map(|panel| panel["targets"].as_array()).flatten();
    targets.map(|target| target["expr"].as_str().unwrap()).collect()
}

#[test]
fn every_query_of_the_dashboard_has_data_and_an_alerts_command_opens_the_stall() {
    needs!(Root, Program("prometheus"));
    on_slow_disk(|dir| {
        let (history, other) = (Scratch::in_memory(), Scratch::in_memory());
        let cgroups = Cgroups::of(&history);
        let waits = Listening::start(&history, &["--cgroup", &cgroups.name, "--waits-only"]);
        let full = Listening::start(&other, &["--cgroup", &cgroups.name]);
        let prometheus = Prometheus::start([&waits.address, &full.address]);
        let _busy = Process::spawn(shell(&cgroups.around(BUSY)).current_dir(dir));
        let _holder = Process::paused(steps("open orders.db; lock; pause").current_dir(dir));
        // The alert's own query has to quote this name.
        let stall = format!("{}; open orders.db; lock", cgroups.enter(r#"lxc.payload.d"b'\x0a"#));
        let _stalled = Process::spawn(steps(&stall).current_dir(dir));

        let dashboard = fs::read_to_string(contrib("grafana-dashboard.json")).unwrap();
        let expected = dashboard.matches("\"expr\"").count();
        let dashboard: Value = serde_json::from_str(&dashboard).unwrap();
        let row = dashboard["panels"].as_array().unwrap().last().unwrap();
        let (always, of_calls) = (queries(&dashboard), queries(row));
        assert!(always.len() > 10 && always.len() + of_calls.len() == expected);
        prometheus.await_data("iortop_info", "");
        always.iter().for_each(|query| prometheus.await_data(query, &waits.address));
        always.iter().chain(&of_calls).for_each(|it| prometheus.await_data(it, &full.address));

        let text = wait_until("the stall has raised its alert", || {
            let alerts = prometheus.ask("alerts");
            let alert = alerts["alerts"].as_array().unwrap().iter().find(|alert| {
                let labels = &alert["labels"];
                labels["instance"] == waits.address && labels["container"] == r#"d"b'\x0a"#
            });
            Some(alert?["annotations"]["description"].as_str().unwrap().to_owned())
        });
        let (_, command) = text.split_once("sudo iortop ").expect(&text);
        let command = command.replace("/var/lib/iortop", history.to_str().unwrap());
        Pty::spawn(iortop().args(command.split(' ')), 160, 40).sees("orders.db").quit();
    });
}

#[test]
fn each_alert_fires_when_it_should_and_keeps_naming_the_time_at_which_it_began() {
    needs!(Program("promtool"));
    run(Command::new("promtool").args(["check", "rules"]).arg(contrib("prometheus-alerts.yml")));
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/daemon/prometheus/alerts.yml");
    run(Command::new("promtool").args(["test", "rules"]).arg(cases));
}
